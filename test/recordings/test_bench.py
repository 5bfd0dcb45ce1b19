import io
import json
import shutil
import sqlite3
import struct
from contextlib import ExitStack, closing

import numpy as np
import pytest
from PIL import Image
from rosbags.typesys import get_types_from_msg

from bags import CAR, FRAMES, SECOND, TYPES, drive, pose_row, write_ros1, write_ros1_mcap, write_ros2
from pcc_ros import InputError
from pcc_ros.cli import main
from pcc_ros.evaluation.replay import replay
from pcc_ros.evaluation.tallies import Hindsight, Latencies, LiveDrops, Series
from pcc_ros.geometry import about, rigid, transform
from pcc_ros.io.cloud2 import read_points
from pcc_ros.io.depth import image_points
from pcc_ros.recordings import messages
from pcc_ros.recordings.opening import open_recording
from pcc_ros.recordings.player import Replay
from pcc_ros.sim.world import depth_camera, spinning_lidar
from scenes import body, inside, look

DRIVE = drive()


def bench(path, **more):
    return replay(Replay(path, more.pop("parameters", {}), **more))[0]


def gist(report):
    return {key: report[key] for key in ("frames", "frames_with_pose", "objects_completed", "stability", "predictions")}


def read_back(path, topic):
    with ExitStack() as stack:
        recording = open_recording(path, stack)
        return [recording.decode(record) for record in recording.records([topic])]


def without_metadata(path):
    (path / "metadata.yaml").unlink()
    return path


def split(folder):
    folder.mkdir()
    for number, part in ((2, DRIVE[:7]), (10, DRIVE[7:])):
        shutil.move(
            next(write_ros2(folder.with_name(f"part{number}"), part).glob("*.mcap")), folder / f"run_{number}.mcap"
        )
    return folder


def as_on_humble(path):
    """Humble's SQLite files hold no message definitions."""
    with closing(sqlite3.connect(next(path.glob("*.db3")))) as database, database:
        database.execute("DELETE FROM message_definitions")
    return path


KINDS = {
    "SQLite": lambda path: write_ros2(path, DRIVE, "SQLITE3"),
    "SQLite without definitions": lambda path: as_on_humble(write_ros2(path, DRIVE, "SQLITE3")),
    "a bare db3": lambda path: next(write_ros2(path, DRIVE, "SQLITE3").glob("*.db3")),
    "a bare mcap": lambda path: next(write_ros2(path, DRIVE).glob("*.mcap")),
    "compressed chunks": lambda path: write_ros2(path, DRIVE, "MCAP", "STORAGE"),
    "a compressed file": lambda path: write_ros2(path, DRIVE, "SQLITE3", "FILE"),
    "a compressed file without metadata": lambda path: without_metadata(write_ros2(path, DRIVE, "SQLITE3", "FILE")),
    "compressed messages without metadata": lambda path: without_metadata(
        write_ros2(path, DRIVE, "SQLITE3", "MESSAGE")
    ),
    "split without metadata": split,
    "ROS 1": lambda path: write_ros1(path.with_suffix(".bag"), DRIVE),
    "MCAP with ROS 1 encoding": lambda path: write_ros1_mcap(path.with_suffix(".mcap"), DRIVE),
}


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return write_ros2(tmp_path_factory.mktemp("bags") / "drive", DRIVE)


@pytest.fixture(scope="module")
def report(bag):
    return bench(bag)


def test_a_drive_is_replayed_with_its_late_poses(report):
    assert (report["topic"], report["preset"]) == ("/lidar/points", "lidar")
    assert report["frames"] == report["frames_with_pose"] == report["objects_completed"] == FRAMES
    assert report["stability"]["frame_to_frame_iou"] > 0.9
    assert 0 < report["latency_ms"]["encode"]["p50"] <= report["latency_ms"]["total"]["p95"]


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_bag_gives_the_same_report_and_the_same_new_bag(tmp_path, report, kind):
    assert gist(bench(KINDS[kind](tmp_path / "bag"), write=tmp_path / "new")) == gist(report)
    assert gist(bench(tmp_path / "new")) == gist(report)
    predicted = read_back(tmp_path / "new", "/completion/predicted")
    assert len(predicted) == len(read_back(tmp_path / "new", "/completion/markers")) == FRAMES
    assert inside(transform(rigid(np.eye(3), (1.5, 0, 1.7)), read_points(predicted[-1])), CAR, 0.5).mean() > 0.95


@pytest.mark.parametrize("kind", ["a bare db3", "a bare mcap", "ROS 1", "MCAP with ROS 1 encoding"])
def test_a_truncated_bag_is_refused(tmp_path, kind):
    path = KINDS[kind](tmp_path / "bag")
    content = path.read_bytes()
    for share in (0, 0.0001, 0.01, 0.3, 0.6, 0.9):
        path.write_bytes(content[: int(share * len(content))])
        with pytest.raises(InputError, match="damaged or cut short"):
            bench(path)


def test_the_command_takes_a_range_a_parameter_file_and_a_missing_transform(tmp_path, capsys):
    path = write_ros2(tmp_path / "bag", drive(mount=False))
    (tmp_path / "p.yaml").write_text("completion: {ros__parameters: {input: lidar/points, max_range: 6}}")
    arguments = ["bench", str(path), "--json", f"--out={tmp_path}"]
    assert main(arguments) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["frames"], report["frames_with_pose"], "no transform" in report["notes"][0]) == (FRAMES, 0, True)
    arguments += [
        "--static-transform",
        "base_link",
        "lidar",
        "-0.1",
        "0",
        "1.7",
        "0",
        "0",
        "0",
        "--start=0.15",
        "--end=0.45",
    ]
    assert main([*arguments, f"--params-file={tmp_path}/p.yaml"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["frames"], report["frames_with_pose"], report["objects_completed"]) == (3, 3, 0)
    assert (tmp_path / "bench.png").stat().st_size > 1000


def test_it_never_overwrites(bag, tmp_path):
    before = {path: path.read_bytes() for path in bag.iterdir()}
    for target in (bag, bag / "inside", tmp_path):
        with pytest.raises(InputError, match="new folder"):
            bench(bag, write=target)
    assert {path: path.read_bytes() for path in bag.iterdir()} == before


def test_a_looping_bag_a_gap_in_tf_and_a_bad_frame_cost_only_their_own_frames(tmp_path):
    again = [(topic, time_ns + 3 * SECOND, message) for topic, time_ns, message in DRIVE]
    unplaced, bad = (messages.cloud(messages.header("lidar", 102 * SECOND), np.zeros(9, "f4,f4,f4")) for _ in range(2))
    bad.header = messages.header("lidar", 100 * SECOND)
    extra = [("/lidar/points", 101 * SECOND, bad), ("/lidar/points", 101 * SECOND + 9, unplaced)]
    report = bench(write_ros2(tmp_path / "bag", DRIVE + extra + again))
    assert (report["frames_with_pose"], report["skipped"]) == (2 * FRAMES, {"bad": 1, "no_transform": 1})


def test_it_lists_the_choices_and_names_the_conversion_for_packets(tmp_path):
    two = write_ros2(tmp_path / "two", sorted(DRIVE + drive(topic="/other")[3:], key=lambda each: each[1]))
    with pytest.raises(InputError, match="--topic from /lidar/points, /other"):
        bench(two)
    with pytest.raises(InputError, match="no parameter 'voxl'"):
        bench(two, parameters={"voxl": 1.0})
    TYPES.register(get_types_from_msg("std_msgs/Header header", "velodyne_msgs/msg/VelodyneScan"))
    with pytest.raises(InputError, match="velodyne_transform_node"):
        bench(
            write_ros2(tmp_path / "raw", [("/velodyne_packets", 1, messages.build("velodyne_msgs/msg/VelodyneScan"))])
        )


def png(values):
    Image.fromarray(values.astype(np.uint16)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def image(values, encoding, header=None):
    raw = np.ascontiguousarray(values).view(np.uint8)
    sizes = {"height": len(values), "width": values.shape[1], "step": raw.shape[1]}
    return messages.build("sensor_msgs/msg/Image", header=header or {}, encoding=encoding, data=raw.ravel(), **sizes)


def info(width, height, focal):
    matrix = np.array([focal, 0, width / 2, 0, focal, height / 2, 0, 0, 1.0])
    return messages.build("sensor_msgs/msg/CameraInfo", width=width, height=height, k=matrix)


def test_every_depth_encoding_gives_the_same_points():
    metres = np.array([[2.0, 0], [1, 4]], np.float32)
    inverse = np.divide(8000, metres, where=metres > 0, out=np.full_like(metres, 3)) - 3

    def compressed(form, content):
        return messages.build("sensor_msgs/msg/CompressedImage", format=f"{form}; compressedDepth png", data=content)

    for each in (
        image(np.where(metres > 0, metres, np.float32("nan")), "32FC1"),
        image((1000 * metres).astype(np.uint16), "16UC1"),
        compressed("16UC1", bytes(12) + png(1000 * metres)),
        compressed("32FC1", struct.pack("<iff", 0, 8000, -3) + png(inverse)),
    ):
        assert image_points(each, info(2, 2, 2.0)) == pytest.approx(np.array([(-1, -1, 2), (-0.5, 0, 1), (0, 0, 4)]))
    for wrong, words in ((info(4, 4, 2.0), "use its own"), (info(2, 2, 0.0), "calibrate")):
        with pytest.raises(InputError, match=words):
            image_points(each, wrong)


def sofa_depth():
    points, pose, _ = look([body("sofa", 2.4, 0, 2.2)], depth_camera(200, 120, 90), (0, 0, 0.4), pitch=0.1)
    depth, pixels = np.zeros((120, 200)), np.rint(100 * points[:, :2] / points[:, 2:] + (100, 60)).astype(int)
    depth[pixels[:, 1], pixels[:, 0]] = 1000 * points[:, 2]
    return depth.astype(np.uint16), pose


def test_a_bag_of_depth_images_finds_its_own_camera_info(tmp_path):
    header = messages.header("camera", SECOND)
    found = [
        ("/cam/color/image_raw", 1, image(np.zeros((2, 2), np.uint8), "mono8")),
        ("/cam/color/camera_info", 2, info(2, 2, 1.0)),
        ("/cam/depth/image_rect_raw", 3, image(sofa_depth()[0], "16UC1", header)),
        ("/cam/depth/camera_info", 4, info(200, 120, 100.0)),
    ]
    for path in (write_ros2(tmp_path / "bag", found), write_ros1(tmp_path / "one.bag", found)):
        report = bench(path)
        assert (report["preset"], report["frames_with_floor"], report["objects_completed"]) == ("depth_camera", 1, 1)
    with pytest.raises(InputError, match="no CameraInfo"):
        bench(write_ros2(tmp_path / "bare", found[2:3]))


def test_a_folder_of_depth_images_with_poses_in_a_tilted_world(tmp_path):
    (depth, pose), rows = sofa_depth(), ["file,tx,ty,tz,qx,qy,qz,qw"]
    (tmp_path / "depth").mkdir()
    for k in (9, 10):
        (tmp_path / f"depth/{k}.png").write_bytes(png(depth))
        rows.append(f"depth/{k}.png,{pose_row(rigid(about(0, 1.2)) @ pose)}")
    (tmp_path / "poses.csv").write_text("\n".join(rows))
    with pytest.raises(InputError, match=r"intrinsics\.json"):
        bench(tmp_path)
    (tmp_path / "intrinsics.json").write_text('{"fx": 100, "fy": 100, "cx": 100, "cy": 60}')
    report = bench(tmp_path)
    assert (report["frames_with_pose"], report["objects_completed"], report["stability"]["id_carried_on"]) == (2, 2, 1)


@pytest.mark.parametrize(
    ("name", "frames", "preset"),
    [
        ("bags/perception_tutorial.bag", 1, "depth_camera"),
        ("semantic_kitti", 6, "lidar"),
        ("room_rgbd", 5, "depth_camera"),
    ],
)
def test_real_recordings_replay(data, name, frames, preset):
    report = bench(data / name)
    assert (report["frames"], report["frames_with_floor"], report["preset"]) == (frames, frames, preset)


def test_a_real_lidars_unaligned_message_is_decoded(data):
    points = read_points(
        TYPES.deserialize_cdr((data / "bags/pointcloud2_message.cdr").read_bytes(), "sensor_msgs/msg/PointCloud2")
    )
    assert (len(points), round((~points.any(axis=1)).mean(), 2)) == (64_000, 0.07)


def test_percentiles_drops_and_series():
    latencies, drops, series, values = (
        Latencies(),
        LiveDrops(0.0),
        Series(),
        np.random.default_rng(0).lognormal(2, 1, 9000),
    )
    for k, value in enumerate(values):
        latencies.add(value)
        drops.add(0.1 * k, 0.25)
        series.add(k)
    assert list(latencies.summary().values()) == pytest.approx(np.percentile(values, (50, 95, 99, 100)), rel=0.02)
    assert drops.count == pytest.approx(0.6 * len(values), abs=2)
    assert 1000 <= len(series.rows) <= 2000
    assert len(set(np.diff(series.rows, axis=0).ravel())) == 1


@pytest.mark.parametrize(("later", "verdict"), [([CAR], "confirmed"), ([], "seen_through")])
def test_hindsight_tells_what_a_view_from_behind_finds(lidar, later, verdict):
    hindsight, sensor = Hindsight(lidar.preset), spinning_lidar(64, (-25, 2), span=90)
    for stamp, (bodies, x, yaw) in enumerate((([CAR], 0, 0.0), (later, 19, np.pi))):
        points, pose, _ = look(bodies, sensor, (x, 0, 1.7), yaw)
        hindsight.add(points, lidar.complete(points, pose), 0.1 * stamp)
    shares = hindsight.summary()
    assert shares[verdict] > 0.6 * (shares["confirmed"] + shares["seen_through"]) > 0.1
