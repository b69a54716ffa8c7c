"""From a table's rows to cases."""

import argparse
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...settings import SETTINGS, method_named
from ..case import Case, check_case
from ..options import (
    JOBS,
    TISSUES,
    UPDATE_PLAN,
    option_for,
    over_preset,
    parse_mask,
    parse_preset,
    parse_setting,
    parse_switch,
)
from ..reading import sources
from ..registering import Align
from .headings import method_of
from .table import Row, Table

_LONGEST_NAME_BYTES = 200


@dataclass(frozen=True)
class Defaults:
    """What the command line says, for the cells that are empty."""

    method: str | None
    preset: str | None
    align: Align
    settings: Mapping[str, Any]
    anatomy: str | None = None
    tumour: str | None = None


@dataclass(frozen=True)
class Destination:
    folder: Path
    suffix: str
    preview: bool
    change_map: bool
    confidence: bool


@dataclass(frozen=True)
class Entry:
    """A row's name, the start of its files' names, its case or what is wrong with it, and the user's own cells."""

    name: str
    stem: str
    case: Case | str
    own: Sequence[str] = field(default=(), compare=False)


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
        entries.append(Entry(name, stem, case, row.own))
    methods = {entry.case.method for entry in entries if isinstance(entry.case, Case)}
    for name in defaults.settings:
        if methods and methods.isdisjoint(SETTINGS[name].methods):
            raise InputError(f"{option_for(name)} is not a setting of {' or '.join(sorted(methods))}. See --method.")
    for name, job in (("anatomy", TISSUES), ("tumour", UPDATE_PLAN)):
        if getattr(defaults, name) and methods and job not in methods:
            raise InputError(f"{option_for(name)} is for {job}, which is the method of no case. See --method.")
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

    name = method_of(cells["method"]) if "method" in cells else defaults.method or _usual_method(cells, defaults)
    method = None if name in JOBS else method_named(name)
    _check_columns(name, cells)
    given = {
        column: _parsed(column, cells[column], name) for column in (*SETTINGS, "preset", "align") if column in cells
    }
    is_guided = "control" in cells if name == TISSUES else method is not None and method.needs_control
    preset, align = given.pop("preset", defaults.preset), given.pop("align", is_guided and defaults.align)
    settings: dict[str, Any]
    if method is not None:
        shared = {key: value for key, value in defaults.settings.items() if name in SETTINGS[key].methods}
        settings = over_preset(name, preset, shared, given)
        has_maps = method.count == "classes" and settings.get("refine", SETTINGS["refine"].default)
    elif name == TISSUES:
        settings = {"anatomy": cells["anatomy"].lower() if "anatomy" in cells else defaults.anatomy}
        has_maps = settings["anatomy"] == "brain"
    else:
        tumour = (
            _without_decimals(cells["tumour"]) if "tumour" in cells else defaults.tumour if "plan" in cells else None
        )
        settings, has_maps = {"tumour": tumour}, False
    second = "preoperative" if name == UPDATE_PLAN else "control"
    mask = parse_mask(cells["mask"]) if "mask" in cells else None
    case = Case(
        name,
        images=sources(paths("image"), *parts(""), "the column "),
        output=destination.folder / f"{stem}{destination.suffix}",
        controls=sources(paths(second), *parts(f"{second}_"), f"the column {second}_"),
        mask=paths("mask")[0] if isinstance(mask, Path) else mask,
        mask_segments=tuple(row.cells.get("mask_segment", ())),
        control_segments=tuple(row.cells.get("control_segment", ())),
        align=align,
        align_by=next(iter(paths("align_by")), None),
        plan=next(iter(paths("plan")), None),
        control_output=output(f".control{destination.suffix}", method is not None and method.labels_control),
        change_map=output(".change.nrrd", destination.change_map and has_maps and is_guided),
        confidence=output(".confidence.nrrd", destination.confidence and has_maps),
        transform=output(".h5", name == UPDATE_PLAN),
        report=output(".json"),
        preview=output(".png", destination.preview),
        settings=settings,
    )
    check_case(case)
    return case


def _usual_method(cells: Mapping[str, str], defaults: Defaults) -> str:
    if cells.keys() & {"preoperative", "plan"}:
        return UPDATE_PLAN
    has_settings = defaults.settings or defaults.preset or cells.keys() & {*SETTINGS, "preset"}
    if defaults.anatomy or ("anatomy" in cells and not has_settings):
        return TISSUES
    return "one-sided" if "control" in cells else "histogram"


def _check_columns(method: str, cells: Mapping[str, str]) -> None:
    """A cell that the case's method would pass over may be a mistake."""
    unused = {"preoperative", "plan"}
    if method == UPDATE_PLAN:
        unused = {"control", "mask", "align", "align_by"}
    if method in JOBS:
        unused |= {*SETTINGS, "preset"}
    for column in sorted(unused & cells.keys()):
        raise InputError(f"{method} takes no {column}. Empty that cell, or choose another method.")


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
