"""Reads a table of cases, as a spreadsheet or a text editor saves it."""

import codecs
import csv
import io
import re
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from ...errors import InputError
from .headings import check_headings, column_of, name_files, used_columns


@dataclass(frozen=True)
class Row:
    """`cells` has the texts of each used column that is filled in, and `own` those of the user's own columns.

    `overflows` tells of cells beyond the last heading.
    """

    line: int
    cells: dict[str, list[str]]
    own: list[str]
    overflows: bool


@dataclass(frozen=True)
class Table:
    path: Path
    rows: list[Row]
    own_headings: list[str]


def read_table(path: Path, method: str | None = None) -> Table:
    """`method` is the one for the cases that name none."""
    try:
        # Excel's "Unicode text" and PowerShell's output are UTF-16, and say so. Other encodings could only be guessed.
        is_wide = path.read_bytes().startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = path.read_text(encoding="utf-16" if is_wide else "utf-8-sig")
    except UnicodeError:
        raise InputError(f'{path} is not UTF-8 text. In a spreadsheet, save it as "CSV UTF-8".') from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    (_, headings), *lines = _from_headings_on(text, path)
    while not headings[-1]:
        headings.pop()
    columns = [column_of(heading) for heading in headings]
    body = [texts for _, texts in lines]
    used = used_columns(headings, body, path.parent, method)
    check_headings(headings, body, used, path)
    own = [index for index, heading in enumerate(headings) if heading and columns[index] not in used]
    rows = []
    for line, texts in lines:
        cells: dict[str, list[str]] = {}
        for column, cell in zip(columns, texts, strict=False):
            if cell and column in used:
                cells.setdefault(column, []).append(cell)
        if cells and texts[: len(headings)] != headings:
            padded = texts + [""] * len(headings)
            rows.append(Row(line, cells, [padded[index] for index in own], any(texts[len(headings) :])))
    if not rows:
        raise InputError(f"{path} has no case below its headings.")
    return Table(path, rows, [headings[index] for index in own])


def _from_headings_on(text: str, path: Path) -> list[tuple[int, list[str]]]:
    """Line numbers and cells. The separator is the one with which some line has the heading "image"."""
    readings = []
    for separator in ",;\t":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        try:
            lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error as error:
            raise InputError(f"Cannot read line {reader.line_num} of {path}: {error}.") from error
        start = next((index for index, (_, cells) in enumerate(lines) if "image" in map(column_of, cells)), None)
        if start is not None:
            readings.append(lines[start:])
    if not readings:
        raise InputError(f'{path} has no column headed "image". Separate the columns with commas, semicolons or tabs.')
    lines = max(readings, key=lambda lines: len(lines[0][1]))
    _check_quotes(lines, text, path)
    return lines


def _check_quotes(lines: list[tuple[int, list[str]]], text: str, path: Path) -> None:
    """A quotation mark that is never closed would take the later cases into one cell, up to the next such mark."""
    image = list(map(column_of, lines[0][1])).index("image")
    for (before, _), (_, cells) in pairwise(lines):
        taken = [re.split(r"[,;\t]", line) for cell in cells for line in cell.splitlines()[1:]]
        if name_files({own[image].strip() for own in taken if len(own) > max(image, 1)}, path.parent, is_input=True):
            raise InputError(f"A quotation mark on line {before + 1} of {path} is never closed.")
    if len(lines) > 1 and text.count('"') % 2 and any("\n" in cell for cell in lines[-1][1]):
        raise InputError(f"A quotation mark on line {lines[-2][0] + 1} of {path} is never closed.")
