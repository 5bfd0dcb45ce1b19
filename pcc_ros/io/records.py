"""A scene as the point records that are published and written to files."""

from collections.abc import Sequence

import numpy as np

from pcc_ros.arrays import NO_POINTS, Array, kernel
from pcc_ros.geometry import transform
from pcc_ros.result import Scene

GROUND, OBSTACLE, PREDICTED = 0, 1, 2
RECORD = np.dtype(
    [("x", "<f4"), ("y", "<f4"), ("z", "<f4"), ("confidence", "<f4"), ("id", "<u4"), ("kind", "u1")], align=True
)

Part = tuple[Array, float, int, int]  # points, confidence, id, kind


@kernel
def _fill(words: Array, points: Array, counts: Array, labels: Array) -> None:
    """(N, 6) records as 32-bit words, from the points and from each part's confidence, id and kind."""
    floats, i = words.view(np.float32), 0
    for k, count in enumerate(counts):
        for _ in range(count):
            floats[i, 0], floats[i, 1], floats[i, 2], floats[i, 3] = (
                points[i, 0],
                points[i, 1],
                points[i, 2],
                labels[k, 0],
            )
            words[i, 4], words[i, 5] = labels[k, 1], labels[k, 2]
            i += 1


def _records(parts: Sequence[Part], outward: Array) -> Array:
    points = transform(outward, np.concatenate([NO_POINTS, *(part[0] for part in parts)]))
    words, counts = np.empty((len(points), 6), np.uint32), np.array([len(part[0]) for part in parts], np.int64)
    _fill(words, points, counts, np.array([part[1:] for part in parts], float).reshape(-1, 3))
    return words.reshape(-1).view(RECORD)


def measured_records(scene: Scene, outward: Array) -> Array:
    """The whole thinned scan with its ground marked, moved by the 4x4 `outward`."""
    return _records([(scene.ground, 1.0, 0, GROUND), (scene.obstacles, 1.0, 0, OBSTACLE)], outward)


def predicted_records(scene: Scene, outward: Array) -> Array:
    """The added points alone."""
    return _records([(o.predicted, o.confidence, o.id, PREDICTED) for o in scene.objects if len(o.predicted)], outward)


def object_records(scene: Scene, outward: Array) -> Array:
    """The measured points of every object, completed or not."""
    return _records([(o.measured, o.confidence, o.id, OBSTACLE) for o in scene.objects], outward)


def join(*records: Array) -> Array:
    """Records end to end. NumPy's own concatenation would drop their padding."""
    return np.concatenate([each.view(np.uint8) for each in records]).view(RECORD)


def at_most(records: Array, count: int) -> Array:
    """An even sample of `count` records, in which every object keeps at least its first point."""
    if len(records) <= count:
        return records
    return _thinned(records.view(np.uint32).reshape(-1, 6), count).reshape(-1).view(RECORD)


@kernel
def _thinned(words: Array, count: int) -> Array:
    objects = 1
    for i in range(1, len(words)):
        objects += words[i, 4] != words[i - 1, 4]
    kept, found, others = np.empty((max(count, objects), 6), np.uint32), 0, max(count - objects, 0)
    due = 0  # a point is kept each time that this passes the number of records
    for i in range(len(words)):
        due += others
        if due >= len(words) or i == 0 or words[i, 4] != words[i - 1, 4]:
            for word in range(6):
                kept[found, word] = words[i, word]
            found, due = found + 1, due - len(words) * (due >= len(words))
    return kept[:found]
