import json
import os
import subprocess
import sys

import numpy as np
import pytest
from pypcd4 import PointCloud

from pcc_ros.cli import main
from pcc_ros.geometry import transform
from scenes import CAMERA, LIDAR, body, inside, look

PNG = b"\x89PNG"


def save(path, points):
    np.c_[points, np.zeros(len(points))].astype("<f4").tofile(path)
    return str(path)


@pytest.mark.parametrize(
    ("preset", "thing", "sensor", "height"),
    [("lidar", body("car", 9, 1, 1), LIDAR, 1.7), ("depth_camera", body("sofa", 2.6, 0, 2.2), CAMERA, 0.4)],
)
def test_complete_writes_the_cloud_and_a_picture_and_knows_the_sensor(tmp_path, capsys, preset, thing, sensor, height):
    points, pose, _ = look([thing], sensor, (0, 0, height))
    assert main(["complete", save(tmp_path / "a.bin", points), "-o", str(tmp_path / "out/b.pcd"), "--json"]) == 0
    report, written = json.loads(capsys.readouterr().out), PointCloud.from_path(tmp_path / "out/b.pcd")
    added = written.numpy(("x", "y", "z"))[written.pc_data["kind"] == 2]
    assert (report["preset"], [each["predicted"] for each in report["completed"]]) == (preset, [len(added)])
    assert inside(transform(pose, added), thing, 0.2).mean() > 0.95
    assert (tmp_path / "out/b.png").read_bytes().startswith(PNG)


def test_complete_refuses_millimetres_nothing_and_its_own_input(tmp_path, capsys):
    points = look([], LIDAR, (0, 0, 1.7))[0]
    PointCloud.from_xyz_points(points).save(tmp_path / "a.pcd")
    for arguments, words in (
        ([save(tmp_path / "mm.bin", 1000 * points)], "millimetres"),
        ([save(tmp_path / "zeros.bin", 0 * points)], "no returns"),
        ([str(tmp_path / "none.pcd")], "not a file"),
        ([str(tmp_path / "a.pcd"), "-o", str(tmp_path / "a.pcd")], "is the input"),
        ([str(tmp_path / "a.pcd"), "--min-confidence=2"], "min_confidence is 2"),
    ):
        assert main(["complete", *arguments]) == 1
        assert words in capsys.readouterr().err


def test_a_reader_that_stops_early_gets_no_traceback(tmp_path):
    command = [sys.executable, "-m", "pcc_ros.cli", "generate", "-n", "1", "--out", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (b"BrokenPipe" in process.stderr.read(), process.wait()) == (False, 0)


def test_help_loads_nothing_heavy():
    script = "import sys, pcc_ros.cli; sys.exit(bool(sys.modules.keys() & {'numpy', 'torch', 'numba'}))"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize("with_ros", [True, False])
def test_the_demo_completes_the_van_and_steers_round_it(request, tmp_path, with_ros):
    if with_ros:
        request.getfixturevalue("ros")
    hide = "" if with_ros else "sys.modules['rclpy'] = None; "  # as on a machine that has none
    script = f"import sys; {hide}from pcc_ros.cli import main; sys.exit(main(['demo']))"
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, env=os.environ
    )
    assert result.returncode == 0, result.stderr
    lines = result.stdout.splitlines()
    assert ("each as its own process" if with_ros else "No ROS 2 here") in lines[0]
    assert "completed the van" in result.stdout
    assert lines[-3].endswith("runs into a hidden side")
    assert lines[-2].endswith("clear of every object")
    assert (tmp_path / "demo.png").read_bytes().startswith(PNG)


def test_eval_navigation_reports_every_method_with_intervals(tmp_path, capsys):
    assert (
        main(["eval", "navigation", "--episodes=1", "--sweep-episodes=1", "--workers=1", "--json", f"--out={tmp_path}"])
        == 0
    )
    methods = json.loads(capsys.readouterr().out)["methods"]
    assert list(methods) == ["none", "inflation", "unknown", "shadow", "box", "ours", "oracle"]
    assert [methods["oracle"][name] for name in ("conflict_rate", "path_ratio", "failures", "path_ratio_ci")] == [
        0,
        1,
        0,
        [1, 1],
    ]
    assert methods["none"]["wrongly_blocked_m2"] == 0 < methods["inflation"]["wrongly_blocked_m2"]
    assert (tmp_path / "navigation.png").read_bytes().startswith(PNG)


def test_eval_sensors_prints_a_table(tmp_path, capsys):
    assert main(["eval", "sensors", "--scenes=2", f"--out={tmp_path}"]) == 0
    table = capsys.readouterr().out
    assert all(words in table for words in ("16 beams", "camera at 1.7 m", "made_worse", "calibration"))
