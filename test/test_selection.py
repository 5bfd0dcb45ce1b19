import numpy as np
import pytest

from pcc_ros.config import PRESETS
from pcc_ros.gan.inference import Code
from pcc_ros.geometry import rigid
from pcc_ros.scene.objects import Cluster
from pcc_ros.selection import _absorb_parts

BOX = (-2, -1, 2, 1, 1.5, 0)


def members_left(*patches):
    """Each patch is its x, its count of points, and its confidence if it is an object, with `BOX` around it."""
    points = np.repeat([(x, 0, 0.5) for x, _, _ in patches], [count for _, count, _ in patches], axis=0)
    members = np.split(np.arange(len(points)), np.cumsum([count for _, count, _ in patches])[:-1])
    clusters = [Cluster(own, None if p[2] else "sparse", p[2]) for own, p in zip(members, patches, strict=True)]
    rows = np.array([k if confidence else -1 for k, (_, _, confidence) in enumerate(patches)])
    matrices = np.array([rigid(np.eye(3), (x, 0, 0)) for x, _, _ in patches])
    codes = Code(np.empty((len(rows), 0)), np.tile(np.float32(BOX), (len(rows), 1)), matrices)
    absorbed = _absorb_parts(clusters, rows, codes, points, PRESETS["lidar"])
    return [0 if each in absorbed else len(each.members) for each in clusters]


@pytest.mark.parametrize(
    ("patches", "left"),
    [
        pytest.param([(10, 50, 0.8), (11.5, 6, 0), (13, 7, 0)], [56, 0, 7], id="only what is inside"),
        pytest.param([(10, 50, 0.8), (11.5, 101, 0)], [50, 101], id="not what is over twice its size"),
        pytest.param([(10, 50, 0.7), (11.5, 50, 0.9)], [0, 100], id="the surer object takes the other"),
        pytest.param([(10, 50, 0.7), (11.5, 6, 0), (13, 50, 0.9)], [50, 0, 56], id="a part has one owner"),
        pytest.param([(10, 50, 0.9), (11.5, 50, 0.7), (13, 6, 0)], [100, 0, 6], id="a part takes nothing"),
        pytest.param([(10, 50, 0), (10.5, 6, 0)], [50, 6], id="a declined cluster takes nothing"),
    ],
)
def test_an_object_takes_the_clusters_in_its_box(patches, left):
    assert members_left(*patches) == left
