"""The DICOM files under a folder, as series, and the choice of one."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pydicom
from pydicom.uid import UID

from ....errors import InputError
from ..formats import is_dicom
from ..source import HeaderQuotingError, Source

# Longer values, which the pixels are, stay on the disk until they are used.
_DEFERRED_BYTES = 2**14
_PIXELS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
_OUTLINES = {"SegmentSequence": "a DICOM segmentation (SEG)", "StructureSetROISequence": "an RT structure set"}
_MUST_HAVE_CONTENTS = re.compile("Image Storage|^(Label Map )?Segmentation Storage|RT Structure Set Storage")
# What changes between the names of a series' files: numbers, UIDs and hexadecimal hashes.
_COUNTER = re.compile(r"[0-9a-f.]*[0-9][0-9a-f]*", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class DicomFile:
    path: Path
    header: pydicom.Dataset

    @cached_property
    def frame_count(self) -> int:
        return int(self.header.get("NumberOfFrames") or 1)

    @property
    def is_image(self) -> bool:
        return any(keyword in self.header for keyword in _PIXELS) and not self.outlines_kind

    @cached_property
    def outlines_kind(self) -> str:
        """What it is, in words, if it holds segments that can be read."""
        kind = next((kind for keyword, kind in _OUTLINES.items() if keyword in self.header), "")
        return "" if "SegmentSequence" in self.header and "PixelData" not in self.header else kind

    @property
    def storage_class(self) -> str:
        return UID(self.header.file_meta.get("MediaStorageSOPClassUID") or self.header.get("SOPClassUID") or "").name

    @cached_property
    def _groups(self) -> tuple[Sequence[Any], Sequence[Any]]:
        own, shared = (self.header.get(f"{kind}FunctionalGroupsSequence") or [] for kind in ("PerFrame", "Shared"))
        return own, shared

    def value(self, frame: int, group: str, keyword: str) -> Any:
        """An attribute from the frame's own functional group, from the shared one, or from the top level."""
        own, shared = self._groups
        for groups in (*([own[frame]] if frame < len(own) else []), *shared):
            if groups.get(group) and keyword in groups[group][0]:
                return groups[group][0].get(keyword)
        return self.header.get(keyword)


def chosen_series(source: Source, paths: Sequence[Path], wants_labels: bool) -> list[DicomFile]:
    """Of these files those of one series of images, or one file of segments; none if there is no DICOM among them.

    A study holds both. So unless the source names a series, the kind that is wanted goes first.
    """
    files, unreadable = _opened(paths)
    by_uid = defaultdict(list)
    for file in files:
        if file.is_image:
            by_uid[str(file.header.get("SeriesInstanceUID"))].append(file)
        elif file.outlines_kind:
            by_uid[str(file.header.get("SOPInstanceUID") or file.path)] = [file]
    if not by_uid:
        _check_none_is_lost(unreadable, [])
        if files and len(files) == len(paths):
            kinds = ", ".join(sorted({file.storage_class.removesuffix(" Storage") for file in files}))
            raise InputError(
                f"{source.path} holds no DICOM image, only: {kinds}. Give the folder that has the slices or, as a "
                "mask, a SEG with voxels or an RT structure set."
            )
        return []
    matches = [own for uid, own in by_uid.items() if source.series is None or _is_named(uid, own[0], source.series)]
    matches = [own for own in matches if bool(own[0].outlines_kind) == wants_labels] or matches
    if len(matches) != 1:
        raise _choice_needed(source, by_uid, len(matches))
    _check_none_is_lost(unreadable, [file for file in matches[0] if file.is_image])
    _check_all_are_there(source, files, matches[0])
    return matches[0]


def damaged(path: Path) -> InputError:
    return InputError(f"{path} is incomplete or damaged. Copy or export it again.")


def _opened(paths: Sequence[Path]) -> tuple[list[DicomFile], dict[Path, bool]]:
    """The sound DICOM files, and of each other file whether it is DICOM."""
    files, unreadable = [], {}
    for path in paths:
        if not is_dicom(path):
            unreadable[path] = False
            continue
        try:
            file = DicomFile(path, pydicom.dcmread(str(path), defer_size=_DEFERRED_BYTES, force=True))
            has_contents = file.is_image or file.outlines_kind
            if has_contents or (file.storage_class and not _MUST_HAVE_CONTENTS.search(file.storage_class)):
                files.append(file)
                continue
        except (MemoryError, PermissionError):
            raise
        except Exception:  # pydicom has no common error for a damaged file.
            pass
        unreadable[path] = True
    return files, unreadable


def _check_none_is_lost(unreadable: dict[Path, bool], images: Sequence[DicomFile]) -> None:
    """A file beside the slices may have been one, if it is DICOM or named as they are. The first or the last would
    leave no gap."""
    if not unreadable:
        return
    names = {(file.path.parent, _COUNTER.sub("0", file.path.name)) for file in images}
    folders = {folder for folder, _ in names}
    for path, was_dicom in unreadable.items():
        if (was_dicom and (path.parent in folders or not images)) or (
            (path.parent, _COUNTER.sub("0", path.name)) in names
        ):
            raise damaged(path)


def _check_all_are_there(source: Source, files: Sequence[DicomFile], chosen: Sequence[DicomFile]) -> None:
    """A DICOMDIR says how many images a series has."""
    for file in files:
        records = {record.seq_item_tell: record for record in file.header.get("DirectoryRecordSequence") or ()}
        for series in records.values():
            if series.get("SeriesInstanceUID", "") != chosen[0].header.get("SeriesInstanceUID"):
                continue
            listed, offset, rest = 0, series.get("OffsetOfReferencedLowerLevelDirectoryEntity"), dict(records)
            while record := rest.pop(offset, None):
                listed += record.get("DirectoryRecordType") == "IMAGE"
                offset = record.get("OffsetOfTheNextDirectoryRecord")
            if chosen[0].is_image and len(chosen) < listed:
                raise InputError(
                    f"{source.path} has only {len(chosen)} of the {listed} files that its DICOMDIR lists for the "
                    "series. Copy it again or, to use those as they are, give the folder that has the slices."
                )


def _is_named(uid: str, file: DicomFile, choice: str) -> bool:
    number = file.header.get("SeriesNumber")
    is_number = choice.isdecimal() and isinstance(number, int) and int(choice) == number
    return is_number or choice in (uid, file.header.get("SeriesInstanceUID"))


def _choice_needed(source: Source, by_uid: dict[str, list[DicomFile]], matches: int) -> InputError:
    numbers = {uid: own[0].header.get("SeriesNumber") for uid, own in by_uid.items()}
    entries = []
    for uid in sorted(by_uid, key=lambda uid: numbers[uid] if isinstance(numbers[uid], int) else 0):
        number, described = numbers[uid], _described(by_uid[uid])
        if by_uid[uid][0].outlines_kind and source.option_prefix is None:
            entries.append(f"{by_uid[uid][0].path} ({described})")
        elif number is not None and list(numbers.values()).count(number) == 1:
            entries.append(f"{number} ({described})")
        else:
            entries.append(f"{uid} ({f'number {number}, ' * (number is not None)}{described})")
    problem = f"{matches} series" if matches else f"no series {source.series}"
    message = f"{source.path} holds {problem}. {source.how_to_choose('series')}"
    return HeaderQuotingError(
        f"{message}: {'; '.join(entries)}.", f"{message}; 'ibseg histogram' on this folder lists them."
    )


def _described(files: list[DicomFile]) -> str:
    header = files[0].header
    if files[0].outlines_kind:
        count, noun, size = sum(len(header.get(keyword) or ()) for keyword in _OUTLINES), "segment", ""
    else:
        middle = files[len(files) // 2].header
        count, noun = sum(file.frame_count for file in files), "image"
        size = f" of {middle.get('Columns')} x {middle.get('Rows')}"
    parts = (header.get("Modality"), header.get("SeriesDescription"), f"{count} {noun}{'s' * (count != 1)}{size}")
    return ", ".join(str(part) for part in parts if part)
