"""A report's numbers as a table, in CSV or as a workbook."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

# The first is the headings.
Rows = Sequence[Sequence[Any]]

TABLE_SUFFIXES = (".csv", ".xlsx")
_HEADINGS = (
    *("scan", "label", "segment", "voxels", "volume_ml", "volume_before_ml", "mean", "minimum", "maximum"),
    *("extent_of_resection", "largest_shift_mm", "changed_ml", "message"),
)


def segment_records(report: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """For each segment, its fields and those of its segmentation."""
    unasked = {} if report["change_map"] else {"changed_ml": None}
    for scan, entry in zip(("image", "control"), report["segmentations"], strict=False):
        for segment in entry["segments"]:
            yield entry | segment | {"scan": scan, "segment": segment["name"]} | unasked


def write_table(report: Mapping[str, Any], path: Path) -> None:
    """A row for each segment, without the columns that would be empty."""
    records = [record | {"message": " ".join(report["doubts"]) or None} for record in segment_records(report)]
    headings = [heading for heading in _HEADINGS if any(record.get(heading) is not None for record in records)]
    if path.suffix.lower() == ".csv":
        write_csv(rows_of(records, headings), path)
    else:
        write_workbook({"Segments": rows_of(records, headings)}, path)


def rows_of(records: Sequence[Mapping[str, Any]], headings: Sequence[str]) -> list[list[Any]]:
    def rounded(cell: Any) -> Any:
        return float(f"{cell:.7g}") if isinstance(cell, float) else cell

    return [list(headings), *([rounded(record.get(heading)) for heading in headings] for record in records)]


def write_csv(rows: Rows, path: Path) -> None:
    def inert(cell: Any) -> Any:
        """A spreadsheet would run a text that starts like a formula."""
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell

    # The byte-order mark tells Excel that it is UTF-8.
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        csv.writer(file).writerows(map(inert, row) for row in rows)


def write_workbook(sheets: Mapping[str, Rows], path: Path) -> None:
    """Its cells have types, so that a case called 007 or 1-2 becomes no number or date, as it would from a CSV."""
    import xlsxwriter

    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        bold = book.add_format({"bold": True})
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            sheet.freeze_panes(1, 1)
            for number, row in enumerate(rows):
                for column, cell in enumerate(row):
                    if isinstance(cell, str):
                        text = cell.encode(errors="backslashreplace").decode()
                        sheet.write_string(number, column, text, None if number else bold)
                    elif cell is not None:
                        sheet.write_number(number, column, cell)
            sheet.autofit()
    path.write_bytes(content.getvalue())
