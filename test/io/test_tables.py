import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pcc_ros import InputError, read_cloud
from pcc_ros.io.tables import read_table

SAME = {
    "spaces": "1.5 -2 3\n4 5 -6.25",
    "commas and spaces": "1.5, -2, 3\n4, 5, -6.25\n",
    "more columns": "1.5 -2 3 255 0 0\n4 5 -6.25 0 0 0\n",
    "a header in another order": "Id,Z,normal_x,X,Y\n7,3,9,1.5,-2\n8,-6.25,9,4,5\n",
    "semicolons and decimal commas": "\ufeffx;y;z\r\n1,5;-2;3\r\n4;5;-6,25\r\n",
    "spaces and decimal commas": "1,5 -2,0 3,0\n4,0 5,0 -6,25\n",
    "quoted decimal commas": '"x","y","z"\n"1,5","-2","3"\n"4","5","-6,25"\n',
    "tabs": "x\ty\tz\n1.5\t-2\t3\n4\t5\t-6.25\n",
    "a title and empty rows": "Scan 12 of 3 May 2024,,\n,,\nx,y,z\n1.5,-2,3\n,,\n4,5,-6.25\n\n",
    "a count": "2\n1.5 -2 3\n4 5 -6.25\n",
    "CloudCompare": "//X Y Z Intensity\n1.5 -2 3 1\n4 5 -6.25 1\n",
    "millimetres": "X (mm),Y (mm),Z (mm)\n1500,-2000,3000\n4000,5000,-6250\n",
    "units after spaces": "x [cm] y [cm] z [cm]\n150 -200 300\n400 500 -625\n",
    "a row of units": "x;y;z\n[cm];[cm];[cm]\n150;-200;300\n400;500;-625\n",
    "prefixed names": "pos_x_m,pos_y_m,pos_z_m\n1.5,-2,3\n4,5,-6.25\n",
    "missing returns and comments": "x,y,z\n1.5,-2,3\n# next ring\nNaN,nan,nan\n1,,\n4,5,-6.25E+00\n",
}


@pytest.mark.parametrize("habit", SAME)
def test_every_way_of_saving_gives_the_same_points(tmp_path, habit):
    (tmp_path / "a.csv").write_bytes(SAME[habit].encode())
    assert read_cloud(tmp_path / "a.csv") == pytest.approx(np.array([[1.5, -2, 3], [4, 5, -6.25]]))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"1 0.5 2 3\n2 0.1 2 3\n3 0.7 2 3\n", "counts the rows"),
        (b"x;y;z\n1.234,5;2;3\n", "line 2"),
        (b"x;y;z\n1,234;2.5;3\n", "thousands"),
        (b"x,y,z\n1,5,2,0,3,1\n", "line 2"),
        (b"1 2 3 4\n1 2 3\n", "line 2"),
        (b"x,y,z\n1,2,3\nTotal,2,3\n", "line 3"),
        (b"lat,lon,alt\n1,2,3\n", "does not name x, y and z"),
        (b"x (yd),y (yd),z (yd)\n1,2,3\n", "'yd'"),
        ("x,y,z\n1,2,3\n".encode("utf-16"), "UTF-16"),
        (b"", "three numbers"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(tmp_path, content, words):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(InputError, match=words):
        read_cloud(tmp_path / "a.csv")


@given(st.integers(0, 999), st.sampled_from([" ", ",", ";", "\t", ", "]), st.permutations("xyzi"), st.booleans())
def test_any_separator_and_order_reads_back(seed, separator, order, comma):
    values = dict(zip("xyzi", np.random.default_rng(seed).normal(0, 9, (4, 5)).round(3), strict=True))
    mark = "," if comma and "," not in separator else "."
    rows = [order, *([str(values[name][k]).replace(".", mark) for name in order] for k in range(5))]
    assert np.array_equal(read_table("\n".join(map(separator.join, rows)).encode()).T, [values[axis] for axis in "xyz"])
