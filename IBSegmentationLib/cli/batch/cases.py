"""From a table's rows to cases."""

import argparse
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...settings import SETTINGS, method_named
from ..case import Case, check_case
from ..options import option_for, over_preset, parse_preset, parse_setting, parse_switch
from ..reading import sources
from ..registering import Align
from .table import Row, Table

_LONGEST_NAME_BYTES = 200


@dataclass(frozen=True)
class Defaults:
    """What the command line says, for the cells that are empty."""

    method: str | None
    preset: str | None
    align: Align
    settings: Mapping[str, Any]


@dataclass(frozen=True)
class Destination:
    folder: Path
    suffix: str
    preview: bool
    change_map: bool
    confidence: bool


@dataclass(frozen=True)
class Entry:
    """A row's name, the start of its files' names, and its case or what is wrong with it."""

    name: str
    stem: str
    case: Case | str


def entries_of(table: Table, defaults: Defaults, destination: Destination) -> list[Entry]:
    entries = []
    lines: dict[str, int] = {}
    for row in table.rows:
        name = _name(row)
        # Without dots, the ending of one case's file cannot be part of another's name.
        stem = re.sub(r"[^\w -]", "_", name).encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore")
        first = lines.setdefault(stem.casefold(), row.line)
        if first != row.line:
            raise InputError(
                f"Lines {first} and {row.line} of {table.path} would both be saved as {stem!r}. "
                'Give each its own name in a column headed "case".'
            )
        try:
            case: Case | str = _case(row, table.path.absolute().parent, stem, defaults, destination)
        except InputError as error:
            case = f"Line {row.line}: {error.worded(option_for)}"
        entries.append(Entry(name, stem, case))
    methods = {entry.case.method for entry in entries if isinstance(entry.case, Case)}
    for name in defaults.settings:
        if methods and methods.isdisjoint(SETTINGS[name].methods):
            raise InputError(f"{option_for(name)} is not a setting of {' or '.join(sorted(methods))}. See --method.")
    return _sparing_inputs(entries)


def _sparing_inputs(entries: list[Entry]) -> list[Entry]:
    """Fail each case that would write a file that another reads, and so destroy it or change it midway."""
    cases = {entry.name: entry.case for entry in entries if isinstance(entry.case, Case)}
    readers = {os.path.realpath(path): name for name, case in cases.items() for path in case.inputs}
    clashes = {
        name: f"{path} is also an input of the case {readers[os.path.realpath(path)]}. Choose another output folder."
        for name, case in cases.items()
        for path in case.outputs
        if os.path.realpath(path) in readers
    }
    return [replace(entry, case=clashes.get(entry.name, entry.case)) for entry in entries]


def _name(row: Row) -> str:
    if "case" in row.cells:
        return row.cells["case"][0]
    if "image" not in row.cells:
        return f"line {row.line}"
    parts = [part for part in re.split(r"[/\\]", row.cells["image"][0]) if part.strip(".")]
    return re.sub(r"\.[A-Za-z]+(\.gz)?$", "", "_".join(parts[-3:]), flags=re.IGNORECASE) or f"line {row.line}"


def _case(row: Row, home: Path, stem: str, defaults: Defaults, destination: Destination) -> Case:
    if row.overflows:
        raise InputError("It has more cells than there are headings. Put quotation marks round a cell with a comma.")
    if "image" not in row.cells:
        raise InputError("It has no image.")
    cells = {column: texts[0] for column, texts in row.cells.items()}

    def paths(column: str) -> list[Path]:
        return [home / text.replace("\\", "/") for text in row.cells.get(column, [])]

    def parts(prefix: str) -> tuple[list[int], list[str]]:
        frames = [_without_decimals(text) for text in row.cells.get(f"{prefix}frame", [])]
        if not all(frame.isdecimal() for frame in frames):
            raise InputError(f"{prefix}frame must be a whole number, not {', '.join(frames)}.")
        return list(map(int, frames)), list(map(_without_decimals, row.cells.get(f"{prefix}series", [])))

    def output(ending: str, wanted: bool = True) -> Path | None:
        return destination.folder / f"{stem}{ending}" if wanted else None

    usual_method = defaults.method or ("one-sided" if "control" in cells else "histogram")
    method = method_named(re.sub(r"[\s_]+", "-", cells.get("method", usual_method).lower()))
    given = {name: _parsed(name, cells[name], method.name) for name in (*SETTINGS, "preset", "align") if name in cells}
    preset, align = given.pop("preset", defaults.preset), given.pop("align", method.needs_control and defaults.align)
    shared = {name: value for name, value in defaults.settings.items() if method.name in SETTINGS[name].methods}
    settings = over_preset(method.name, preset, shared, given)
    has_maps = method.count == "classes" and settings.get("refine", SETTINGS["refine"].default)
    case = Case(
        method.name,
        images=sources(paths("image"), *parts(""), "the column "),
        output=destination.folder / f"{stem}{destination.suffix}",
        controls=sources(paths("control"), *parts("control_"), "the column control_"),
        mask=next(iter(paths("mask")), None),
        mask_segments=tuple(row.cells.get("mask_segment", ())),
        align=align,
        align_by=next(iter(paths("align_by")), None),
        control_output=output(f".control{destination.suffix}", method.labels_control),
        change_map=output(".change.nrrd", destination.change_map and has_maps and method.needs_control),
        confidence=output(".confidence.nrrd", destination.confidence and has_maps),
        report=output(".json"),
        preview=output(".png", destination.preview),
        settings=settings,
    )
    check_case(case)
    return case


def _parsed(column: str, text: str, method: str) -> Any:
    try:
        if column == "preset":
            return parse_preset(text)
        if column == "align" and text.lower() == "anyway":
            return "anyway"
        if column != "align" and text.lower() in SETTINGS[column].choices:
            return text.lower()
        if column == "align" or SETTINGS[column].kind is bool:
            return parse_switch(text)
        setting = SETTINGS[column]
        text = text.lower().replace("\N{MINUS SIGN}", "-")
        if setting.kind is int:
            text = _without_decimals(text)
        elif setting.kind is float and not setting.paired_in:
            # None of these reaches a thousand, so a comma can only be a decimal one.
            text = text.replace(",", ".")
            if setting.maximum == 1 and re.fullmatch(r"\d+(\.\d+)?\s*%", text):
                text = f"{text[:-1].strip()}e-2"
        return parse_setting(setting, method, text)
    except argparse.ArgumentTypeError as error:
        raise InputError(f"{column} {error}") from error


def _without_decimals(text: str) -> str:
    """3.0 and 3,00 are 3. Three zeros are left alone, since they may be thousands."""
    return re.sub(r"^(\d+)[.,]00?$", r"\1", text)
