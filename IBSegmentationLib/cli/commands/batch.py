"""`ibseg batch`: segment every case of a table."""

import argparse
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from ...errors import InputError
from ...settings import METHODS
from ..batch import FORMATS
from ..options import JOBS, TISSUES, add_alignment, add_anatomy, add_settings, add_tumour, given_settings
from ..terminal import say

if TYPE_CHECKING:
    from ..batch.cases import Entry
    from ..batch.work import Verdict


def add_to(commands: argparse._SubParsersAction) -> None:
    task = "Segment every case of a table, and carry on where an earlier run stopped"
    parser = commands.add_parser("batch", help=task, description=f"{task}.", allow_abbrev=False)
    parser.usage = "%(prog)s CASES.csv -o FOLDER [options]"
    cases = parser.add_argument_group("cases")
    add = cases.add_argument
    add(
        "table",
        type=Path,
        metavar="CASES.csv",
        help="A row for each case. It needs the column image, and may have case, control, mask, "
        "preoperative, plan and any option below.",
    )
    add(
        "--method",
        choices=[*JOBS, *METHODS],
        help="Default: update-plan for a case with a preoperative scan, tissues with an anatomy, one-sided with a "
        "control, and otherwise histogram.",
    )
    add_anatomy(cases, required=False)
    add_tumour(cases)
    add_alignment(cases)
    add = parser.add_argument_group("outputs").add_argument
    add("-o", "--output", type=Path, required=True, metavar="FOLDER", help="For the results and the summary.")
    add("--format", choices=FORMATS, default=FORMATS[0], help="Default: %(default)s.")
    for name, what in (("preview", "picture"), ("change-map", "change map"), ("confidence", "confidence volume")):
        add(f"--{name}", action="store_true", help=f"Also write the {what} of each case that has one.")
    add("--overwrite", action="store_true", help="Also replace files that were edited, or are not this case's.")
    add = parser.add_argument_group("workers").add_mutually_exclusive_group().add_argument
    add("--jobs", type=int, metavar="N", help="How many cases to run at once here. Default: one a core, up to 4.")
    add("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, whose workers see the same paths.")
    add_settings(parser, None)
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace) -> None:
    from ..batch.cases import Defaults, Destination, entries_of
    from ..batch.ledger import reserved
    from ..batch.pools import run_all
    from ..batch.summary import clear_summary, write_summary
    from ..batch.table import read_table

    if options.jobs is not None and options.jobs < 1:
        raise InputError("--jobs must be 1 or more.")
    if options.scheduler is not None and not options.scheduler.strip():
        raise InputError("--scheduler needs the address of a Dask scheduler.")
    table = read_table(options.table, options.method or (options.anatomy and TISSUES))
    folder = options.output.absolute()
    entries = entries_of(
        table,
        Defaults(
            options.method, options.preset, options.align, given_settings(options), options.anatomy, options.tumour
        ),
        Destination(folder, f".{options.format}", options.preview, options.change_map, options.confidence),
    )
    if table.own_headings:
        say(f"Note: These columns are only copied into the workbook: {', '.join(table.own_headings)}.")

    verdicts = {}
    with reserved(folder):
        clear_summary(folder, options.table, options.overwrite)
        with closing(run_all(entries, options.overwrite, options.jobs, options.scheduler)) as finished:
            for entry, verdict in finished:
                verdicts[entry.name] = verdict
                say(f"[{len(verdicts)}/{len(entries)}] {_account(entry, verdict)}")
        write_summary(
            folder, [(entry, verdicts[entry.name]) for entry in entries], table.own_headings, options.overwrite
        )
    say(f"Summary: {options.output / 'summary.xlsx'} and summary.csv")
    failures = sum(verdict.report is None for verdict in verdicts.values())
    if failures:
        raise InputError(f"{failures} of {len(entries)} cases failed. Mend them and run the same command again.")


def _account(entry: "Entry", verdict: "Verdict") -> str:
    state = "failed" if verdict.report is None else "up to date" if verdict.reused else "done"
    return " ".join([f"{entry.name}: {state}.", *verdict.warnings])
