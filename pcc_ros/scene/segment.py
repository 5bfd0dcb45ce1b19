"""The geometric half of a frame's path. Training runs the same code, so the network learns on its real faults."""

from dataclasses import dataclass

import numpy as np

from pcc_ros.arrays import Array
from pcc_ros.config import Preset
from pcc_ros.scene.clouds import Clouds
from pcc_ros.scene.clusters import Candidates, find_candidates
from pcc_ros.scene.columns import find_columns
from pcc_ros.scene.ground import Ground, find_ground
from pcc_ros.scene.level import Level, body_from_sensor
from pcc_ros.scene.thin import gather, thin
from pcc_ros.scene.visibility import RangeImage, range_image, seen_through
from pcc_ros.scene.walls import behind_walls, find_walls
from pcc_ros.stopwatch import Stopwatch


@dataclass(frozen=True)
class Segments:
    """A thinned frame in the level frame, with what each point is."""

    points: Array  # (N, 3)
    source: Array  # (N,) index of each point among the returns
    height: Array  # (N,) above the local ground
    is_ground: Array  # (N,)
    wall_of: Array  # (N,) row of `walls`, or -1
    walls: Array
    candidates: Candidates
    image: RangeImage
    ground: Ground
    floor_found: bool

    def members(self, candidate: int) -> Array:
        """The indices of a candidate's points."""
        return self.candidates.order[self.candidates.start[candidate] : self.candidates.end[candidate]]

    def allows(self, predicted: Clouds, anchors: Array, preset: Preset) -> Array:
        """Which predicted points this frame's evidence allows, for objects measured around the (K, 3) `anchors`.

        It rules out space that the sensor saw through, space under the ground, and the far side of a wall.
        """
        ruled_out = seen_through(self.image, predicted.points, preset) | behind_walls(*predicted, anchors, self.walls)
        return np.asarray(~ruled_out & (self.ground.heights(predicted.points, preset) > preset.ground_step))


def segment(xyz: Array, level: Level, preset: Preset, watch: Stopwatch) -> Segments:
    """Thin (3, N) usable returns, and split them into ground, walls and candidate objects."""
    rotation = level.level_from_sensor
    source = thin(xyz, rotation, preset.voxel)
    points = gather(xyz, source, rotation)
    watch.lap("thin")
    image = range_image(xyz, body_from_sensor(preset), rotation)
    watch.lap("rays")
    ground, height, is_ground = find_ground(points, level.floor, preset)
    watch.lap("ground")
    columns = find_columns(points, height, is_ground, preset)
    wall_of, walls = find_walls(points, columns, preset)
    watch.lap("walls")
    candidates = find_candidates(columns, wall_of < 0, preset)
    watch.lap("cluster")
    wall_of = np.append(wall_of, -1).take(columns.of_point)
    return Segments(
        points, source, height, is_ground, wall_of, walls, candidates, image, ground, level.floor is not None
    )
