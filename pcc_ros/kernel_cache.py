"""Where compiled kernels are kept: never in the install, which may be read-only."""

import logging
import os
import tempfile
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path


def _source_stamp() -> str:
    """numba notices only changes to a kernel's own file, and would keep old code of those that it calls."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    compiled = [
        text for text in sources if any(mark in text for mark in (b"\n@kernel", b"\n@inlined", b"class Preset("))
    ]
    return f"{zlib.crc32(b''.join(compiled)):08x}"


@cache
def cache_folder() -> Path | None:
    """The first that works of `NUMBA_CACHE_DIR`, the user's cache, and a private one among the temporary files."""
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    temporary = os.environ.get("TMPDIR") or "/tmp"
    for root in filter(None, (os.environ.get("NUMBA_CACHE_DIR"), user_cache, temporary)):
        with suppress(OSError):
            ours = Path(root, f"pcc_ros-{os.getuid()}")
            ours.mkdir(0o700, parents=True, exist_ok=True)
            if ours.lstat().st_uid == os.getuid() and not ours.lstat().st_mode & 0o022:  # what is in it gets run
                (folder := ours / _source_stamp()).mkdir(exist_ok=True)
                tempfile.TemporaryFile(dir=folder).close()
                return folder
    logging.getLogger(__name__).warning("no folder is writable, so kernels compile at every start; set NUMBA_CACHE_DIR")
    return None
