"""Straight walls, taken out before clustering so that what stands against them comes free."""

import numpy as np

from pcc_ros.arrays import Array, kernel
from pcc_ros.config import Preset
from pcc_ros.scene.columns import Columns
from pcc_ros.scene.ground import range_noise

_DRAWS = np.random.default_rng(0).random((160, 32))
_SAMPLES = 768
_MAX_LINES = 14


@kernel
def _votes(xs: Array, ys: Array, band: Array, line: Array) -> int:
    votes, (a, b, c) = 0, line
    for i in range(len(xs)):
        votes += int(abs(a * xs[i] + b * ys[i] + c) < band[i])
    return votes


@kernel
def _propose(xs: Array, ys: Array, radius: float) -> Array:
    """Lines (a, b, c), with a x + b y + c = 0, through random pairs of points no more than `radius` apart."""
    lines = np.zeros((len(_DRAWS), 3))
    lines[:, 2] = np.inf
    for k, draws in enumerate(_DRAWS):
        i = int(draws[0] * len(xs))
        for draw in draws[1:]:
            j = int(draw * len(xs))
            dx, dy = xs[j] - xs[i], ys[j] - ys[i]
            length = np.sqrt(dx * dx + dy * dy)
            if radius / 8 < length < radius:
                lines[k, 0], lines[k, 1], lines[k, 2] = -dy / length, dx / length, (dy * xs[i] - dx * ys[i]) / length
                break
    return lines


@kernel
def _refit(xs: Array, ys: Array, band: Array, line: Array) -> Array:
    """The total-least-squares line of the inliers, with the sensor on its positive side."""
    n = sx = sy = sxx = sxy = syy = 0.0
    for i in range(len(xs)):
        x, y = xs[i], ys[i]
        if abs(line[0] * x + line[1] * y + line[2]) < band[i]:
            n, sx, sy, sxx, sxy, syy = n + 1, sx + x, sy + y, sxx + x * x, sxy + x * y, syy + y * y
    if n < 2:
        return line
    angle = 0.5 * np.arctan2(2 * (sxy - sx * sy / n), sxx - sx * sx / n - syy + sy * sy / n)
    fitted = np.array([-np.sin(angle), np.cos(angle), (np.sin(angle) * sx - np.cos(angle) * sy) / n])
    return fitted if fitted[2] >= 0 else -fitted


@kernel
def _is_backdrop(points: Array, line: Array, preset: Preset) -> bool:
    """Whether next to nothing, not even floor, was measured behind the line."""
    behind, stride = 0, 1 + len(points) // 1000
    for i in range(0, len(points), stride):
        x, y = points[i, 0], points[i, 1]
        depth = -(line[0] * x + line[1] * y + line[2]) - 3 * preset.voxel
        behind += int(depth > 0 and depth > 4 * range_noise(np.sqrt(x * x + y * y), preset))
        if behind * stride >= 0.005 * len(points):
            return False
    return True


@kernel
def _wall_runs(along: Array, top: Array, backdrop: bool, preset: Preset) -> Array:
    """Rows (start, end): the unbroken stretches of a line too long or too tall to be the side of an object."""
    pitch, start = 2 * preset.voxel, along.min()
    skyline = np.zeros(int((along.max() - start) / pitch) + 2)
    for k in range(len(along)):
        at = int((along[k] - start) / pitch)
        skyline[at] = max(skyline[at], top[k])
    runs, found, first, tall, high = np.empty((len(skyline), 2)), 0, -1, 0, 0
    for at, height in enumerate(skyline):
        if height > 0:
            first = at if first < 0 else first
            tall, high = tall + int(height > preset.max_height), high + int(height > preset.wall_height)
        elif first >= 0:
            length = (at - first) * pitch / preset.max_length
            if backdrop and length > 0.2:
                runs[0, 0], runs[0, 1] = start, start + (len(skyline) - 1) * pitch
                return runs[:1]
            if length > 1.1 or tall > 6 or high * pitch > preset.wall_length:
                runs[found, 0], runs[found, 1] = start + first * pitch, start + at * pitch
                found += 1
            first, tall, high = -1, 0, 0
    return runs[:found]


@kernel
def _strong_lines(xs: Array, ys: Array, band: Array, preset: Preset) -> Array:
    """The lines with the most votes, each point voting for one. Uses up `band`."""
    proposals, lines = _propose(xs, ys, preset.max_length), np.empty((_MAX_LINES, 3))
    votes, found = np.full(len(proposals), len(xs) + 1), 0
    while found < _MAX_LINES:
        best = votes.argmax()
        now = _votes(xs, ys, band, proposals[best])
        if now < votes[best]:  # not counted yet, or earlier lines took some of its voters
            votes[best] = now
            continue
        if now < 10:
            break
        a, b, c = _refit(xs, ys, band, _refit(xs, ys, band, proposals[best]))
        lines[found, 0], lines[found, 1], lines[found, 2], votes[best] = a, b, c, 0
        found += 1
        for i in range(len(xs)):
            band[i] = 0.0 if abs(a * xs[i] + b * ys[i] + c) < band[i] else band[i]
    return lines[:found]


@kernel
def _on_line(xs: Array, ys: Array, band: Array, line: Array, wall_of: Array) -> tuple[Array, Array]:
    """The columns on a line that are no wall yet, and how far along it each lies."""
    members, along, count, (a, b, c) = np.empty(len(xs), np.int64), np.empty(len(xs)), 0, line
    for i in range(len(xs)):
        if abs(a * xs[i] + b * ys[i] + c) < band[i] and wall_of[i] < 0:
            members[count], along[count] = i, a * ys[i] - b * xs[i]
            count += 1
    return members[:count], along[:count]


@kernel
def _claim(xs: Array, ys: Array, count: Array, noise: Array, line: Array, voxel: float, run: Array) -> Array:
    """Narrow a wall's band to the spread that it really has, so that a chair back just before it stays free."""
    before, total, offset, spread = np.empty(len(run)), 0.0, 0.0, 0.0
    for k, c in enumerate(run):
        before[k] = line[0] * xs[c] + line[1] * ys[c] + line[2]
        total, offset = total + count[c] ** 2, offset + count[c] ** 2 * before[k]
    for k, c in enumerate(run):
        before[k] -= offset / total
        spread += count[c] ** 2 / total * abs(before[k]) / (noise[c] + voxel)
    return np.asarray(run[before < voxel + noise[run] * min(2.5 * spread, 1.0)])


@kernel
def _voters(of_point: Array) -> Array:
    """A sample of columns, by point, so that tall columns vote more."""
    voters, count = np.empty(len(of_point), np.int64), 0
    for column in of_point:
        voters[count] = column
        count += column >= 0
    return voters[: count : 1 + count // _SAMPLES].copy()


@kernel
def find_walls(points: Array, columns: Columns, preset: Preset) -> tuple[Array, Array]:
    """Each column's wall or -1, and the walls as rows (a, b, c, start, end).

    A wall lies on a x + b y + c = 0, faces the sensor, and spans `start` to `end` of the coordinate a y - b x.
    """
    wall_of, walls, voters = np.full(len(columns.top), -1), np.empty((0, 5)), _voters(columns.of_point)
    if len(voters) == 0:
        return wall_of, walls
    xs, ys = columns.xy[:, 0].copy(), columns.xy[:, 1].copy()
    noise = 2.5 * range_noise(np.sqrt(xs * xs + ys * ys), preset)
    band = preset.voxel + noise
    for line in _strong_lines(xs[voters], ys[voters], 0.6 * band[voters], preset):
        members, along = _on_line(xs, ys, band, line, wall_of)
        if len(members):
            for start, end in _wall_runs(along, columns.top[members], _is_backdrop(points, line, preset), preset):
                run = members[(along >= start) & (along <= end)]
                for column in _claim(xs, ys, columns.population, noise, line, preset.voxel, run):
                    wall_of[column] = len(walls)
                walls = np.concatenate((walls, np.array([[line[0], line[1], line[2], start, end]])))
    return wall_of, walls


@kernel
def behind_walls(points: Array, starts: Array, anchors: Array, walls: Array) -> Array:
    """Which points of some `Clouds` have a wall between them and their anchor, the measured part of their object."""
    behind, xs, ys = np.zeros(len(points), np.bool_), points[:, 0].copy(), points[:, 1].copy()
    for k in range(len(anchors)):
        for a, b, c, start, end in walls:
            side = a * anchors[k, 0] + b * anchors[k, 1] + c
            for i in range(np.uint64(starts[k]), np.uint64(starts[k + 1])):
                # The object itself hides part of the wall, so the wall is taken to go on a little.
                along = a * ys[i] - b * xs[i]
                behind[i] |= ((a * xs[i] + b * ys[i] + c) * side < 0) & (start - 1.0 < along) & (along < end + 1.0)
    return behind
