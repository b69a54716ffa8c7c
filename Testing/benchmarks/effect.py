"""Outlining in the Slicer application, with mouse events. Prints the tables of docs/effect.md and its tutorial."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from Testing import CHECKOUT
from Testing.application.__main__ import run_slicer, show
from Testing.application.judging import Record, judge


def main():
    parser = argparse.ArgumentParser(prog="python -m Testing.benchmarks.effect", description=__doc__)
    parser.add_argument("slicer", type=Path, help="the Slicer executable")
    parser.add_argument("part", choices=("tutorial", "timing", "cpu"), help="cpu is timing for a busy machine")
    parser.set_defaults(module=CHECKOUT / "IBSegmentation", keep=None, minutes=15)
    arguments = parser.parse_args()
    scenarios = {arguments.part: ("Testing.application.outlining_figures", arguments.part)}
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


if __name__ == "__main__":
    sys.exit(main())
