"""The files of a study, in a folder or a zip archive."""

import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...errors import InputError
from .source import HeaderQuotingError

MOST_FILES = 100_000
MOST_UNPACKED_BYTES = 8 * 2**30
_COMPRESSIONS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)


def files_under(folder: Path) -> list[Path]:
    """At any depth, but for the hidden ones. A linked folder is followed once."""

    def refuse(error: OSError) -> None:
        message = f"Cannot read {{}}: {error.strerror}."
        raise HeaderQuotingError(message.format(error.filename), message.format(f"all of {folder}")) from error

    paths, seen = list[Path](), set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        seen.add(os.path.realpath(parent))
        folders[:] = sorted(
            name for name in folders if not _is_hidden(name) and os.path.realpath(Path(parent, name)) not in seen
        )
        paths += filter(Path.is_file, (Path(parent, name) for name in sorted(names) if not _is_hidden(name)))
        if len(paths) > MOST_FILES:
            raise InputError(f"{folder} holds more than {MOST_FILES:,} files. Give the folder of one study.")
    return paths


@contextmanager
def unpacked(archive: Path) -> Iterator[Path]:
    """A temporary folder with the archive's name and its files."""
    with zipfile.ZipFile(archive) as packed, tempfile.TemporaryDirectory(prefix="ibseg-") as scratch:
        members = [each for each in packed.infolist() if not each.is_dir()]
        size = sum(each.file_size for each in members)  # zipfile reads no more than a member declares.
        if len(members) > MOST_FILES or size > MOST_UNPACKED_BYTES:
            raise InputError(
                f"{archive} unpacks to {len(members):,} files and {size / 2**30:.1f} GiB; the limits are "
                f"{MOST_FILES:,} and {MOST_UNPACKED_BYTES / 2**30:.0f} GiB. Unpack it, and give the folder."
            )
        if any(each.flag_bits & 1 or each.compress_type not in _COMPRESSIONS for each in members):
            raise InputError(f"{archive} has a password or an unusual compression. Unpack it, and give the folder.")
        if size > shutil.disk_usage(scratch).free:
            raise InputError(f"The temporary folder has no room for {archive}. Unpack it, and give the folder.")
        folder = Path(scratch, archive.name)
        folder.mkdir()
        # Folders are numbered, so that no name leads elsewhere, grows too long or replaces its twin.
        numbers: dict[tuple[str, int], int] = {}
        counts: dict[str, int] = {}
        for member in members:
            *parents, name = member.filename.replace("\\", "/").split("/")
            if not name or any(_is_hidden(part) and part not in (".", "..") for part in parents) or _is_hidden(name):
                continue
            twins = counts[member.filename.lower()] = counts.get(member.filename.lower(), 0) + 1
            number = numbers.setdefault(("/".join(parents), twins), len(numbers))
            member.filename = f"{number}/{name}"
            packed.extract(member, folder)
        try:
            yield folder
        except InputError as error:
            messages = (str(error), getattr(error, "without_quotes", str(error)))
            raise HeaderQuotingError(*(each.replace(str(folder), str(archive)) for each in messages)) from error


@contextmanager
def names_kept_private(folder: Path, paths: list[Path]) -> Iterator[None]:
    """The files and folders of a study are often named after the patient, so a saved error must not quote them."""
    try:
        yield
    except InputError as error:
        saved = getattr(error, "without_quotes", str(error))
        for path in sorted(map(str, paths), key=len, reverse=True):
            saved = saved.replace(path, f"one of the files in {folder}")
        raise HeaderQuotingError(str(error), saved) from error


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "System Volume Information", "$RECYCLE.BIN", "lost+found")
