"""What a replay counts. Each tally takes the same memory however long the recording."""

from collections import deque
from dataclasses import dataclass

import numpy as np
from shapely import Geometry

from pcc_ros.arrays import Array
from pcc_ros.config import Preset
from pcc_ros.evaluation.baselines import outline
from pcc_ros.evaluation.metrics import overlap
from pcc_ros.geometry import checked_points
from pcc_ros.result import Scene
from pcc_ros.scene.level import body_from_sensor
from pcc_ros.scene.thin import usable_returns
from pcc_ros.scene.visibility import depth_beyond, range_image

_EDGES = np.geomspace(1e-3, 1e5, 4000)  # milliseconds, in steps of half a percent


def _ratio(part: float, whole: float) -> float | None:
    return round(part / whole, 3) if whole else None


class Latencies:
    """Percentiles from a histogram."""

    def __init__(self) -> None:
        self._counts, self._worst = np.zeros(len(_EDGES) + 1, int), 0.0

    def add(self, milliseconds: float) -> None:
        """Count one."""
        self._counts[np.searchsorted(_EDGES, milliseconds)] += 1
        self._worst = max(self._worst, milliseconds)

    def summary(self) -> dict[str, float]:
        """The median, the 95th and 99th percentiles and the worst."""
        total = np.cumsum(self._counts)
        at = {f"p{p}": min(int(np.searchsorted(total, total[-1] * p / 100)), len(_EDGES) - 1) for p in (50, 95, 99)}
        return {name: round(min(float(_EDGES[k]), self._worst), 2) for name, k in at.items()} | {
            "max": round(self._worst, 2)
        }


class LiveDrops:
    """The frames that a live node, which takes the newest whenever it is free, would have passed over."""

    def __init__(self, max_rate: float) -> None:
        self.count, self._period = 0, 1 / max_rate if max_rate else 0.0
        self._free_at, self._waiting = -np.inf, list[float]()

    def add(self, ready_at: float, seconds: float) -> None:
        """A frame that became ready at one time, and takes `seconds`."""
        if self._waiting and self._free_at <= ready_at:
            self._free_at += self._waiting.pop()
        busy = max(seconds, self._period)
        if self._free_at <= ready_at:
            self._free_at = ready_at + busy
        else:
            self.count += len(self._waiting)
            self._waiting = [busy]


class Steadiness:
    """How alike a completed object's outlines are in successive frames."""

    def __init__(self) -> None:
        self._last: dict[int, Geometry] = {}
        self._total, self._pairs, self._chances = 0.0, 0, 0

    def add(self, scene: Scene) -> None:
        """The next tracked frame."""
        now = {o.id: outline(np.concatenate([o.measured, o.predicted])) for o in scene.objects if len(o.predicted)}
        scores = [overlap(shape, now[number]) for number, shape in self._last.items() if number in now]
        self._total, self._pairs = self._total + sum(scores), self._pairs + len(scores)
        self._chances, self._last = self._chances + len(self._last), now

    def summary(self) -> dict[str, float | None]:
        """Their mean IoU, and the share of completed objects that the next frame completes under the same id."""
        return {
            "frame_to_frame_iou": _ratio(self._total, self._pairs),
            "id_carried_on": _ratio(self._pairs, self._chances),
        }


@dataclass
class _Claim:
    stamp: float
    points: Array
    verdicts: Array  # 0 never in view, 1 confirmed, 2 seen through


class Hindsight:
    """What became of predicted points that were out of sight: twice a second, a sample is watched for five seconds."""

    def __init__(self, preset: Preset) -> None:
        self._preset, self._claims, self._closed = preset, deque[_Claim](), np.zeros(3, int)

    def add(self, points: Array, scene: Scene, stamp: float) -> None:
        """The next tracked frame, with its sensor-frame input."""
        preset, claims, origin = self._preset, self._claims, scene.pose[:3, 3]
        xyz = usable_returns(checked_points(points), preset.max_range, np.zeros(6))
        image = range_image(xyz, body_from_sensor(preset), scene.pose[:3, :3].copy())
        while claims and not 0 <= stamp - claims[0].stamp <= 5.0:
            self._closed += np.bincount(claims.popleft().verdicts, minlength=3)
        for claim in claims:
            beyond = depth_beyond(image, claim.points - origin, preset)
            claim.verdicts = np.maximum(claim.verdicts, (beyond > -1).astype(int) + (beyond > 1))
        if not claims or stamp - claims[-1].stamp >= 0.5:
            some = scene.predicted[:: 1 + len(scene.predicted) // 2000]
            some = some[~(depth_beyond(image, some - origin, preset) > -1)]
            claims.append(_Claim(stamp, some, np.zeros(len(some), int)))

    def summary(self) -> dict[str, float | None]:
        """The shares that later frames found a surface at, saw past, or never had in view."""
        counts = self._closed + sum(np.bincount(claim.verdicts, minlength=3) for claim in self._claims)
        names = ("never_in_view", "confirmed", "seen_through")
        return {name: _ratio(int(count), int(counts.sum())) for name, count in zip(names, counts, strict=True)}


class Series:
    """Rows over time, thinned by half whenever there are too many."""

    def __init__(self) -> None:
        self.rows, self._stride, self._count = list[tuple[float, ...]](), 1, 0

    def add(self, *row: float) -> None:
        """Offer the next row."""
        if self._count % self._stride == 0:
            self.rows.append(row)
        self._count += 1
        if len(self.rows) > 2000:
            self.rows, self._stride = self.rows[::2], 2 * self._stride
