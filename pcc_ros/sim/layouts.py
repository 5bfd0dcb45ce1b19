"""Random streets, car parks and furnished rooms."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from pcc_ros.arrays import Array
from pcc_ros.geometry import about
from pcc_ros.sim.shapes import OWN, VEGETATION, VEHICLES, Shape, make_shape
from pcc_ros.sim.solids import sheet
from pcc_ros.sim.world import Body, block

Library = Mapping[str, Sequence[Shape]]

FURNITURE = {  # how often each kind stands in a room
    **{"chair": 9, "sofa": 6, "table": 4, "desk": 2.5, "bed": 3, "dresser": 1.5, "night_stand": 1.5, "cabinet": 2},
    **{"shelf": 1.5, "bench": 1, "crate": 2, "bin": 1.2, "bathtub": 0.4, "person": 1, "clutter": 2, "bush": 0.5},
    OWN: 25,
}
ROADSIDE = {
    **{"bush": 6, "hedge": 5, "bank": 2, "tree": 4, "pole": 3, "fence": 2, "wall": 3, "person": 2, "bin": 1},
    **{"crate": 0.7, "clutter": 1, "bench": 0.3, "cabinet": 0.3, "car": 1.5, "house": 1, OWN: 8},
}
TRAFFIC = {"car": 9, "van": 1, OWN: 8}


class Layout:
    """A scene under construction, in which bodies do not overlap."""

    def __init__(self, library: Library, rng: Generator) -> None:
        self.library, self.rng = library, rng
        self.bodies: list[Body] = []
        self.ground_z: Callable[[float, float], float] = lambda x, y: 0.0
        self._outlines = np.empty((0, 4, 2))

    def draw(self, kinds: Mapping[str, float]) -> Body:
        """A random body at the origin, of one of the kinds that the library has."""
        rng, names = self.rng, [name for name in kinds if name in self.library]
        odds = np.cumsum([kinds[name] for name in names])
        shapes = self.library[names[int(np.searchsorted(odds, rng.random() * odds[-1]))]]
        shape = shapes[int(rng.integers(len(shapes)))]
        vehicle = shape.name in VEHICLES
        x, y, z = np.exp(rng.normal(0, 0.03 if vehicle else 0.06, 3))
        dark = rng.random() < (0.3 if vehicle else 0.08)
        glass = min(rng.uniform(0.3, 1.4), 1.0)
        return Body(shape, (0, 0, 0), 0, (x * rng.choice((-1, 1)), y, z), glass, rng.uniform(0, 0.75) * dark)

    def place(self, body: Body, x: float, y: float, yaw: float, slack: float = 0.0) -> bool:
        """Stand `body` on the ground, unless it would reach more than `slack` into another."""
        half = np.maximum(body.size[:2] / 2 - slack, 0.01)
        if body.shape.name in VEGETATION:  # plants grow into one another, and over what stands beside them
            half = np.minimum(half, 0.3) if body.shape.name == "tree" else 0.75 * half
        if not self.reserve(x, y, half, yaw):
            return False
        self.bodies.append(replace(body, position=(x, y, self.ground_z(x, y)), yaw=yaw))
        return True

    def reserve(self, x: float, y: float, half: Array | tuple[float, float], yaw: float = 0.0) -> bool:
        """Keep a rectangle free of later bodies, if it is free now."""
        outline = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * half @ about(2, yaw)[:2, :2].T + (x, y)
        others, mine = self._outlines, np.broadcast_to(outline, self._outlines.shape)
        axes = np.concatenate([np.diff(others[:, :3], axis=1), np.diff(mine[:, :3], axis=1)], axis=1)
        theirs, ours = axes @ others.transpose(0, 2, 1), axes @ outline.T
        if not ((theirs.min(axis=2) >= ours.max(axis=2)) | (ours.min(axis=2) >= theirs.max(axis=2))).any(axis=1).all():
            return False
        self._outlines = np.concatenate([others, outline[None]])
        return True

    def scatter(self, kinds: Mapping[str, float], count: int, x: tuple[float, float], y: tuple[float, float]) -> None:
        """Try to place `count` bodies anywhere in a rectangle."""
        for _ in range(count):
            self.place(self.draw(kinds), self.rng.uniform(*x), self.rng.uniform(*y), self.rng.uniform(0, 2 * np.pi))

    def row(self, kinds: Mapping[str, float], x: tuple[float, float], y: float, yaw: float, gap: float) -> None:
        """Line bodies up along x, about `gap` apart."""
        at = x[0]
        while at < x[1]:
            body = self.draw(kinds)
            pitch = abs(np.cos(yaw)) * body.size[0] + abs(np.sin(yaw)) * body.size[1]
            turn = yaw + self.rng.normal(0, 0.04) + np.pi * self.rng.integers(2)
            self.place(body, at + pitch / 2, y + self.rng.normal(0, 0.15), turn)
            at += pitch + 0.3 + self.rng.exponential(gap)

    def hills(self, grade: float) -> None:
        """Lay rolling ground, about as steep as `grade`, through the origin."""
        waves, phase = self.rng.normal(0, 0.04, (2, 3)), self.rng.uniform(0, 2 * np.pi, 3)

        def heights(xy: Array) -> Array:
            return np.asarray((np.sin(xy @ waves + phase) - np.sin(phase)).sum(axis=-1) * grade / 0.07)

        xy = np.stack(np.meshgrid(*[np.linspace(-80, 80, 25)] * 2), axis=-1)
        triangles = sheet(np.dstack([xy, heights(xy)]))
        self.bodies.append(Body(make_shape("ground", triangles), (0, 0, triangles[:, :, 2].min())))
        self.ground_z = lambda x, y: float(heights(np.array([x, y])))


def outdoors(layout: Layout, x: tuple[float, float], hilly: bool = False, kerbs: bool = True) -> None:
    """A street or a car park along x, with the lane at y = 0 left open."""
    rng = layout.rng
    if hilly:
        layout.hills(rng.uniform(0.005, 0.04))
    else:
        layout.bodies.append(block("ground", (0, 0, -1), (240, 240, 1)))
    for side in (-1, 1):
        edge, style = rng.uniform(1.3, 7), rng.random()
        if style < 0.5:
            layout.row(TRAFFIC, x, side * (edge + 1), np.pi / 2, rng.uniform(0.6, 6))
            edge += 2
        elif style < 0.65:
            for _ in range(rng.integers(1, 3)):
                layout.row(TRAFFIC, x, side * (edge + 2.5), rng.choice([0, 0, 0.6]), rng.uniform(0.6, 4))
                edge += rng.uniform(5, 6)
        if kerbs and not hilly and rng.random() < 0.5:
            layout.bodies.append(block("ground", (0, side * (edge + 20), 0), (240, 40, rng.uniform(0.05, 0.15))))
        edge += rng.uniform(0.2, 3)
        layout.row({"hedge": 3, "fence": 2, "wall": 2, "bush": 2}, x, side * (edge + 0.5), 0, rng.uniform(0.5, 10))
        depth = rng.uniform(1, 12)
        if rng.random() < 0.8:
            layout.row({"house": 1}, x, side * (edge + depth + 5), 0, rng.uniform(0.5, 6))
        near, far = sorted((side * (edge - 2), side * (edge + depth + 2)))
        layout.scatter(ROADSIDE, int(rng.uniform(0.15, 0.8) * (x[1] - x[0])), x, (near, far))
    layout.scatter({**TRAFFIC, "person": 2}, int(rng.integers(2, 8)), x, (-9, 9))


def room(layout: Layout, half: tuple[float, float], count: int) -> None:
    """Four walls around the origin, some with a doorway, and about `count` pieces of furniture."""
    rng, height = layout.rng, layout.rng.uniform(2.3, 3.2)
    layout.bodies += [block("ground", (0, 0, -1), (40, 40, 1)), block("wall", (0, 0, height), (40, 40, 0.1))]
    sides = [(turn * np.pi / 2, half[turn % 2], half[1 - turn % 2]) for turn in range(4)]  # yaw, half length, distance

    def against(body: Body, yaw: float, along: float, distance: float) -> None:
        x, y = about(2, yaw)[:2, :2] @ (along, body.size[1] / 2 - distance)
        layout.place(body, x, y, yaw, 1e-3)

    for yaw, length, distance in sides:
        door, width = rng.uniform(-length, length - 1), 0.9 * (rng.random() < 0.3)
        for start, end in ((-length, door), (door + width, length)):
            against(block("wall", (0, 0, 0), (end - start, 0.2, height)), yaw, (start + end) / 2, distance + 0.2)
        if rng.random() < 0.25:  # a pillar, a chimney breast or a partition
            pier = block("wall", (0, 0, 0), (rng.uniform(0.1, 1.2), rng.uniform(0.1, 1.2), height))
            against(pier, yaw, rng.uniform(-length, length), distance)
    for _ in range(count):
        body = layout.draw(FURNITURE)
        if rng.random() < 0.45:
            yaw, length, distance = sides[rng.integers(4)]
            along, gap = rng.uniform(-length, length), 0.01 + rng.exponential(0.07)
            for _ in range(rng.integers(1, 5) if body.shape.name == "chair" else 1):
                against(body, yaw, along, distance - gap)
                along += body.size[0] + rng.exponential(0.15)
        else:
            x, y = rng.uniform(-1, 1, 2) * half
            if layout.place(body, x, y, rng.uniform(0, 2 * np.pi), 0.15 * _seats(body)):
                _lay_table(layout, layout.bodies[-1])
    for body in [each for each in layout.bodies if each.shape.name in ("chair", "sofa", "bed", "bench")]:
        if rng.random() < 0.25:
            _leave_a_bag(layout, body)


def _leave_a_bag(layout: Layout, seat: Body) -> None:
    """On the seat, or on the floor against it."""
    rng, bag = layout.rng, layout.draw({"clutter": 1, "bin": 1, "crate": 1})
    on_top, turn, size = rng.random() < 0.5, rng.uniform(0, 2 * np.pi), rng.uniform(0.2, 0.5, 3)
    out = seat.size[:2] / 2 * rng.uniform(0, 0.8) if on_top else seat.size[:2] / 2 + 0.15
    x, y = about(2, seat.yaw)[:2, :2] @ (out * (np.cos(turn), np.sin(turn))) + seat.position[:2]
    layout.bodies.append(Body(bag.shape, (x, y, 0.45 * on_top), turn, tuple(size / bag.shape.size)))


def _seats(body: Body) -> bool:
    return body.shape.name in ("table", "desk") and body.size[2] > 0.6


def _lay_table(layout: Layout, table: Body) -> None:
    """Draw chairs up to a table, and leave things on it."""
    rng = layout.rng
    if not _seats(table) or rng.random() < 0.35:
        return
    for turn in rng.integers(0, 4, rng.integers(1, 8)):
        chair, yaw = layout.draw({"chair": 1}), table.yaw + turn * np.pi / 2
        along, out = (
            table.size[turn % 2] / 2,
            table.size[1 - turn % 2] / 2 + chair.size[1] / 2 + rng.uniform(-0.15, 0.3),
        )
        x, y = about(2, yaw)[:2, :2] @ (rng.uniform(-0.7, 0.7) * along, -out) + table.position[:2]
        layout.place(chair, x, y, yaw + rng.normal(0, 0.2))
    for _ in range(rng.integers(3)):
        x, y = about(2, table.yaw)[:2, :2] @ (rng.uniform(-0.3, 0.3, 2) * table.size[:2]) + table.position[:2]
        width, depth, height = rng.uniform(0.05, 0.3, 3)
        layout.bodies.append(block("crate", (x, y, table.size[2]), (width, depth, height), rng.uniform(0, 3)))
