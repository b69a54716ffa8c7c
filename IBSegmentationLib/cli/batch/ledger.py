"""Remembers which files a batch wrote, and from what, so that it can resume and never replaces anyone else's."""

import hashlib
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from ...errors import InputError
from ..writing.outputs import STAGING_PREFIX, Writer, write_all

_RECORDS = ".ibseg"
# Windows limits the length of a path, and the markers add to it.
_LONGEST_FOLDER = 32


@contextmanager
def reserved(results: Path) -> Iterator[None]:
    """Keep other batches out of a results folder. The system lifts the lock when its process ends, however it ends."""
    (results / _RECORDS).mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        try:
            held.enter_context(FileLock(results / _RECORDS / ".lock", timeout=0))
        except Timeout:
            raise InputError(f"Another batch is writing to {results}. Wait for it, or choose another folder.") from None
        yield


class Ledger:
    """A folder with an empty marker for each file written, named after its contents and the request that made it.

    A marker is made before its file is moved into place, and making one is a single step. So wherever a run is
    killed, every file that it left is known, and no record can be half written.
    """

    def __init__(self, results: Path, stem: str) -> None:
        self.folder = named = results / _RECORDS / stem
        if len(stem) > _LONGEST_FOLDER:
            self.folder = named.with_name(f".{hashlib.sha256(stem.encode()).hexdigest()[:24]}")
            if named.is_dir() and not self.folder.exists():  # Version 0.1.0 used the name whatever its length.
                named.rename(self.folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        for left_by_a_kill in self.folder.glob(f"{STAGING_PREFIX}*"):
            shutil.rmtree(left_by_a_kill, ignore_errors=True)

    def requests_behind(self, path: Path) -> set[str]:
        """The requests that gave exactly this file. None did if it is missing, edited or someone else's."""
        if not path.is_file():
            return set()
        return {marker.name.partition("-")[2] for marker in self.folder.glob(f"{_digest(path)}-*")}

    def origins_of(self, request: str) -> set[str]:
        """The digests by which the request's image is known. The first release recorded none."""
        return {marker.name.rpartition("-")[2] for marker in self.folder.glob(f"origin-{request}-*")}

    def add_origins(self, request: str, origins: Iterable[str]) -> None:
        for origin in origins:
            (self.folder / f"origin-{request}-{origin}").touch()

    def is_foreign(self, path: Path) -> bool:
        return path.exists() and not self.requests_behind(path)

    def check_replaceable(self, paths: Sequence[Path]) -> None:
        for path in filter(self.is_foreign, paths):
            raise InputError(
                f"{path} was edited, or made by something else. Move it away, or add --overwrite to replace it."
            )

    def write(self, writers: Mapping[Path, Writer], request: str, overwrite: bool) -> None:
        def write_and_mark(write: Writer, staged: Path) -> None:
            write(staged)
            (self.folder / f"{_digest(staged)}-{request}").touch()

        if not overwrite:
            self.check_replaceable(list(writers))
        marking = {path: partial(write_and_mark, write) for path, write in writers.items()}
        write_all(marking, overwrite=True, staging=self.folder)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]
