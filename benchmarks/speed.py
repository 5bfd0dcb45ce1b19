"""Every speed target, side by side in one run: python benchmarks/speed.py [PART...]

The parts are recordings, drives, network, start and node; by default all. `recordings` runs the independent check
in ../shared, with PCL if PCL_SEGMENT names its build. `node` needs Linux and ROS 2. Use an idle machine.
"""

import gc
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import network
import numpy as np
from rigs import Drive, LiveNode, along_a_street, circling, spiral

from pcc_ros import Completer
from pcc_ros.recordings.frames import read_folder, write_folder
from pcc_ros.sim.world import depth_camera, spinning_lidar
from pcc_ros.warmup import warm_up

SHARED = Path(__file__).resolve().parents[2] / "shared"
PCC = Path(sys.executable).with_name("pcc")
PEER = {"lidar": (0.2, 0.2, 0.5), "depth_camera": (0.03, 0.03, 0.06)}  # voxel, ground and cluster distance
LIDAR_64, CAMERA = spinning_lidar(64, (-24.8, 2)), depth_camera(848, 480)


def milliseconds(job, *arguments):
    start = time.perf_counter()
    job(*arguments)
    return 1000 * (time.perf_counter() - start)


def output_of(*command):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout


def recordings():
    print("A whole frame, beside the peers' segmentation alone. Target: 2 x, and on toward 4 x")
    if not SHARED.is_dir():
        return print(f"  not run: {SHARED} is not here")
    data = SHARED / "data"
    with tempfile.TemporaryDirectory() as scratch:
        write_folder(Path(scratch), list(read_folder(data / "room_rgbd")))
        for name, preset, files in (
            ("semantic_kitti", "lidar", data.glob("semantic_kitti/velodyne/*.bin")),
            ("kitti_object", "lidar", data.glob("kitti_object/velodyne/*.bin")),
            ("kinect", "depth_camera", data.glob("kinect/*.pcd")),
            ("room_rgbd", "depth_camera", Path(scratch).glob("*.npy")),
        ):
            report = json.loads(output_of(sys.executable, SHARED / "checks" / "speed.py", preset, *sorted(files)))
            print(
                f"  {name:16}", *(f"{who} {ms:5.1f} ms " for who, ms in report["ms"].items()), f"{report['speedup']} x"
            )


def open3d_ms(points, voxel, ground, reach):
    import open3d

    def segment(cloud):
        thinned = cloud.voxel_down_sample(voxel)
        thinned.select_by_index(thinned.segment_plane(ground, 3, 100)[1], invert=True).cluster_dbscan(reach, 1)

    return milliseconds(segment, open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points)))


def drives(steps=12):
    print("Moving, with tracking: median ms through Python, through `pcc bench` on one thread, and Open3D's")
    ahead = [(0.2 * k, 0, 0) for k in range(steps)]
    beams = {16: (-15, 15), 32: (-30.7, 10.7), 64: (-24.8, 2), 128: (-22.5, 22.5)}
    sizes = ((424, 240), (848, 480), (1280, 720))
    cases = {f"street, {n} beams": along_a_street(spinning_lidar(n, span), steps) for n, span in beams.items()}
    cases |= {f"room, {w} x {h}": circling(depth_camera(w, h), steps) for w, h in sizes}
    for count, reach in ((1, 12), (20, 30), (200, 50)):
        cases[f"{count} cars, 64 beams"] = Drive(LIDAR_64, spiral("car", count, (10, reach), 2 * np.pi), ahead, 4.0)
    for name, drive in cases.items():
        shots, completer = drive.shots(), Completer(drive.preset, "cpu")
        warm_up(completer)
        ours = np.median([milliseconds(completer.complete, *shot) for shot in shots])
        peer = np.median([open3d_ms(shot.points, *PEER[drive.preset]) for shot in shots[::3]])
        with tempfile.TemporaryDirectory() as scratch:
            write_folder(Path(scratch), shots)
            report = json.loads(
                output_of(PCC, "bench", scratch, "--device=cpu", f"--preset={drive.preset}", "--json", "--out", scratch)
            )
        print(
            f"  {name:20} {len(shots[0].points):7} points {report['objects_completed'] / steps:5.1f} completed  "
            f"Python {ours:5.1f}  CLI {report['latency_ms']['total']['p50']:5.1f}  "
            f"Open3D {peer:6.1f}  {peer / ours:4.1f} x"
        )


def objects():
    print("Through the network. Target: 10 x the paper's model for one object; under 1 ms for 16 on a GPU")
    network.main()


def start():
    print("From the start of a process, once compiled. Targets: 5 s, and 0.3 s for --help")
    with tempfile.TemporaryDirectory() as scratch:
        np.save(cloud := Path(scratch) / "a.npy", along_a_street(LIDAR_64, 1).shots()[0].points)
        script = (
            f"from pcc_ros import *; Completer('lidar').complete(read_cloud({str(cloud)!r})); import os; os._exit(0)"
        )
        for name, command in (
            ("Python, to a frame", (sys.executable, "-c", script)),
            ("pcc complete, with its picture", (PCC, "complete", cloud, "-o", cloud.with_suffix(".pcd"))),
            ("pcc --help", (PCC, "--help")),
        ):
            print(f"  {name:32} {np.median([milliseconds(output_of, *command) for _ in range(3)]) / 1000:.2f} s")


def driver_profile(file):
    """The shipped one, which the manual gives drivers of large clouds, less its network transport."""
    shipped = (Path(__file__).parents[1] / "config" / "fastdds.xml").read_text()
    print(shipped.replace("<transport_id>network</transport_id>\n      </user", "</user"), file=file, flush=True)
    return Path(file.name)


def node(seconds=21):
    from sensor_msgs.msg import PointCloud2

    from pcc_ros.nodes.harness import harness

    print("The live node. Targets: 5 s to a frame; 5 ms over the pipeline at the 95th percentile; no drops; 600 MB")
    for name, drive, rate in (("848 x 480", circling(CAMERA), 30), ("64 beams", along_a_street(LIDAR_64, 100), 10)):
        with tempfile.NamedTemporaryFile("w") as profile, harness(driver_profile(profile)) as ros:
            live, outputs = LiveNode(ros, drive), ros.listen(PointCloud2, "/completion/predicted")
            started = time.monotonic()
            ros.until(outputs.__len__, lambda: live.send(0, time.time()))  # noqa: B023
            first = time.monotonic() - started
            ros.spin(4.0)
            gc.freeze()  # or a collection here would hold frames back, and then send them in a burst
            late = 0.0
            before, used, started, windows = live.diagnostics(), live.cpu_seconds(), time.monotonic(), []
            for k in range(seconds * rate):
                ros.spin(max(started + k / rate - time.monotonic(), 1e-4))
                live.send(k, time.time())
                late = max(late, time.monotonic() - started - k / rate)
                windows += [live.diagnostics()] if k % (3 * rate) == 3 * rate - 1 else []
            busy = live.cpu_seconds()
            ros.spin(3.0)
            lost = seconds * rate - int(live.diagnostics()["frames"]) + int(before["frames"])
            latency, overhead = ([float(each[key]) for each in windows] for key in ("latency_ms", "overhead_p95_ms"))
            print(
                f"  {name} at {rate} Hz: first frame {first:.1f} s, median latency {np.median(latency):.1f} ms, "
                f"over the pipeline {np.median(overhead):.1f} ms (the worst 3 s: {max(overhead):.1f}), "
                f"dropped {lost} of {seconds * rate} (sent up to {1000 * late:.0f} ms late), "
                f"peak {live.status('VmHWM') / 1024:.0f} MB, "
                f"{live.status('Threads')} threads, "
                f"{(busy - used) / seconds:.0%} of a core, and {(live.cpu_seconds() - busy) / 3:.0%} when idle"
            )


PARTS = {"recordings": recordings, "drives": drives, "network": objects, "start": start, "node": node}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= PARTS.keys():
        sys.exit(__doc__)
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
