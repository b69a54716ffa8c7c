"""Paths that SimpleITK can open. On Windows it knows only short ones in ASCII, so for any other it gets a copy.

That is done on every system, so that the tests cover it.
"""

import os
import re
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

_LONGEST = 240
_PREFIX = "ibseg-"
_IN_SCRATCH = threading.RLock()
_DATA_FILE = re.compile(rb"^(ElementDataFile *= *|data ?file: *)(.*?)\r?$", re.MULTILINE)


def ending_of(path: Path) -> str:
    """The part of a name that tells the format, in lower case."""
    found = re.search(r"(\.seg)?\.[a-z0-9]+(\.gz)?$", path.name.lower())
    return found[0] if found else ""


@contextmanager
def readable(path: Path) -> Iterator[str]:
    """A name under which SimpleITK finds this file, and the files of voxels that belong to it."""
    path, ending = path.absolute(), ending_of(path)
    header = path.read_bytes() if ending in (".mhd", ".nhdr") else b""
    if _is_plain(path) and header.isascii():
        yield str(path)
        return
    with tempfile.TemporaryDirectory(prefix=_PREFIX) as folder, _named(copy := Path(folder, f"file{ending}")) as name:
        if _DATA_FILE.search(header):
            copy.write_bytes(_with_copied_data(header, path.parent, copy.parent))
        else:
            shutil.copyfile(path, copy)
        if ending.startswith((".hdr", ".img")):
            for twin in path.parent.iterdir():
                if twin.name[: -len(ending_of(twin))] == path.name[: -len(ending)]:
                    shutil.copyfile(twin, copy.with_name(f"file{ending_of(twin)}"))
        yield name


@contextmanager
def writable(path: Path) -> Iterator[str]:
    """A name for SimpleITK to write to. The file is at `path` afterwards."""
    path = path.absolute()
    if _is_plain(path):
        yield str(path)
        return
    with scratch_file(ending_of(path)) as (copy, name):
        yield name
        shutil.copyfile(copy, path)


@contextmanager
def scratch_file(ending: str) -> Iterator[tuple[Path, str]]:
    """A temporary file, and SimpleITK's name for it. Meanwhile other paths must be absolute."""
    descriptor, path = tempfile.mkstemp(ending, _PREFIX)
    os.close(descriptor)
    try:
        with _named(Path(path)) as name:
            yield Path(path), name
    finally:
        os.unlink(path)


@contextmanager
def _named(scratch: Path) -> Iterator[str]:
    if _is_plain(scratch):
        yield str(scratch)
    else:  # The temporary folder lies under the user's name, which may have any letters too.
        with _IN_SCRATCH, chdir(scratch.parent):
            yield scratch.name


def _is_plain(path: Path) -> bool:
    return str(path).isascii() and len(str(path)) <= _LONGEST


def _with_copied_data(header: bytes, folder: Path, scratch: Path) -> bytes:
    """Copy the files that a MetaImage or NRRD header names, and return a header that names the copies."""
    found = _DATA_FILE.search(header)
    assert found
    key, value = found.groups()
    before, after = header[: found.start()], header[found.end() :]

    def copied(name: bytes, index: int) -> bytes:
        original = folder / os.fsdecode(name.strip())
        return os.fsencode(shutil.copyfile(original, scratch / f"{index}{ending_of(original)}").name)

    if value == b"LOCAL":
        return header
    if pattern := re.fullmatch(rb"(.*%\d*d\S*) +(-?\d+) +(-?\d+) +(-?\d+)( +\d)? *", value):
        first, last, step = map(int, pattern.group(2, 3, 4))
        names = [pattern[1] % number for number in range(first, last + (1 if step > 0 else -1), step)]
        before, value = before + after.lstrip(), b"LIST" + (pattern[5] or b"")
    elif value.startswith(b"LIST"):
        names = [line for line in after.splitlines() if line.strip()]
    else:
        return before + key + copied(value, 0) + after
    return b"\n".join([before + key + value, *map(copied, names, range(len(names))), b""])
