"""Runs one case, from paths and settings to written files."""

from functools import partial
from pathlib import Path
from typing import Any

from ... import __version__
from ...notes import doubts
from ...progress import Callback, Progress
from ..case import Case, CaseFiles, check_case, read_case
from ..options import UPDATE_PLAN
from ..writing.outputs import Writer, check_outputs, check_spared, write_all
from ..writing.report import FORMAT_VERSION, source_entry, write_report
from ..writing.tables import write_table
from .labels import labelled


def run_case(case: Case, *, overwrite: bool = False, progress: Callback | None = None) -> dict[str, Any]:
    """Read, segment and write, and return the report. It prints nothing, and on any error it writes nothing."""
    check_case(case)
    check_outputs(case.outputs, case.inputs, overwrite=overwrite)
    steps = Progress(progress)
    steps(0, "Reading")
    files = read_case(case)
    check_spared(case.outputs, files.members)
    report, writers = segment_case(case, files, steps.part(0.1, 0.9))
    steps(0.9, "Writing")
    write_all(writers, overwrite=overwrite)
    return report


def segment_case(case: Case, files: CaseFiles, progress: Progress) -> tuple[dict[str, Any], dict[Path, Writer]]:
    """The report, and a writer for each output."""
    if case.method == UPDATE_PLAN:
        from .plans import updated

        product = updated(case, files, progress)
    else:
        product = labelled(case, files, progress)
    notes = list(dict.fromkeys([*(note for file in files.all for note in file.notes), *product.notes]))
    report = {
        "format_version": FORMAT_VERSION,
        "software_version": __version__,
        "method": case.method,
        "settings": product.settings,
        "inputs": {
            "images": [source_entry(source) for source in case.images],
            "controls": [source_entry(source) for source in case.controls],
            "control_segments": list(case.control_segments),
            "mask": case.mask_file and {"path": str(case.mask), "segments": list(case.mask_segments)},
            "found_mask": None if case.mask_file else case.mask,
            "align_by": case.align_by and str(case.align_by),
            "plan": case.plan and str(case.plan),
        },
        "change_map": case.change_map and str(case.change_map),
        "notes": notes,
        "doubts": doubts(notes),
        "registrations": product.registrations,
        "segmentations": product.segmentations,
    }
    writers = dict(product.writers)
    if case.preview:
        from ..writing.preview import write_preview

        writers[case.preview] = partial(write_preview, product.pictures)
    if case.table:
        writers[case.table] = partial(write_table, report)
    if case.report:
        writers[case.report] = partial(write_report, report)
    return report, writers
