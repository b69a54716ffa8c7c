"""Run a function inside Slicer, and print the lines that it has added to `figures.md`."""

import argparse
import json
import tempfile
from pathlib import Path

from Testing import CHECKOUT

from .__main__ import run_slicer, show
from .judging import Record, judge


def main(command, description, module, parts):
    """The command's arguments are the Slicer executable and one of `parts`, which are functions of `module`."""
    parser = argparse.ArgumentParser(prog=f"python -m {command}", description=description)
    parser.add_argument("slicer", type=Path, help="the Slicer executable")
    parser.add_argument("part", choices=parts, help="cpu is timing for a busy machine")
    parser.set_defaults(module=CHECKOUT / "IBSegmentation", keep=None, minutes=15)
    arguments = parser.parse_args()
    scenarios = {arguments.part: (module, arguments.part)}
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        (scratch / "figures.md").touch()
        exit_code = run_slicer(arguments, scenarios, scratch, measuring_memory=False)
        print((scratch / "figures.md").read_text("utf-8"))
        left = json.loads((scratch / "records.json").read_text("utf-8"))
        log = Path(left["log"]).read_text("utf-8", "replace")
    findings = judge(scenarios, {name: Record(**each) for name, each in left["records"].items()}, log, exit_code)
    failures = {name: finding for name, finding in findings.items() if finding.faults}
    show(failures)
    return int(bool(failures))
