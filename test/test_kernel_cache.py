import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import pcc_ros

SCRIPT = """
import numpy as np
from pcc_ros.arrays import take_rows
assert take_rows(np.eye(3), np.array([2])).tolist() == [[0, 0, 1]]
print(sum(take_rows.stats.cache_hits.values()))
"""


@pytest.fixture
def hits(tmp_path):
    """Runs a kernel from an install in which nothing can be written, for a user without a home."""
    shutil.copytree(
        Path(pcc_ros.__file__).parent,
        tmp_path / "pcc_ros",
        ignore=shutil.ignore_patterns("__pycache__", "*.safetensors"),
    )
    for blocked in ("pcc_ros/__pycache__", "home"):  # a file in a folder's place stops root too
        (tmp_path / blocked).touch()

    def run():
        environment = {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path / "tmp")}
        environment |= {name: value for name, value in os.environ.items() if name in ("PATH", "LD_LIBRARY_PATH")}
        return int(subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=tmp_path, env=environment))

    return run


def test_kernels_are_cached_for_a_read_only_install_until_any_of_them_changes(hits, tmp_path):
    assert (hits(), hits()) == (0, 1)
    with (tmp_path / "pcc_ros" / "geometry.py").open("a") as other_file:
        other_file.write("\n")
    assert hits() == 0


def test_a_folder_that_others_can_write_is_not_used_and_kernels_still_run(hits, tmp_path):
    (shared := tmp_path / "tmp" / f"pcc_ros-{os.getuid()}").mkdir(parents=True)
    shared.chmod(0o777)
    assert hits() == 0
    assert list(shared.iterdir()) == []


VIEWS = """
import zlib
import numpy as np
from pcc_ros.config import PRESETS
from pcc_ros.gan.views import describe
from pcc_ros.scene.visibility import range_image
points = np.random.default_rng(0).normal((9, 4, -1), 0.5, (20_000, 3))
image, spans = range_image(np.float32(points.T.copy()), np.eye(3), np.eye(3)), np.arange(400).reshape(-1, 2) * 50
views = describe(points, np.float32(points[:, 2] + 2), np.arange(len(points)), spans, image, PRESETS["lidar"])
print(sum(describe.stats.cache_hits.values()), *map(zlib.crc32, views))
"""


def test_kernels_round_alike_when_just_compiled_and_from_the_cache(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    fresh, cached = (subprocess.check_output([sys.executable, "-c", VIEWS], env=environment).split() for _ in range(2))
    assert (fresh[0], cached[0], fresh[1:]) == (b"0", b"1", cached[1:])
