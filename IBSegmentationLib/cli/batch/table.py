"""Reads a table of cases, as a spreadsheet or a text editor saves it."""

import csv
import difflib
import io
import re
from dataclasses import dataclass
from pathlib import Path

from ...errors import InputError
from ...settings import SETTINGS

# These may be given more than once, with or without a number: "control", "control 2".
_REPEATABLE = ("image", "control", "frame", "series", "control_frame", "control_series", "mask_segment")
_COLUMNS = (*_REPEATABLE, "case", "mask", "method", "preset", "align", "align_by", *SETTINGS)


@dataclass(frozen=True)
class Row:
    """`cells` has the texts of each column that is filled in. `overflows` tells of cells beyond the last heading."""

    line: int
    cells: dict[str, list[str]]
    overflows: bool


@dataclass(frozen=True)
class Table:
    path: Path
    rows: list[Row]
    ignored: list[str]


def read_table(path: Path) -> Table:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise InputError(f'{path} is not UTF-8 text. In a spreadsheet, save it as "CSV UTF-8".') from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    (_, headings), *lines = _from_headings_on(text, path)
    while not headings[-1]:
        headings.pop()
    columns = [_column(heading) for heading in headings]
    _check_headings(headings, columns, path)
    rows = []
    for line, texts in lines:
        cells: dict[str, list[str]] = {}
        for column, cell in zip(columns, texts, strict=False):
            if cell and column in _COLUMNS:
                cells.setdefault(column, []).append(cell)
        if cells and texts[: len(headings)] != headings:
            rows.append(Row(line, cells, any(texts[len(headings) :])))
    if not rows:
        raise InputError(f"{path} has no case below its headings.")
    ignored = [heading for heading, column in zip(headings, columns, strict=True) if heading and column not in _COLUMNS]
    return Table(path, rows, ignored)


def _from_headings_on(text: str, path: Path) -> list[tuple[int, list[str]]]:
    """Line numbers and cells. The separator is the one with which some line has the heading "image"."""
    readings = []
    for separator in ",;\t":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        try:
            lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error as error:
            raise InputError(f"Cannot read line {reader.line_num} of {path}: {error}.") from error
        start = next((index for index, (_, cells) in enumerate(lines) if "image" in map(_column, cells)), None)
        if start is not None:
            readings.append(lines[start:])
    if not readings:
        raise InputError(f'{path} has no column headed "image". Separate the columns with commas, semicolons or tabs.')
    lines = max(readings, key=lambda lines: len(lines[0][1]))
    _check_quotes(lines, text, path)
    return lines


def _check_quotes(lines: list[tuple[int, list[str]]], text: str, path: Path) -> None:
    """A quotation mark that is never closed would take all the later cases into one cell."""
    if len(lines) > 1 and text.count('"') % 2 and any("\n" in cell for cell in lines[-1][1]):
        raise InputError(f"A quotation mark on line {lines[-2][0] + 1} of {path} is never closed.")


def _column(heading: str) -> str:
    name = "_".join(re.findall(r"[^\W_]+", heading.lower()))
    unnumbered = re.sub(r"_?\d+$", "", name)
    return unnumbered if unnumbered in _REPEATABLE else name


def _check_headings(headings: list[str], columns: list[str], path: Path) -> None:
    for heading, column in zip(headings, columns, strict=True):
        if column in _COLUMNS:
            if columns.count(column) > 1 and column not in _REPEATABLE:
                raise InputError(f"{path} has two columns headed {heading!r}. Keep one.")
            continue
        # To pass over a misspelt "mask" would give a wrong result without an error.
        bare = re.sub(r"_(file|filename|path|name|id)$", "", column)
        similar = [each for each in difflib.get_close_matches(bare, _COLUMNS, cutoff=0.75) if each not in columns]
        if similar and abs(len(similar[0]) - len(bare)) <= 1:
            raise InputError(
                f"{path} has a column {heading!r}. If it means {similar[0]!r}, call it that; "
                "otherwise give it a heading that is less alike."
            )
