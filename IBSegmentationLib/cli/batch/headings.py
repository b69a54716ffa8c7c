"""What a table's headings mean, and which of the others cannot safely be passed over."""

import difflib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from ...errors import InputError
from ...settings import ANATOMIES, METHODS, PRESETS, SETTINGS
from ..options import TISSUES, UPDATE_PLAN
from . import FORMATS

# These may be given more than once, with or without a number: "control", "control 2".
_REPEATABLE = (
    "image",
    "control",
    "frame",
    "series",
    "control_frame",
    "control_series",
    "mask_segment",
    "control_segment",
)
COLUMNS = (*_REPEATABLE, "case", "mask", "method", "preset", "align", "align_by", *SETTINGS)
_UPDATE_COLUMNS = ("preoperative", "preoperative_frame", "preoperative_series", "plan", "tumour")

_IMAGE_FILE = r".*\.(nrrd|nhdr|nii|hdr|img|mha|mhd|mgh|mgz|mnc|vtk|gipl|dcm|zip|ima|png|jpe?g|tiff?|bmp)(\.gz)?"
_SWITCH = r"yes|no|true|false|on|off|0|1"
_NUMBER = r"[-\N{MINUS SIGN}]?\d[\d.,\s]*%?|none|auto"
_COUNTING = {"n", "no", "nr", "num", "number", "count"}


def _one_of(choices: Sequence[str]) -> str:
    return "|".join(re.sub(r"[ -]", "[ _-]", choice) for choice in choices)


# What the cells would look like, if a column meant one of these.
_VALUES = {
    "frame": _NUMBER,
    "series": _NUMBER,
    "method": _one_of(list(METHODS)),
    "preset": _one_of(list(PRESETS)),
    "align": _SWITCH,
} | {
    name: {bool: _SWITCH, str: _one_of(setting.choices)}.get(setting.kind, _NUMBER)
    for name, setting in SETTINGS.items()
}
_FOR_ALL_CASES = {"format": _one_of(FORMATS)} | dict.fromkeys(
    ("preview", "change_map", "confidence", "overwrite"), _SWITCH
)

_SEGMENT = r"(segment|label|structure|roi)(_(name|id|value|number))?"
# The columns that choose a segment: that of the file which has it, and what else they may have been called.
_SEGMENT_CHOICES = {
    "tumour": ("plan", rf"((tumou?r|plan)_)?{_SEGMENT}|tumou?r_(name|id|value)"),
    "mask_segment": ("mask", _SEGMENT),
}


def column_of(heading: str) -> str:
    name = "_".join(re.findall(r"[^\W_]+", heading.lower()))
    unnumbered = re.sub(r"_?\d+$", "", name)
    return (
        unnumbered
        if unnumbered in _REPEATABLE
        else {"tumor": "tumour", "pre_operative": "preoperative"}.get(name, name)
    )


def used_columns(headings: Sequence[str], rows: Sequence[Sequence[str]], home: Path, method: str | None) -> set[str]:
    """The columns of the two jobs count only where their cells or the method say so: "tumour" may be a diagnosis."""
    cells = {column_of(heading): _cells(rows, index, heading) for index, heading in enumerate(headings)}
    methods = {method, *(method_of(cell) for cell in cells.get("method", ()))}
    used = set(COLUMNS)
    if TISSUES in methods or {cell.lower() for cell in cells.get("anatomy", ())} & set(ANATOMIES):
        used.add("anatomy")
    if UPDATE_PLAN in methods or name_files(cells.get("preoperative", set()), home, is_input=True):
        used.update(_UPDATE_COLUMNS)
    return used


def method_of(cell: str) -> str:
    return re.sub(r"[\s_]+", "-", cell.lower())


def _cells(rows: Sequence[Sequence[str]], index: int, heading: str) -> set[str]:
    return {row[index] for row in rows if index < len(row)} - {"", heading}


def check_headings(headings: Sequence[str], rows: Sequence[Sequence[str]], used: set[str], path: Path) -> None:
    """To pass over a column that was meant as a mask or a setting would give a wrong result without an error."""
    columns = [column_of(heading) for heading in headings]
    for index, (heading, column) in enumerate(zip(headings, columns, strict=True)):
        if column in used:
            if columns.count(column) > 1 and column not in _REPEATABLE:
                raise InputError(f"{path} has two columns headed {heading!r}. Keep one.")
        elif column.partition("_")[0] not in ("note", "notes"):
            cells = _cells(rows, index, heading)
            if advice := _advice(heading, cells, columns, used, path.parent):
                raise InputError(
                    f"{path} has a column {repr(heading) if heading else 'with no heading'}. {advice}. "
                    'If it is only for you, start its heading with "note".'
                )


def _advice(heading: str, cells: set[str], columns: Sequence[str], used: set[str], home: Path) -> str | None:
    """What to do with an unknown column that looks like an input or a setting."""

    def holds(values: str) -> bool:
        return any(re.fullmatch(values, cell, re.IGNORECASE) for cell in cells)

    column = column_of(heading)
    bare = re.sub(r"_(file|filename|path|name|id)$", "", column)
    meant = [
        *(
            name
            for name in difflib.get_close_matches(bare, sorted(used), cutoff=0.75)
            if name not in columns and abs(len(name) - len(bare)) <= 1
        ),
        *(["mask"] if "mask" in column else []),
        *(
            name
            for name, (owner, words) in _SEGMENT_CHOICES.items()
            if owner in used and owner in columns and name not in columns and re.fullmatch(words, column)
        ),
        *(name for name in sorted(_VALUES, key=len, reverse=True) if _mentions(heading, name) and holds(_VALUES[name])),
    ]
    if meant:
        return f"If it means {meant[0]!r}, call it that"
    if column in _FOR_ALL_CASES and holds(_FOR_ALL_CASES[column]):
        return f"Remove it, and give --{column.replace('_', '-')} for all the cases"
    if name_files(cells, home, is_input=any(word in column for word in ("image", "control", "align", "dicom"))):
        return (
            "It names files: to use them, call it 'mask', 'control', 'preoperative', 'plan', 'align_by' or, for a "
            "channel, 'image 2'"
        )
    return None


def name_files(cells: set[str], home: Path, *, is_input: bool) -> bool:
    # A bare name may be a patient's as well as their folder's.
    paths = (cell.replace("\\", "/") for cell in cells if re.search(r"\w" if is_input else r"\w[/\\]|[/\\]\w", cell))
    is_image = (re.fullmatch(_IMAGE_FILE, cell, re.IGNORECASE) for cell in cells)
    return any(is_image) or any(os.path.exists(home / each) for each in paths)


def _mentions(heading: str, name: str) -> bool:
    """Whether the heading has all the words of the name, as "Bias correction" and "nBins" do."""
    words = set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower()))
    if len(words - _COUNTING) == 1:
        words |= {word + plural for word in words for plural in ("s", "es")}
    # A short word would be found inside unrelated ones.
    return all(
        any(part in word if len(part) > 4 else word in (part, f"n{part}") for word in words) for part in name.split("_")
    )
