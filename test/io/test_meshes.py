import shutil

import numpy as np
import pytest
import trimesh

from pcc_ros import InputError
from pcc_ros.io.meshes import own_meshes
from pcc_ros.io.modelnet import modelnet_classes, read_meshes

TETRAHEDRON = "4 4 0\n0 0 0\n1 0 0\n0 2 0\n0 0 3\n3 0 1 2\n3 0 1 3\n3 0 2 3\n3 1 2 3\n"


def sizes(folder):
    return [np.ptp(mesh, axis=(0, 1)).round(6).tolist() for mesh in own_meshes(folder)]


@pytest.fixture
def cart(tmp_path):
    trimesh.creation.box((200, 400, 100)).export(tmp_path / "Cart.STL", "stl")
    return tmp_path


def test_modelnet40_is_read_as_princeton_distributes_it(tmp_path):
    folder = tmp_path / "download" / "ModelNet40" / "flower_pot" / "train"
    folder.mkdir(parents=True)
    for name, header in (("a", "OFF\n"), ("b", "OFF"), ("c", "OFF\r\n")):  # b has its counts glued to the keyword
        (folder / f"{name}.off").write_text(header + TETRAHEDRON)
    (folder / "._a.off").write_bytes(b"\0\5\26\7")
    (folder.parents[1] / ".DS_Store").write_bytes(b"\0")
    archive = shutil.make_archive(tmp_path / "ModelNet40", "zip", tmp_path / "download")
    for data in (folder.parents[1], folder.parents[2], tmp_path / archive):
        assert modelnet_classes(data) == ["flower_pot"]
        assert [np.ptp(mesh, axis=(0, 1)).tolist() for mesh in read_meshes(data, "flower_pot", "train")] == [
            [1, 2, 3]
        ] * 3
        assert list(read_meshes(data, "flower_pot", "test")) == []


def test_archives_are_read_by_split_and_a_damaged_one_is_named(data, tmp_path):
    assert sum(1 for _ in read_meshes(data / "modelnet", "bathtub", "test")) == 49
    (tmp_path / "bed.tar.xz").write_bytes((data / "modelnet" / "bathtub.tar.xz").read_bytes()[:90_000])
    with pytest.raises(InputError, match=r"bed\.tar\.xz is damaged"):
        list(read_meshes(tmp_path, "bed", "train"))


def test_every_format_is_read_and_meshes_without_a_size_are_in_metres(tmp_path):
    for suffix in ("off", "ply", "obj", "stl"):
        trimesh.creation.box((0.5, 1, 2)).export(tmp_path / f"shelf.{suffix}")
    assert sizes(tmp_path) == [[0.5, 1, 2]] * 4


@pytest.mark.parametrize(
    ("table", "wanted"),
    [
        ("file,height\ncart.stl,0.5\n", [1, 2, 0.5]),
        ("\ufeffOur carts\r\n\r\nFile name;Height (m);Notes\r\n;;\r\nCART;0,5;red\r\n", [1, 2, 0.5]),
        ('"Length [mm]"\t"FILE"\n2000\tCart.STL\n', [1, 2, 0.5]),
        ('file, height_cm, width, length\ncart, "50,0", 0.7, \n', [0.7, 1.7, 0.5]),
        ("file,height\ncart\xa0,5.0E-01\n", [1, 2, 0.5]),
        ("file,length,width,height\ncart,3,0.6,1\n", [0.6, 3, 1]),
        ("file,height,up\ncart,2,Y\n", [1, 0.5, 2]),
    ],
)
def test_sizes_as_people_save_them(cart, table, wanted):
    (cart / "Sizes.csv").write_text(table)
    assert sizes(cart) == [wanted]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (None, r"would measure \[200.0, 400.0, 100.0\] m.*sizes.csv"),
        ("cart,0.5\n", "no headings"),
        ("file,height\ncart,0,5\n", "more values than headings"),
        ("file,height\n,cm\ncart,50\n", "without a file"),
        ("file,height\ncart,tall\n", "'tall'"),
        ("file,height\ncart,0\n", "above 0"),
        ("file,height (cubits)\ncart,1\n", "cubits"),
        ("file,height\ncart,500\n", "would measure"),
        ("file;height (mm)\ncart;1,200\n", "may separate thousands"),
        ("file,height\ncart,1\ncart.stl,2\n", "twice"),
        ("file,height\ncart,1\ntrolley,1\n", "'trolley', which is no mesh"),
        ("file,height,up\ncart,1,x\n", "up axis 'x'"),
    ],
)
def test_unclear_sizes_are_refused_with_the_cause(cart, table, words):
    if table:
        (cart / "sizes.csv").write_text(table)
    with pytest.raises(InputError, match=words):
        own_meshes(cart)


@pytest.mark.parametrize("name", ["a.off", "a.ply", "a.obj", "a.stl"])
@pytest.mark.parametrize("content", [b"", b"OFF\n3 1 0\n0 0 0\n", bytes(range(256))])
def test_a_damaged_mesh_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name} is not a valid mesh"):
        own_meshes(tmp_path)
