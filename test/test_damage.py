"""Generated damage gives a right cloud or a clear error. With NUMBA_BOUNDSCHECK=1 this also checks every index."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

from pcc_ros import Completer, InputError, read_cloud
from pcc_ros.config import PlannerConfig
from pcc_ros.evaluation.metrics import within
from pcc_ros.gan.weights import SHIPPED
from pcc_ros.io.cloud2 import read_points
from pcc_ros.navigation.grid import Grid
from pcc_ros.sim.world import depth_camera, spinning_lidar
from scenes import body, look

ODD = np.array([np.nan, np.inf, -np.inf, 3e38, -3e38, 1e20, 1e-45, 1e-39, 0.0, -0.0, 119.9, 0.0101], np.float32)
SIZES = [0, 1, 3, 11, 12, 2**16, 2**31, 2**32 - 1]


def malformed(points, rng):
    """A message, and its points if the damage has left them readable."""
    points = points[:: rng.choice([1, 7, 40, 400])].copy()
    hit = rng.random(points.shape) < rng.choice([0, 0.02, 0.5, 1])
    points[hit] = (
        rng.choice(ODD, hit.sum()) if rng.random() < 0.7 else rng.integers(2**32, size=hit.sum(), dtype="u4").view("f4")
    )
    fields = [SimpleNamespace(name=name, offset=4 * k, datatype=7) for k, name in enumerate("xyz")]
    message = SimpleNamespace(
        height=1, width=len(points), fields=fields, is_bigendian=False, point_step=12, data=points.tobytes()
    )
    message.row_step, field = int(rng.choice([12 * len(points), *SIZES[:5]])), fields[rng.integers(3)]
    match rng.integers(6):
        case 0:
            setattr(message, rng.choice(["height", "width", "point_step"]), int(rng.choice(SIZES)))
        case 1:
            message.data = message.data[: rng.integers(len(message.data))]
        case 2:
            field.offset = int(rng.choice(SIZES))
        case 3:
            field.name, field.datatype = rng.choice([field.name, "", "i"]), int(rng.integers(12))
    return message, points


def test_ten_thousand_malformed_messages(lidar, camera):
    rng, outcomes, grid = np.random.default_rng(0), Counter(), Grid(PlannerConfig(size=4.0))
    rigs = [
        (lidar, *look([body("car", 7, 0, 1)], spinning_lidar(16, (-20, 2), 0.5, 50), (0, 0, 1.5))[:2]),
        (camera, *look([body("chair", 1.5, 0)], depth_camera(48, 32), (0, 0, 0.5), pitch=0.2)[:2]),
    ]
    for k in range(10_000):
        completer, source, pose = rigs[k % 2]
        message, truth = malformed(source, rng)
        try:
            points = read_points(message)
            scene = completer.complete(points, *((pose, 0.01 * k) if k % 3 else ()))
        except InputError as error:
            outcomes["refused"] += 1
            assert "; " in str(error)  # noqa: PT017
            continue
        outcomes["completed" if len(scene.predicted) else "read"] += 1
        assert np.array_equal(points, truth[: message.width], equal_nan=True)  # the rest is then row padding
        assert (
            np.abs(np.vstack([scene.ground, scene.obstacles, scene.predicted])) < 2 * completer.preset.max_range
        ).all()
        if k % 30 == 0:
            assert within(scene.obstacles, truth[(np.abs(truth) < 1e3).all(axis=1)], 1e-3).all()
            grid.add_scan("", np.zeros(3), scene.ground, scene.obstacles)
    assert min(outcomes["refused"], outcomes["read"], outcomes["completed"]) > 200


def test_a_truncated_file_is_refused_or_holds_only_true_points(data, tmp_path):
    rng = np.random.default_rng(0)
    np.save(tmp_path / "whole.npy", rng.normal(size=(50, 3)))
    for path in [tmp_path / "whole.npy", *(data / "formats").glob("*.p*"), data / "kitti_object/velodyne/000000.bin"]:
        content, whole, cut = path.read_bytes(), read_cloud(path), tmp_path / f"cut{path.suffix}"
        for size in [*rng.integers(len(content), size=25), *range(len(content) - 12, len(content))]:
            cut.write_bytes(content[:size])
            try:
                points = read_cloud(cut)
            except InputError:
                continue
            # Nothing in a KITTI file says how long it is, and a text file may end without a line break.
            assert len(points) == len(whole) or path.suffix == ".bin"
            assert np.array_equal(points[:-1], whole[: max(len(points) - 1, 0)])


def test_truncated_weights_are_refused(tmp_path):
    content = SHIPPED.read_bytes()
    for size in [0, 7, 8, 100, len(content) - 1, *np.random.default_rng(0).integers(len(content), size=20)]:
        (tmp_path / "w").write_bytes(content[:size])
        with pytest.raises(InputError, match="damaged"):
            Completer("lidar", weights=tmp_path / "w")
