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
