import dataclasses
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial import KDTree

from pcc_ros import Completer, Config, InputError, read_cloud
from pcc_ros.evaluation.metrics import FreeSpace, within
from pcc_ros.evaluation.scans import evaluate_scans
from pcc_ros.gan.device import idle_gpu
from pcc_ros.gan.inference import Network
from pcc_ros.gan.views import FEATURES, Views
from pcc_ros.gan.weights import SHIPPED, load_weights
from pcc_ros.geometry import inverse, rigid, transform
from pcc_ros.sim.catalogue import catalogue
from pcc_ros.sim.world import block, scan
from pcc_ros.training.episodes import draw_episode
from scenes import CAMERA, DEVICES, LIDAR, body, iou, look, main_object, needs_cuda

CAR = body("car", 9, 2, 0.9)
STREET, POSE, _ = look([CAR], LIDAR, (0, 0, 1.7))


def test_a_car_gets_its_hidden_side(lidar):
    found = main_object(lidar.complete(STREET, POSE), CAR)
    assert found.declined is None
    assert iou(found, CAR) > 0.85 > iou(dataclasses.replace(found, predicted=found.measured), CAR)
    assert within(found.predicted, CAR.surface(), 0.25).mean() > 0.9


def test_a_sofa_gets_its_hidden_side(camera):
    sofa = body("sofa", 2.6, 0.2, 2.2)
    points, pose, _ = look([sofa], CAMERA, (0, 0, 0.35))
    found = main_object(camera.complete(points, pose), sofa)
    assert iou(found, sofa) > 0.85
    assert within(sofa.surface(), np.vstack([found.measured, found.predicted]), 0.12).mean() > 0.8


def test_results_are_in_the_world_with_a_pose_and_else_in_the_sensors_frame(lidar):
    far = rigid(np.eye(3), (4e5, 5e6, 300)) @ POSE
    posed, unposed = lidar.complete(STREET, far), lidar.complete(STREET)
    assert np.array_equal(posed.pose, far)
    assert within(transform(inverse(far), posed.obstacles), STREET, 1e-4).all()
    assert within(unposed.obstacles, STREET, 1e-4).all()
    assert unposed.pose == pytest.approx(POSE, abs=0.02)
    assert within(transform(inverse(far), posed.predicted), unposed.predicted, 0.3).mean() > 0.9


def test_results_are_reproducible_and_immutable_and_the_input_is_untouched(lidar):
    points = STREET.copy()
    scene = lidar.complete(points, POSE)
    assert np.array_equal(scene.predicted, Completer("lidar", "cpu").complete(points, POSE).predicted)
    assert np.array_equal(points, STREET)
    assert points.flags.writeable
    found = main_object(scene, CAR)
    assert not any(
        a.flags.writeable for a in (scene.pose, scene.ground, scene.obstacles, found.measured, found.predicted)
    )
    with pytest.raises(dataclasses.FrozenInstanceError):
        scene.objects = ()


@pytest.mark.parametrize(("name", "reason"), [("bush", "vegetation"), ("hedge", "vegetation"), ("wall", "wall")])
def test_what_has_no_body_is_declined_with_its_points_and_a_reason(lidar, name, reason):
    thing = body(name, 10, 0, 1.0)
    points, pose, _ = look([thing], LIDAR, (0, 0, 1.7))
    scene = lidar.complete(points, pose)
    found = main_object(scene, thing)
    assert (found.declined, found.predicted.shape, len(scene.predicted)) == (reason, (0, 3), 0)
    assert len(found.measured) > 30


def test_a_few_points_are_declined_as_sparse(lidar):
    points, pose, _ = look([block("crate", (30, 0, 0), (0.1, 0.3, 0.9))], LIDAR, (0, 0, 1.7))
    assert [each.declined for each in lidar.complete(points, pose).objects] == ["sparse"]


@pytest.mark.parametrize("seed", range(12))
def test_predictions_only_add_caution(lidar, camera, seed):
    rng = np.random.default_rng((99, seed))
    episode = draw_episode(catalogue(rng, 1), rng, street_share=0.4)
    points = scan(episode.bodies, episode.sensor, episode.pose, rng).points
    completer = lidar if episode.preset == "lidar" else camera
    scene = completer.complete(points, episode.pose)
    declining = Completer(episode.preset, "cpu", config=Config(min_confidence=1.0)).complete(points, episode.pose)
    assert len(declining.predicted) == 0
    assert np.array_equal(scene.obstacles, declining.obstacles)
    in_range = points[np.linalg.norm(points, axis=1) < completer.preset.max_range]
    assert within(
        transform(episode.pose, in_range), np.vstack([scene.ground, scene.obstacles]), 1.74 * completer.preset.voxel
    ).all()
    assert FreeSpace(points, 0.3).holds(transform(inverse(episode.pose), scene.predicted)).sum() <= 0.005 * len(
        scene.predicted
    )
    if len(scene.predicted):
        gap, nearest = KDTree(scene.ground[:, :2]).query(scene.predicted[:, :2])
        assert (scene.predicted[:, 2] > scene.ground[nearest, 2] - 2 * completer.preset.voxel)[gap < 1].all()


def test_the_robots_body_and_far_returns_are_ignored_on_request():
    config = Config(max_range=8.0, self_box=(0, -1, -1, 1, 1, 1))
    scene = Completer("lidar", config=config).complete(np.vstack([STREET, [(0.5, 0, -0.5)]]))
    ranges = np.linalg.norm(np.vstack([scene.ground, scene.obstacles]), axis=1)
    assert 1 < ranges.min() < ranges.max() <= 8.001


@given(
    arrays(
        np.float32, st.tuples(st.integers(0, 60), st.just(3)), elements=st.floats(width=32) | st.floats(-3, 3, width=32)
    )
)
def test_any_numbers_give_a_finite_scene(completers, points):
    for completer in completers.values():
        for scene in (completer.complete(points), completer.complete(points, POSE, 1.0)):
            assert np.isfinite(np.vstack([scene.ground, scene.obstacles, scene.predicted])).all()
            assert len(scene.ground) + len(scene.obstacles) <= len(points)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((np.zeros((5, 4)),), r"\(5, 4\).*\(N, 3\)"),
        (([["a", "b", "c"]],), "numbers"),
        (([[1, 2, 3], [1, 2]],), "N, 3"),
        ((np.broadcast_to(np.float32(1), (20_000_001, 3)),), "20,000,001.*at most"),
        ((STREET, np.eye(3)), "4x4"),
        ((STREET, 2 * np.eye(4)), "not a rigid"),
        ((STREET, np.diag([1, 1, -1, 1])), "not a rigid"),
        ((STREET, np.full((4, 4), np.nan)), "not a rigid"),
        ((STREET, POSE, np.nan), "stamp is nan"),
    ],
)
def test_bad_input_is_named(lidar, arguments, words):
    with pytest.raises(InputError, match=words):
        lidar.complete(*arguments)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Completer("sonar"), "'sonar'.*lidar or depth_camera"),
        (lambda: Completer("lidar", "tpu"), "'tpu'.*auto"),
        (lambda: Config(max_range=-1), "max_range is -1.*0 to 1000"),
        (lambda: Config(memory=float("nan")), "memory is nan"),
        (lambda: Config(self_box=(1, 0, 0, 0, 1, 1)), "self_box"),
    ],
)
def test_bad_settings_are_named(make, words):
    with pytest.raises(InputError, match=words):
        make()


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_cuda_without_cuda_is_an_error():
    assert Completer("lidar").device == "cpu"
    with pytest.raises(InputError, match="no CUDA device"):
        Completer("lidar", "cuda")


@needs_cuda
def test_cuda_agrees_with_the_cpu(lidar):
    on_gpu = Completer("lidar")
    found, wanted = on_gpu.complete(STREET, POSE).predicted, lidar.complete(STREET, POSE).predicted
    assert (on_gpu.device, on_gpu.device_fault) == ("cuda", "")
    assert len(found) == pytest.approx(len(wanted), rel=0.05)
    assert within(found, wanted, 0.2).mean() > 0.99


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("count", [0, 1, 17, 300])
def test_the_narrow_network_agrees_with_the_plain_one(device, count):
    model, network = load_weights(SHIPPED), Network(SHIPPED, device)
    features = (
        model.encoder.mean
        + torch.randn(count, FEATURES, generator=torch.Generator().manual_seed(0)) / model.encoder.scale / 4
    )
    encoding, assessment = (
        model.encoder(features),
        network.assess(Views(features.numpy(), np.tile(np.eye(4), (count, 1, 1)))),
    )
    points = network.generate([assessment.code(row) for row in range(count)], ())
    tolerance = 1e-4 if device == "cpu" else 1e-2
    assert network.device.type == device
    assert assessment.confidence == pytest.approx(encoding.confidence().numpy(), abs=tolerance)
    assert np.allclose(points, model.generator(encoding.latent, encoding.box).mT.numpy(), atol=tolerance)


@pytest.mark.parametrize("preset", ["lidar", "depth_camera"])
def test_the_core_needs_neither_ros_nor_the_tools_and_warming_up_loads_every_kernel(preset):
    script = """
import sys, numba, numpy as np
from pcc_ros import Completer
from pcc_ros.warmup import warm_up
def loaded():
    modules = [m for name, m in sys.modules.items() if name.startswith("pcc_ros")]
    kernels = [f for m in modules for f in vars(m).values() if numba.extending.is_jitted(f)]
    return {(f.__name__, s) for f in kernels for s in f.signatures}
warm_up(Completer(sys.argv[1]))
completer = Completer("lidar")
assert not sys.modules.keys() & {"rclpy", "matplotlib", "shapely", "trimesh", "pypcd4"}
before, points, pose = loaded(), np.frombuffer(sys.stdin.buffer.read(), "f4").reshape(-1, 3), np.eye(4)
for stamp, cloud in enumerate((points, points, points[:0], points[:5])):
    pose[0, 3] += 0.5
    completer.complete(cloud), completer.complete(cloud, pose, stamp)
assert loaded() == before, loaded() - before
"""
    result = subprocess.run([sys.executable, "-c", script, preset], input=STREET.tobytes(), capture_output=True)
    assert result.returncode == 0, result.stderr.decode()


def test_a_real_frame_loses_no_return(camera, data):
    points = read_cloud(data / "kinect" / "capture0005.pcd")
    scene = camera.complete(points)
    assert scene.pose[2, :3] == pytest.approx((-0.01, -1.0, -0.07), abs=0.04)
    assert within(points, np.vstack([scene.ground, scene.obstacles]), 0.061).all()


def test_the_figures_on_real_scans_hold(data):
    report = evaluate_scans(data, None)
    cars, furniture, rooms = (report[name]["methods"] for name in ("cars", "furniture", "rooms"))
    assert cars["scan"]["iou"] == pytest.approx(0.524, abs=0.002)
    assert cars["ours"]["iou"] >= 0.8
    assert cars["ours"]["covered"] >= 0.88
    assert furniture["ours"]["iou"] >= 0.9
    assert furniture["ours"]["hidden_fscore"] >= 0.45
    assert rooms["ours"]["iou"] >= rooms["scan"]["iou"] - 0.005
    assert rooms["ours"]["covered"] > rooms["scan"]["covered"]
    assert furniture["ours"]["covered"] >= 0.95
    assert report["street_sequence"]["frame_to_frame_iou"] >= 0.9
    assert all(each["ours"]["made_worse"] <= 0.05 and each["ours"]["kept"] >= 0.99 for each in (cars, furniture, rooms))
    assert report["ghosts"]["seen_through"] <= 0.005
    assert report["ghosts"]["wall_m2"] + report["ghosts"]["vegetation_m2"] <= 5


def test_a_cloud_in_millimetres_is_refused(lidar, camera):
    for completer, points in ((lidar, STREET), (camera, look([], CAMERA, (0, 0, 0.3), pitch=0.9)[0])):
        with pytest.raises(InputError, match="not millimetres"):
            completer.complete(1000 * points)


def test_when_the_accelerator_fails_the_cpu_takes_over(lidar):
    failing = Completer("lidar", "cpu")
    failing._network.device = torch.device("meta")  # a real device, from which no result can be fetched
    failing._network._move()
    assert np.array_equal(failing.complete(STREET).predicted, lidar.complete(STREET).predicted)
    assert (failing.device, failing.device_fault.startswith("the GPU failed")) == ("cpu", True)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_an_nvidia_gpu_that_torch_cannot_use_is_pointed_out(tmp_path):
    assert "NVIDIA GPU, but torch" in idle_gpu([tmp_path])
    assert idle_gpu([tmp_path / "absent"]) == ""
