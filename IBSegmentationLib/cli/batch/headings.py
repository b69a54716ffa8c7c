"""What a table's headings mean, and which of the others cannot safely be passed over."""

import difflib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from ...errors import InputError
from ...settings import METHODS, PRESETS, SETTINGS
from . import FORMATS

# These may be given more than once, with or without a number: "control", "control 2".
_REPEATABLE = ("image", "control", "frame", "series", "control_frame", "control_series", "mask_segment")
COLUMNS = (*_REPEATABLE, "case", "mask", "method", "preset", "align", "align_by", *SETTINGS)

_IMAGE_FILE = r".*\.(nrrd|nhdr|nii|hdr|img|mha|mhd|mgh|mgz|mnc|vtk|gipl|dcm|ima|png|jpe?g|tiff?|bmp)(\.gz)?"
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


def column_of(heading: str) -> str:
    name = "_".join(re.findall(r"[^\W_]+", heading.lower()))
    unnumbered = re.sub(r"_?\d+$", "", name)
    return unnumbered if unnumbered in _REPEATABLE else name


def check_headings(headings: Sequence[str], rows: Sequence[Sequence[str]], path: Path) -> None:
    """To pass over a column that was meant as a mask or a setting would give a wrong result without an error."""
    columns = [column_of(heading) for heading in headings]
    for index, (heading, column) in enumerate(zip(headings, columns, strict=True)):
        if column in COLUMNS:
            if columns.count(column) > 1 and column not in _REPEATABLE:
                raise InputError(f"{path} has two columns headed {heading!r}. Keep one.")
        elif column.partition("_")[0] not in ("note", "notes"):
            cells = {row[index] for row in rows if index < len(row)} - {"", heading}
            if advice := _advice(heading, cells, columns, path.parent):
                raise InputError(
                    f"{path} has a column {repr(heading) if heading else 'with no heading'}. {advice}. "
                    'If it is only for you, start its heading with "note".'
                )


def _advice(heading: str, cells: set[str], columns: Sequence[str], home: Path) -> str | None:
    """What to do with an unknown column that looks like an input or a setting."""

    def holds(values: str) -> bool:
        return any(re.fullmatch(values, cell, re.IGNORECASE) for cell in cells)

    column = column_of(heading)
    bare = re.sub(r"_(file|filename|path|name|id)$", "", column)
    meant = [
        *(
            name
            for name in difflib.get_close_matches(bare, COLUMNS, cutoff=0.75)
            if name not in columns and abs(len(name) - len(bare)) <= 1
        ),
        *(["mask"] if "mask" in column else []),
        *(name for name in sorted(_VALUES, key=len, reverse=True) if _mentions(heading, name) and holds(_VALUES[name])),
    ]
    if meant:
        return f"If it means {meant[0]!r}, call it that"
    if column in _FOR_ALL_CASES and holds(_FOR_ALL_CASES[column]):
        return f"Remove it, and give --{column.replace('_', '-')} for all the cases"
    # A bare name may be a patient's as well as their folder's.
    is_input = any(word in column for word in ("image", "control", "align", "dicom"))
    paths = (cell.replace("\\", "/") for cell in cells if re.search(r"\w" if is_input else r"\w[/\\]|[/\\]\w", cell))
    if holds(_IMAGE_FILE) or any(os.path.exists(home / each) for each in paths):
        return "It names files: to use them, call it 'mask', 'control', 'align_by' or, for a channel, 'image 2'"
    return None


def _mentions(heading: str, name: str) -> bool:
    """Whether the heading has all the words of the name, as "Bias correction" and "nBins" do."""
    words = set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower()))
    if len(words - _COUNTING) == 1:
        words |= {word + plural for word in words for plural in ("s", "es")}
    # A short word would be found inside unrelated ones.
    return all(
        any(part in word if len(part) > 4 else word in (part, f"n{part}") for word in words) for part in name.split("_")
    )
