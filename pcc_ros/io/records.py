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
    firsts = np.flatnonzero(np.r_[True, records["id"][1:] != records["id"][:-1]])
    kept = np.zeros(len(records), bool)
    kept[firsts] = kept[np.linspace(0, len(records) - 1, max(count - len(firsts), 0)).astype(int)] = True
    return records.view(np.uint8).reshape(len(records), -1).compress(kept, axis=0).view(RECORD)[:, 0]
