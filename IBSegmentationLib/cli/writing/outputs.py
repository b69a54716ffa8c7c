"""Puts output files in place: all of them or none, and never over an input."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from ...errors import InputError
from ..itk_paths import ending_of

Writer = Callable[[Path], object]
STAGING_PREFIX = ".ibseg-"


def check_outputs(
    outputs: Sequence[Path], inputs: Sequence[Path], *, overwrite: bool, staging: Path | None = None
) -> None:
    """Raise now what would otherwise go wrong only after the work is done."""
    check_spared(outputs, inputs)
    for index, path in enumerate(outputs):
        with _explained(path):
            if any(_same_file(path, other) for other in outputs[:index]):
                raise InputError(f"{path} is named for two outputs. Give each its own name.")
            if not path.parent.is_dir():
                raise InputError(f"The folder {path.parent} does not exist. Create it, or write somewhere else.")
            _check_free(path, overwrite)
            _staging_folder(path, staging).rmdir()


def check_spared(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    for path in outputs:
        with _explained(path):
            if any(_same_file(path, other) for other in inputs):
                raise InputError(f"{path} is also an input. Choose another name for the output.")


def write_all(writers: Mapping[Path, Writer], *, overwrite: bool, staging: Path | None = None) -> None:
    """Call each writer with a temporary path of the same ending, and move the files into place once all are complete.

    The temporary files lie beside their targets, or in `staging`, a folder on the same file system.
    """
    folders: dict[Path, Path] = {}
    moving: list[Path] = []
    try:
        for path, write in writers.items():
            with _explained(path):
                folders[path] = _staging_folder(path, staging)
                staged = _staged(folders[path], path)
                write(staged)
                with staged.open("rb+") as file:
                    os.fsync(file.fileno())
        for path, folder in folders.items():
            with _explained(path):
                _check_free(path, overwrite)
                moving.append(path)
                _move_in(_staged(folder, path), _target(path))
    except BaseException:
        # Should this fail too, the folders stay, and with them the earlier files.
        for path in moving:
            _move_back(_staged(folders[path], path), _target(path))
        _remove(folders)
        raise
    _remove(folders)


def _staged(folder: Path, path: Path) -> Path:
    """A short name, since Windows limits the length of a path."""
    return folder / f"new{ending_of(path)}"


def _move_in(staged: Path, target: Path) -> None:
    if target.exists():
        shutil.copymode(target, staged)
        # A copy, so that the name holds a whole file wherever the process is killed.
        shutil.copy2(target, staged.with_name("earlier"))
    os.replace(staged, target)


def _move_back(staged: Path, target: Path) -> None:
    if staged.exists():
        return
    if staged.with_name("earlier").exists():
        os.replace(staged.with_name("earlier"), target)
    else:
        target.unlink()


def _remove(folders: Mapping[Path, Path]) -> None:
    for folder in folders.values():
        shutil.rmtree(folder, ignore_errors=True)


def _check_free(path: Path, overwrite: bool) -> None:
    if not path.exists():
        return
    if not path.is_file():
        raise InputError(f"{path} is a folder or a device. Name a file to write.")
    if not overwrite:
        raise InputError(f"{path} exists already. Choose another name, or add --overwrite to replace it.")
    if not os.access(path, os.W_OK):
        raise InputError(f"{path} is write-protected. Choose another name.")


def _target(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _staging_folder(path: Path, staging: Path | None) -> Path:
    # Beside the target, since a rename is atomic only within one file system.
    return Path(tempfile.mkdtemp(prefix=STAGING_PREFIX, dir=staging or _target(path).parent))


def _same_file(a: Path, b: Path) -> bool:
    return _target(a) == _target(b) or (a.exists() and b.exists() and a.samefile(b))


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
