"""Procedural vehicles, furniture, people, plants and clutter, at random but realistic sizes in metres."""

from collections.abc import Callable
from itertools import product

import numpy as np
from numpy.random import Generator

from pcc_ros.arrays import Array
from pcc_ros.sim.shapes import Shape, car_size, make_shape
from pcc_ros.sim.solids import blob, box, loft, ring, rod, sheet

Parts = list[Array]


def _vehicle(rng: Generator, size: Array, bonnet: float, boot: float) -> Parts:
    (w, length, h), square, sill = size * (0.5, 0.5, 1), rng.uniform(5, 14), rng.uniform(0.15, 0.3)
    front, back, slant = length * (1 - 2 * bonnet), -length * (1 - 2 * boot), rng.uniform(0.5, 0.9)
    levels = [  # half width, back, front, height
        (0.95 * w, -0.95 * length, 0.96 * length, sill),
        (w, -length, length, 0.3 * h),
        (w, -0.99 * length, 0.97 * length, 0.48 * h),
        (0.97 * w, -0.97 * length, (front + length) / 2, 0.59 * h),
        (0.95 * w, back, front, 0.64 * h),
        (0.82 * w, back + rng.uniform(0.1, 0.3) + 2 * boot, front - slant, 0.93 * h),
        (0.72 * w, back + 0.4 + 2 * boot, front - slant - 0.25, h),
    ]
    parts = [loft([ring((-x, x), (y0, y1), z, square) for x, y0, y1, z in levels])]
    for side, axle in product((-1, 1), (-0.62, 0.62)):
        parts.append(rod((side * (w - 0.22), axle * length, 0.31), (side * (w - 0.01), axle * length, 0.31), 0.31))
        seat = front - 1.2 - (axle < 0) * min(0.9, front - back - 1.5)
        parts.append(box((side * 0.2, side * 0.55), (seat - 0.15, seat), (0.5, 0.8 * h)))
    return parts


def _car(rng: Generator) -> Parts:
    return _vehicle(rng, car_size(rng), rng.uniform(0.18, 0.3), rng.choice([0.03, 0.04, 0.14]))


def _van(rng: Generator) -> Parts:
    scale = rng.random()
    size = np.array([1.75 + 0.35 * scale, 4.3 + 2 * scale, 1.8 + 0.8 * scale]) * rng.uniform(0.95, 1.05, 3)
    cargo = box((-0.48 * size[0], 0.48 * size[0]), (-0.49 * size[1], 0.12 * size[1]), (0.5, size[2]))
    return [*_vehicle(rng, size, 0.12, 0.01), cargo]


def _legs(rng: Generator, w: float, d: float, height: float) -> Parts:
    """Four legs, two side panels or a pedestal, under a top of half sizes `w` and `d`."""
    style, r, splay = rng.random(), rng.uniform(0.012, 0.035), rng.uniform(0.85, 1.0)
    if style < 0.72:
        corners = product((r - w, w - r), (r - d, d - r))
        return [rod((x, y, 0), (splay * x, splay * y, height), r) for x, y in corners]
    if style < 0.86:
        return [box((x - r, x + r), (-d, d), (0, height)) for x in (r - w, w - r)]
    foot = rng.uniform(0.6, 1) * min(w, d)
    return [rod((0, 0, 0), (0, 0, height), 2 * r), rod((0, 0, 0), (0, 0, 0.05), foot)]


def _table(rng: Generator) -> Parts:
    w, d, h = rng.uniform(0.25, 1.1), rng.uniform(0.22, 0.52), rng.choice([0.45, 0.74, 0.74]) * rng.uniform(0.9, 1.1)
    w, thick = max(w, d), rng.choice([0.03, 0.05, 0.1, 0.3])
    if rng.random() < 0.2:
        return [loft([ring((-d, d), (-d, d), z) for z in (h - 0.03, h)]), *_legs(rng, 0.7 * d, 0.7 * d, h - 0.03)]
    return [box((-w, w), (-d, d), (h - thick, h)), *_legs(rng, w - 0.03, d - 0.03, h - thick)]


def _chair(rng: Generator) -> Parts:
    w, d, seat, h = rng.uniform(0.19, 0.28), rng.uniform(0.19, 0.26), rng.uniform(0.4, 0.5), rng.uniform(0.75, 1.1)
    lean, gap = rng.uniform(0, 0.1), rng.uniform(0, 0.7) * (h - seat)
    levels = ((-d - lean * gap / (h - seat), seat + gap), (-d - lean, h))
    parts = [box((-w, w), (-d, d), (seat - 0.05, seat)), *_legs(rng, w, d, seat)]
    parts.append(loft([ring((-w, w), (y, y + 0.04), z, 8) for y, z in levels]))
    parts += [rod((x, 0.02 - d, seat), (x, 0.02 - d - lean, h), 0.015) for x in (-w, w)]
    if rng.random() < 0.3:
        parts += [rod((x, -d, seat + 0.2), (x, d, seat + 0.2), 0.02) for x in (-w, w)]
        parts += [rod((x, d, seat), (x, d, seat + 0.2), 0.02) for x in (-w, w)]
    return parts


def _bench(rng: Generator) -> Parts:
    w, d, seat = rng.uniform(0.4, 1.0), rng.uniform(0.17, 0.3), rng.uniform(0.38, 0.5)
    back = [box((-w, w), (-d, 0.04 - d), (seat, seat + 0.4))] if rng.random() < 0.5 else []
    return [box((-w, w), (-d, d), (seat - 0.06, seat)), *_legs(rng, w, d, seat), *back]


def _sofa(rng: Generator) -> Parts:
    w, d, h, arm = rng.uniform(0.38, 1.25), rng.uniform(0.38, 0.5), rng.uniform(0.68, 0.95), rng.uniform(0.1, 0.25)
    foot, square, rest = rng.uniform(0, 0.14), rng.uniform(5, 16), rng.uniform(0.52, h)
    parts = [blob((-w, w), (-d, d), (foot, 0.43), square), blob((-w, w), (-d, 0.25 - d), (foot, h), square)]
    parts += [blob((x, x + arm), (-d, d), (foot, rest), square) for x in (-w, w - arm)]
    if w > 1 and rng.random() < 0.4:
        parts.append(blob((w - 0.85, w), (-d, d + rng.uniform(0.5, 1)), (foot, 0.43), square))
    return parts + _legs(rng, w - 0.05, d - 0.05, foot + 0.05)


def _bed(rng: Generator) -> Parts:
    w, d, h = rng.uniform(0.42, 0.98), rng.uniform(0.95, 1.1), rng.uniform(0.38, 0.62)
    parts = [blob((-w, w), (-d, d), (rng.uniform(0, 0.25), h), 14), *_legs(rng, w, d, 0.3)]
    return [*parts, box((-w, w), (-d, 0.06 - d), (0, h + rng.uniform(0, 0.6)))]


def _cabinet(rng: Generator) -> Parts:
    w, d, h = rng.uniform(0.2, 0.8), rng.uniform(0.18, 0.32), rng.choice([0.55, 0.85, 0.9, 1.3, 1.9])
    return [box((-w, w), (-d, d), (0, h * rng.uniform(0.9, 1.1)))]


def _shelf(rng: Generator) -> Parts:
    w, d, h = rng.uniform(0.25, 0.7), rng.uniform(0.13, 0.26), rng.uniform(0.7, 2.05)
    parts = [box((x - 0.01, x + 0.01), (-d, d), (0, h)) for x in (-w, w)]
    for z in np.linspace(0.05, h, int(h / 0.35) + 1):
        x = rng.uniform(-w, w, 2)
        parts += [box((-w, w), (-d, d), (z - 0.02, z)), box((x[0], x[1]), (-d, d / 2), (z, min(z + 0.22, h + 0.01)))]
    return parts + ([box((-w, w), (-d, 0.01 - d), (0, h))] if rng.random() < 0.7 else [])


def _crate(rng: Generator) -> Parts:
    w, d, h = np.exp(rng.uniform(np.log(0.12), np.log(0.9)) + rng.normal(0, 0.22, 3))
    return [box((0, w), (0, d), (0, h))]


def _bin(rng: Generator) -> Parts:
    r = np.exp(rng.uniform(np.log(0.04), np.log(0.38)))
    square, height = rng.choice([2, 2, 8]), min(r * rng.uniform(2, 6), 1.2)
    return [loft([ring((-s, s), (-s, s), z, square) for s, z in ((r * rng.uniform(0.75, 1), 0), (r, height))])]


def _pole(rng: Generator) -> Parts:
    h = rng.choice([0.9, 1.6, 2.6, 5.0]) * rng.uniform(0.9, 1.2)
    sign = [box((-0.3, 0.3), (0.04, 0.07), (h - 0.6, h))] if h > 2 and rng.random() < 0.5 else []
    return [rod((0, 0, 0), (0, 0, h), rng.uniform(0.03, 0.1)), *sign]


def _person(rng: Generator) -> Parts:
    stride, w = rng.uniform(0, 0.3), rng.uniform(0.17, 0.23)
    parts = [blob((-w, w), (-0.13, 0.13), (0.8, 1.5), 3), blob((-0.08, 0.08), (-0.1, 0.1), (1.48, 1.74))]
    for side in (-1, 1):
        parts.append(rod((side * 0.11, side * stride, 0), (side * 0.09, 0, 0.9), 0.075))
        parts.append(rod((side * (w + 0.07), -side * stride * 0.7, 0.8), (side * w, 0, 1.42), 0.045))
    scale = rng.uniform(0.75, 1.1)
    return [part * scale for part in parts]


def _clutter(rng: Generator) -> Parts:
    """Stands for all that has no entry here: bicycles, trolleys, exercise machines, heaps."""
    size, parts = rng.uniform((0.3, 0.4, 0.4), (0.9, 1.8, 1.3)), []
    for _ in range(rng.integers(3, 9)):
        a, b = rng.random((2, 3)) * size
        if rng.random() < 0.5:
            part = rod((a[0], a[1], 0), tuple(b), rng.uniform(0.015, 0.05))
        else:
            x, y, z = zip(np.minimum(a, b), np.maximum(a, b) + 0.05, strict=True)
            part = blob(x, y, z, rng.uniform(2, 8))
        parts += [part, part * (-1, 1, 1) + (size[0], 0, 0)]
    return parts


def _foliage(rng: Generator, centre: Array, half: Array, squareness: float, leaves: int) -> Array:
    """Leaves in a lumpy shell, which lets some rays in."""
    out = rng.normal(size=(leaves, 3))
    out /= (np.abs(out) ** squareness).sum(axis=1, keepdims=True) ** (1 / squareness)
    lumps = 1 + rng.uniform(0.03, 0.15) * np.sin(out * half @ rng.normal(0, 2.5, (3, 3))).sum(axis=1, keepdims=True)
    at = centre + out * half * lumps * (1 - rng.exponential(rng.uniform(0.04, 0.25), (leaves, 1)).clip(0, 1))
    leaf = np.sqrt((half * np.roll(half, 1)).sum() / leaves) * rng.uniform(1.2, 3)
    triangles = at[:, None] + rng.normal(0, leaf * 0.6, (leaves, 3, 3))
    return np.asarray(np.maximum(triangles, (-np.inf, -np.inf, 0)))


def _bush(rng: Generator) -> Parts:
    half = rng.uniform(0.35, 1.4) * rng.uniform(0.65, 1.4, 3)
    return [_foliage(rng, half * (0, 0, rng.uniform(0.2, 0.9)), half, rng.uniform(2, 3), 1200)]


def _cornered(rng: Generator, stretch: Callable[[float], Parts]) -> Parts:
    """A stretch along x from the origin, and often another along y, as round the corner of a garden."""
    parts = stretch(rng.uniform(1.5, 8))
    if rng.random() < 0.5:
        parts += [part[:, :, [1, 0, 2]] for part in stretch(rng.uniform(1, 5))]
    return parts


def _hedge(rng: Generator) -> Parts:
    depth, height, trimmed = rng.uniform(0.4, 1.6), rng.uniform(0.5, 2.2), rng.random() < 0.5

    def stretch(length: float) -> Parts:
        half = np.array([length, depth, height]) / 2
        if not trimmed:
            return [_foliage(rng, half * (1, 1, 0.9), half, rng.uniform(3, 8), 1500)]
        core = blob((0, length), (0, depth), (0, height), rng.uniform(5, 20))
        twigs = core[rng.integers(len(core), size=1200)].transpose(0, 2, 1) @ rng.dirichlet((1, 1, 1), 1200)[:, :, None]
        return [
            core,
            (twigs.transpose(0, 2, 1) + rng.normal(0, rng.uniform(0.03, 0.09), (1200, 3, 3))).clip((-9, -9, 0)),
        ]

    return _cornered(rng, stretch)


def _bank(rng: Generator) -> Parts:
    """A heap of earth, or a patch of tall grass."""
    (length, width, height), (u, v) = rng.uniform((1, 0.7, 0.3), (5, 2.5, 1.3)), np.mgrid[-1:1:24j, -1:1:16j]
    rise = (1 - np.abs(u) ** rng.uniform(2, 8)) * (1 - np.abs(v) ** rng.uniform(2, 6))
    return [
        sheet(np.dstack([length * u, width * v, rise * (height + rng.normal(0, rng.uniform(0.02, 0.15), u.shape))]))
    ]


def _tree(rng: Generator) -> Parts:
    trunk, half = rng.uniform(0.8, 3), rng.uniform(0.9, 2.6) * rng.uniform(0.8, 1.3, 3)
    crown = _foliage(rng, np.array([0, 0, trunk + half[2]]), half, 2, 1200)
    return [rod((0, 0, 0), (0, 0, trunk + half[2]), rng.uniform(0.06, 0.3)), crown]


def _fence(rng: Generator) -> Parts:
    h, pitch, rail = rng.uniform(0.6, 1.9), rng.choice([0.15, 0.3, 1.5]), rng.uniform(0.05, 0.3)

    def stretch(length: float) -> Parts:
        posts = [box((x, x + 0.08), (0, 0.05), (0, h)) for x in np.arange(0, length, pitch)]
        return posts + [box((0, length), (0, 0.04), (z - rail, z)) for z in (0.5 * h, h)]

    return _cornered(rng, stretch)


def _wall(rng: Generator) -> Parts:
    thickness, h, pier = rng.uniform(0.1, 0.35), rng.uniform(0.4, 2.4), rng.uniform(0, 0.4) * (rng.random() < 0.4)

    def stretch(length: float) -> Parts:
        piers = [box((x, x + 0.35), (-pier / 3, thickness), (0, h + pier)) for x in np.arange(0, length, 2.2)]
        return [box((0, length), (0, thickness), (0, h)), *piers]

    return _cornered(rng, stretch)


def _house(rng: Generator) -> Parts:
    """With bays, sills and a porch, or else a shed or a garage."""
    if rng.random() < 0.3:
        return [box((0, rng.uniform(2.5, 8)), (0, rng.uniform(2.8, 6)), (0, rng.uniform(2.1, 3.2)))]
    length, depth, h = rng.uniform((6, 6, 2.8), (16, 10, 9))
    parts = [box((0, length), (0, depth), (0, h))]
    for _ in range(rng.integers(3, 14)):
        x, y = rng.uniform(0, length - 1), rng.uniform(0, depth - 1)
        out, width, low = rng.choice([0.15, 0.25, 0.6, 1.5]), rng.uniform(0.4, 4), rng.choice([0, 0, 1.0, 2.2])
        spans = ((x, x + width), (-out, depth + out)) if rng.random() < 0.6 else ((-out, length + out), (y, y + width))
        parts.append(box(*spans, (low, rng.uniform(low + 0.3, h))))
    return parts


BUILDERS: dict[str, Callable[[Generator], Parts]] = {
    builder.__name__[1:]: builder
    for builder in (
        *(_car, _van, _table, _chair, _bench, _sofa, _bed, _cabinet, _shelf, _crate, _bin, _pole, _person),
        *(_clutter, _bush, _hedge, _bank, _tree, _fence, _wall, _house),
    )
}


def procedural(name: str, rng: Generator) -> Shape:
    """A new shape of the kind `name`."""
    return make_shape(name, np.concatenate(BUILDERS[name](rng)))


def catalogue(rng: Generator, each: int) -> dict[str, list[Shape]]:
    """`each` new shapes of every kind."""
    return {name: [procedural(name, rng) for _ in range(each)] for name in BUILDERS}
