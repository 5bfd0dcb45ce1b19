from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pcc_ros import InputError
from pcc_ros.io import records
from pcc_ros.io.cloud2 import read_points
from pcc_ros.io.records import RECORD, at_most

POINTS = np.array([[1, 2, 3], [np.nan, 0, 0], [0, 0, 0], [-4.5, 5, 6], [7, 8, 9], [1, 1, 1]], np.float32)


def cloud(point_step=16, offsets=(0, 4, 8), kind="<f4", height=1, padding=0, names="xyz", **lies):
    width = len(POINTS) // height
    rows = np.full((height, width * point_step + padding), 0xAB, np.uint8)
    for k, point in enumerate(POINTS):
        for offset, value in zip(offsets, point, strict=True):
            raw, first = np.array([value], kind).view(np.uint8), k % width * point_step + offset
            rows[k // width, first : first + len(raw)] = raw
    datatype = {"f4": 7, "f8": 8}[kind[1:]]
    fields = [SimpleNamespace(name=n, offset=o, datatype=datatype) for n, o in zip(names, offsets, strict=True)]
    truth = {"height": height, "width": width, "fields": fields, "is_bigendian": kind[0] == ">", "data": rows.tobytes()}
    return SimpleNamespace(**truth | {"point_step": point_step, "row_step": rows.shape[1]} | lies)


LAYOUTS = {
    "RealSense": {"point_step": 20, "height": 2},
    "Velodyne": {"point_step": 22},
    "Livox and Hesai": {"point_step": 26},
    "Ouster": {"point_step": 48, "height": 3},
    "unaligned and in another order": {"point_step": 19, "offsets": (15, 1, 7)},
    "float64": {"point_step": 24, "offsets": (0, 8, 16), "kind": "<f8"},
    "big-endian": {"kind": ">f4"},
    "capitals": {"names": "XYZ"},
    "padded rows": {"height": 2, "padding": 7},
    "row_step zero": {"height": 2, "row_step": 0},
    "row_step wrong": {"height": 2, "row_step": 96},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_points(layout):
    np.testing.assert_array_equal(read_points(cloud(**LAYOUTS[layout])), POINTS)


def test_an_empty_cloud_has_no_points():
    assert read_points(cloud(width=0, data=b"", fields=[])).shape == (0, 3)


@pytest.mark.parametrize(
    ("lies", "words"),
    [
        ({"data": bytes(90)}, "90 bytes.*need 96"),
        ({"width": 3, "row_step": 48}, "96 bytes.*need 48"),
        ({"width": 0}, "set its size"),
        ({"names": "xyi"}, "no field 'z'"),
        ({"offsets": (0, 2, 8)}, "overlaps"),
        ({"width": 2**31, "height": 2}, "at most"),
        (
            {"fields": [SimpleNamespace(name=n, offset=4 * k, datatype=5) for k, n in enumerate("xyz")]},
            "FLOAT32 metres",
        ),
    ],
)
def test_a_malformed_cloud_is_named(lies, words):
    with pytest.raises(InputError, match=words):
        read_points(cloud(**lies))


SIZES = st.integers(0, 20) | st.integers(0, 2**32 - 1)


@settings(max_examples=400)
@given(st.dictionaries(st.sampled_from(["width", "height", "point_step", "row_step"]), SIZES), SIZES, st.integers(0, 9))
def test_any_header_gives_its_number_of_points_or_a_clear_error(lies, offset, datatype):
    message = cloud()
    vars(message).update(lies)
    message.fields[2].offset, message.fields[2].datatype = offset, datatype
    with suppress(InputError):
        assert read_points(message).shape == (message.width * message.height, 3)


def test_a_capped_cloud_keeps_every_object():
    many = np.zeros(1000, records.RECORD)
    many["id"], many["x"] = np.r_[np.ones(997), 2, 3, 4], np.arange(1000)
    few = records.at_most(many, 50)
    assert (len(few) <= 50, set(few["id"]), few.dtype) == (True, {1, 2, 3, 4}, records.RECORD)
    assert np.diff(few["x"]).max() < 25


@given(st.lists(st.integers(1, 300), min_size=1, max_size=9), st.integers(1, 1000))
def test_a_thinned_cloud_keeps_every_object_and_its_proportions(sizes, count):
    records = np.zeros(sum(sizes), RECORD)
    records["x"], records["id"] = np.arange(len(records)), np.repeat(np.arange(len(sizes)), sizes)
    kept = at_most(records, count)
    assert len(kept) <= max(count, len(sizes))
    assert np.array_equal(kept, records[np.unique(kept["x"]).astype(int)])
    assert np.bincount(kept["id"]).min() >= 1
    share = min(count / len(records), 1)
    assert np.bincount(kept["id"]) == pytest.approx(share * np.array(sizes), abs=len(sizes) + 1)
