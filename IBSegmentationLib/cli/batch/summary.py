"""The table of a batch's results: a row for each segment, or for each case that failed."""

import csv
import io
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import xlsxwriter

from ..writing.outputs import check_outputs
from .ledger import Ledger
from .work import Verdict

_HEADINGS = (
    *("case", "status", "method", "scan", "label", "segment", "voxels", "volume_ml", "mean"),
    *("mir", "suggested_count", "changed_ml", "message", "notes"),
)
_NAMES = ("summary.csv", "summary.xlsx")
# No case's files are named like this, since a stem has no dot.
_LEDGER = ".summary"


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


def write_summary(folder: Path, verdicts: Mapping[str, Verdict], overwrite: bool) -> None:
    rows = [[_rounded(row.get(heading)) for heading in _HEADINGS] for case in verdicts.items() for row in _rows(*case)]
    writers = {
        folder / name: partial(write, rows) for name, write in zip(_NAMES, (_write_csv, _write_xlsx), strict=True)
    }
    Ledger(folder, _LEDGER).write(writers, "summary", overwrite)


def _rows(name: str, verdict: Verdict) -> Iterator[dict[str, Any]]:
    case = {"case": name, "message": " ".join(verdict.warnings)}
    if verdict.report is None:
        yield case | {"status": "failed"}
        return
    case |= {"status": "done", "method": verdict.report["method"], "notes": " ".join(verdict.report["notes"])}
    for scan, entry in zip(("image", "control"), verdict.report["segmentations"], strict=False):
        for segment in entry["segments"]:
            yield entry | segment | case | {"scan": scan, "segment": segment["name"]}


def _rounded(cell: Any) -> Any:
    return float(f"{cell:.7g}") if isinstance(cell, float) else cell


def _write_csv(rows: list[list[Any]], path: Path) -> None:
    def inert(cell: Any) -> Any:
        """A spreadsheet would run a text that starts like a formula."""
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell

    # The byte-order mark tells Excel that it is UTF-8.
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        csv.writer(file).writerows([_HEADINGS, *(map(inert, row) for row in rows)])


def _write_xlsx(rows: list[list[Any]], path: Path) -> None:
    """Its cells have types, so that a case called 007 or 1-2 becomes no number or date, as it would from a CSV."""
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet("Segments")
        sheet.write_row(0, 0, _HEADINGS, book.add_format({"bold": True}))
        sheet.freeze_panes(1, 1)
        for number, row in enumerate(rows, 1):
            for column, cell in enumerate(row):
                if isinstance(cell, str):
                    sheet.write_string(number, column, cell.encode(errors="backslashreplace").decode())
                elif cell is not None:
                    sheet.write_number(number, column, cell)
        sheet.autofit()
    path.write_bytes(content.getvalue())
