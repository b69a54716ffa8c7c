"""The tables of a batch's results: one with a row for each segment, and one with a row for each patient."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ...settings import METHODS
from ..writing.outputs import Writer, check_outputs
from ..writing.tables import Rows, rows_of, segment_records, write_csv, write_workbook
from .cases import Entry
from .ledger import Ledger
from .work import Verdict

_HEADINGS = (
    *("case", "status", "method", "scan", "label", "segment", "voxels", "volume_ml", "mean"),
    *("mir", "suggested_count", "changed_ml", "message", "notes"),
    *("volume_before_ml", "extent_of_resection", "largest_shift_mm"),
)
_MEASURES = {
    "extent_of_resection": "Extent of resection",
    "largest_shift_mm": "Largest shift (mm)",
    "changed_ml": "Changed (mL)",
}
_NAMES = ("summary.csv", "summary.xlsx")
# No case's files are named like this, since a stem has no dot.
_LEDGER = ".summary"

Ended = Sequence[tuple[Entry, Verdict]]


def clear_summary(folder: Path, table: Path, overwrite: bool) -> None:
    """Make the folder, and remove the last summary, which a run that is cut short would leave out of date."""
    paths = [folder / name for name in _NAMES]
    ledger = Ledger(folder, _LEDGER)
    check_outputs(paths, [table], overwrite=True, staging=ledger.folder)
    if not overwrite:
        ledger.check_replaceable(paths)
    for path in paths:
        if not ledger.is_foreign(path):
            path.unlink(missing_ok=True)


def write_summary(folder: Path, ended: Ended, own_headings: Sequence[str], overwrite: bool) -> None:
    """`own_headings` are those of the user's own columns."""
    segments = rows_of([record for each in ended for record in _segments(*each)], _HEADINGS)
    sheets = {"Segments": segments, "Patients": _patients(ended, own_headings)}
    writers: list[Writer] = [partial(write_csv, segments), partial(write_workbook, sheets)]
    paths = [folder / name for name in _NAMES]
    Ledger(folder, _LEDGER).write(dict(zip(paths, writers, strict=True)), "summary", overwrite)


def _status(verdict: Verdict) -> dict[str, str]:
    return {"status": "failed" if verdict.report is None else "done", "message": " ".join(verdict.warnings)}


def _segments(entry: Entry, verdict: Verdict) -> Iterator[dict[str, Any]]:
    case, report = {"case": entry.name} | _status(verdict), verdict.report
    if report is None:
        yield case
        return
    for record in segment_records(report):
        yield record | case | {"method": report["method"], "notes": " ".join(report["notes"])}


def _patients(ended: Ended, own_headings: Sequence[str]) -> Rows:
    records = [_status(verdict) | (_measures(verdict.report) if verdict.report else {}) for _, verdict in ended]
    measured = dict.fromkeys(key for record in records for key in record if key not in ("status", "message"))
    volumes_first = sorted(measured, key=lambda heading: heading in _MEASURES.values())
    own: Rows = [["case", *own_headings], *([entry.name, *(cell or None for cell in entry.own)] for entry, _ in ended)]
    ours = rows_of(records, ["status", *volumes_first, "message"])
    return [[*first, *second] for first, second in zip(own, ours, strict=True)]


def _measures(report: dict[str, Any]) -> dict[str, float]:
    """By heading. A class goes by its number, since its name holds its range. Regions do not compare."""
    method, measures = METHODS.get(report["method"]), dict[str, Any]()
    records = list(segment_records(report)) if method is None or method.count == "classes" else []
    found = {record["segment"] for record in records if record.get("volume_before_ml") is None}
    for record in records:
        name = record["segment"]
        if name in found and record.get("volume_before_ml") is not None:  # A plan may have a "Cavity" of its own.
            name += " of the plan"
        if method is not None:
            name = f"{'Class' if record['scan'] == 'image' else 'Control class'} {record['label']}"
        while f"{name} (mL)" in measures or f"{name} (mL)" in _MEASURES.values():
            name += " (again)"
        volume = ("voxels", record["voxels"]) if record["volume_ml"] is None else ("mL", record["volume_ml"])
        measures |= {f"{name} before (mL)": record.get("volume_before_ml"), f"{name} ({volume[0]})": volume[1]}
    measures |= {heading: next(segment_records(report)).get(key) for key, heading in _MEASURES.items()}
    return {heading: value for heading, value in measures.items() if value is not None}
