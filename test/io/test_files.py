import csv

import numpy as np
import pytest

from pcc_ros import InputError, read_cloud
from pcc_ros.io.files import write_cloud
from pcc_ros.io.records import RECORD
from pcc_ros.io.settings import read_settings

POINTS = np.array([[1.5, -2, 3], [4, 5, -6.25]], np.float32)
PCD = (
    "# .PCD v0.7\nVERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH 3\nHEIGHT 1\n"
    "VIEWPOINT 1 2 3 0 1 0 0\nPOINTS 3\nDATA ascii\n1.5 -2 3\nnan nan nan\n4 5 -6.25\n"
)
PLY = (
    "ply\nformat ascii 1.0\nelement vertex 2\nproperty float x\nproperty float y\nproperty float z\nend_header\n"
    "1.5 -2 3\n4 5 -6.25\n"
)
HABITS = {
    "clean": lambda text: text,
    "Windows line ends": lambda text: text.replace("\n", "\r\n"),
    "a byte order mark": lambda text: "\ufeff" + text,
    "tabs": lambda text: text.replace("1.5 -2 3", "1.5\t-2   3 "),
    "empty rows": lambda text: text.replace("\n4 5", "\n\n4 5") + "\n\n",
    "no last line end": lambda text: text.rstrip(),
}


def test_real_files_match_independent_readers(data):
    rows = list(csv.DictReader((data / "formats/expected.csv").read_text().splitlines()))
    assert len(rows) == 11
    for row in rows:
        points = read_cloud(data / "formats" / row["file"])
        assert (points.shape, points.dtype) == ((int(row["finite_points"]), 3), np.float32)
        assert points.mean(axis=0, dtype=float) == pytest.approx(
            [float(row[f"mean_{axis}"]) for axis in "xyz"], abs=2e-6
        )


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize(("name", "text"), [("a.PCD", PCD), ("a.ply", PLY)], ids=["pcd", "ply"])
def test_text_files_read_the_same_however_they_were_saved(tmp_path, name, text, habit):
    (tmp_path / name).write_bytes(HABITS[habit](text).encode())
    assert np.array_equal(read_cloud(tmp_path / name), POINTS)


def test_an_old_pcd_header_is_read(tmp_path):
    (tmp_path / "a.pcd").write_text("# .PCD v.5\nCOLUMNS X Y Z\nPOINTS 2\nDATA ascii\n1.5 -2 3\n4 5 -6.25\n")
    assert np.array_equal(read_cloud(tmp_path / "a.pcd"), POINTS)


@pytest.mark.parametrize("name", ["a.pcd", "a.ply"])
def test_written_files_read_back_and_truncated_ones_are_refused(tmp_path, name):
    path, written = tmp_path / name, np.zeros(2, RECORD)
    written["x"], written["y"], written["z"] = POINTS.T
    write_cloud(path, written)
    content = path.read_bytes()
    assert np.array_equal(read_cloud(path), POINTS)
    assert b"confidence" in content
    for size in range(len(content)):
        path.write_bytes(content[:size])
        with pytest.raises(InputError, match="cannot be read"):
            read_cloud(path)


@pytest.mark.parametrize("columns", [3, 4, 5, 6, 7, 8])
def test_only_a_bin_of_four_columns_is_taken_for_kitti(tmp_path, columns):
    rng = np.random.default_rng(0)
    rows = np.c_[rng.normal(size=(120, 3)), rng.random((120, columns - 3))].astype("<f4")
    rows.tofile(tmp_path / "a.bin")
    if columns == 4:
        assert np.array_equal(read_cloud(tmp_path / "a.bin"), rows[:, :3])
    else:
        with pytest.raises(InputError, match="not KITTI's"):
            read_cloud(tmp_path / "a.bin")


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.las", "", "unknown suffix"),
        ("a.pcd", PCD[:-10], "promises 3 points and it holds 2"),
        ("a.ply", PLY[:-10], "promises 2 points and it holds 1"),
        ("a.pcd", PCD.replace("x y z", "r g b"), "without x, y and z"),
        ("a.pcd", PCD.replace("POINTS 3", "POINTS 99999999999"), "past the limits"),
    ],
)
def test_a_bad_file_is_named(tmp_path, name, text, words):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=words):
        read_cloud(tmp_path / name)


def test_a_parameter_file_gives_each_node_its_own_and_the_shared_values(tmp_path):
    text = """
/**: {ros__parameters: {fixed_frame: world, preset: lidar}}
robot:
  planner: {ros__parameters: {sensors: [a, b], a: {mount: [0, 0, 0.5, 0, 0, 0]}}}
/robot/b: {ros__parameters: {preset: depth_camera}}
"""
    (tmp_path / "p.yaml").write_text(text, "utf-8-sig")
    settings = read_settings(tmp_path / "p.yaml")
    assert [settings.of(name)["preset"] for name in settings.sensors()] == ["lidar", "depth_camera"]
    assert repr(settings.of("planner")["a.mount"]) == "[0.0, 0.0, 0.5, 0.0, 0.0, 0.0]"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("preset: lidar", "not a node"),
        ("a: [", "not a ROS parameter file"),
        ("complete: {ros__parameters: {preset: lidar}}", "complete"),
        ("planner: {ros__parameters: {sensors: [a]}}\nb: {ros__parameters: {}}\nA: {ros__parameters: {}}", "'A'.*'a'"),
    ],
)
def test_a_bad_parameter_file_is_named(tmp_path, text, words):
    (tmp_path / "p.yaml").write_text(text)
    with pytest.raises(InputError, match=words):
        read_settings(tmp_path / "p.yaml")


def test_npy_takes_rows_images_and_named_fields_but_no_pickle_or_columns(tmp_path):
    named = np.rec.fromarrays([POINTS[:, 2], POINTS[:, 0], POINTS[:, 1]], names="z,x,y")
    for array in (POINTS, np.c_[POINTS, [7, 8]], POINTS[None].astype(">f8"), named):
        np.save(tmp_path / "a.npy", array)
        assert np.array_equal(read_cloud(tmp_path / "a.npy"), POINTS)
    for array, words in ((POINTS.astype(object), "[Oo]bject"), (np.zeros((3, 900)), r"\(3, 900\)")):
        np.save(tmp_path / "a.npy", array)
        with pytest.raises(InputError, match=words):
            read_cloud(tmp_path / "a.npy")
