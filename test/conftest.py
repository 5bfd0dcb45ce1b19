import os
from pathlib import Path

import pytest
from hypothesis import settings

from pcc_ros import Completer

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def _missing(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        _missing("the recordings in ../shared/data are not here")
    return DATA


@pytest.fixture(scope="session")
def completers():
    return {preset: Completer(preset, "cpu") for preset in ("lidar", "depth_camera")}


@pytest.fixture
def lidar(completers):
    completers["lidar"].reset()
    return completers["lidar"]


@pytest.fixture
def camera(completers):
    completers["depth_camera"].reset()
    return completers["depth_camera"]


@pytest.fixture
def ros():
    """A harness on loopback, in a ROS domain of its own."""
    try:
        from pcc_ros.nodes.harness import harness
    except ModuleNotFoundError as error:
        _missing(f"ROS 2 is not here: {error}")
    with harness() as running:
        yield running


@pytest.fixture(scope="session")
def modelnet(tmp_path_factory):
    """Made-up meshes in ModelNet's layout."""
    from meshes import write_modelnet

    return write_modelnet(tmp_path_factory.mktemp("modelnet"))
