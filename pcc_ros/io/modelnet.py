"""ModelNet: as Princeton's zip, unpacked, or as one `<class>.tar.xz` for each class."""

import tarfile
import zipfile
from collections.abc import Iterator
from lzma import LZMAError
from pathlib import Path
from typing import Any

from pcc_ros.arrays import Array
from pcc_ros.errors import InputError
from pcc_ros.io.meshes import parse_mesh

_ARCHIVE = ".tar.xz"
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, LZMAError, EOFError)


def _sources(data: Path) -> dict[str, Any]:
    """Each class's archive or folder. They lie in `data`, or in its one inner folder."""
    root: Any = zipfile.Path(data) if zipfile.is_zipfile(data) else data
    if root is data and not data.is_dir():
        return {}
    for folder in (root, *(each for each in root.iterdir() if each.name.lower().startswith("modelnet"))):
        entries = list(folder.iterdir()) if folder.is_dir() else []
        found = {each.name: each for each in entries if any((each / split).exists() for split in ("train", "test"))}
        found |= {each.name.removesuffix(_ARCHIVE): each for each in entries if each.name.endswith(_ARCHIVE)}
        if found:
            return found
    return {}


def modelnet_classes(data: Path) -> list[str]:
    """The names of the classes that `data` holds."""
    if not (sources := _sources(data)):
        raise InputError(
            f"{data} holds no ModelNet meshes; give ModelNet40.zip, or a folder with <class>/train/*.off or "
            f"<class>{_ARCHIVE}"
        )
    return sorted(sources)


def _is_mesh(name: str) -> bool:
    return name.endswith(".off") and not Path(name).name.startswith(".")  # macOS leaves ._ files beside them


def read_meshes(data: Path, name: str, split: str) -> Iterator[Array]:
    """The (T, 3, 3) triangles of one class's `train` or `test` meshes, in the order of their names."""
    if (source := _sources(data).get(name)) is None:
        return
    try:
        if source.name.endswith(_ARCHIVE):
            with tarfile.open(source) as tar:
                wanted = (member for member in tar if f"/{split}/" in member.name and _is_mesh(member.name))
                files = {member.name: stream.read() for member in wanted if (stream := tar.extractfile(member))}
            yield from (parse_mesh(files[path], f"{source}/{path}") for path in sorted(files))
        elif (source / split).exists():
            paths = sorted((path for path in (source / split).iterdir() if _is_mesh(path.name)), key=str)
            yield from (parse_mesh(path.read_bytes(), str(path)) for path in paths)
    except _DAMAGE as error:
        raise InputError(f"{source} is damaged ({error}); download it again") from error
