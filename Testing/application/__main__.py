"""Run the self-test, the tutorials, the effect and the other scenarios inside a Slicer application.

It fails on a Python traceback, on an error in Slicer's log, and on memory that grows over ten cycles. It starts a
Slicer of its own with temporary settings, so your settings and scenes are not touched.
"""

import argparse
import collections
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import psutil

from Testing import CHECKOUT

from . import catalogue
from .judging import Record, judge


def parse(words):
    parser = argparse.ArgumentParser(prog="python -m Testing.application", description=__doc__)
    parser.add_argument("slicer", type=Path, help="the Slicer executable")
    parser.add_argument("--pictures", action="store_true", help="remake the manual's pictures; needs ../shared/data")
    parser.add_argument("--only", action="append", metavar="NAME", help="a scenario or picture; may be repeated")
    parser.add_argument(
        "--module",
        type=Path,
        default=CHECKOUT / "IBSegmentation",
        metavar="FOLDER",
        help="the folder of the IBSegmentation.py to test, such as an installed one; default: this checkout's",
    )
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the log and a screenshot of each scenario")
    parser.add_argument("--minutes", type=float, default=30, help="stop Slicer after this long; default: 30")
    arguments = parser.parse_args(words)
    offered = catalogue.pictures() if arguments.pictures else catalogue.checks()
    if unknown := set(arguments.only or ()) - offered.keys():
        parser.error(f"there is no {', '.join(sorted(unknown))}; choose from {', '.join(offered)}")
    if not arguments.slicer.is_file():
        parser.error(f"{arguments.slicer} is not a file")
    if not (arguments.module / "IBSegmentation.py").is_file():
        parser.error(f"{arguments.module} does not hold IBSegmentation.py")
    return arguments, {name: offered[name] for name in arguments.only or offered}


def run_slicer(arguments, scenarios, scratch, measuring_memory=True):
    """The exit code. Slicer leaves `records.json` in `scratch`, and what it prints in `output.txt`."""
    plan = {"scenarios": scenarios, "python": sys.executable, "keep": arguments.keep and str(arguments.keep.resolve())}
    (scratch / "plan.json").write_text(json.dumps(plan), "utf-8")
    command = [arguments.slicer.resolve(), "--no-splash", "--disable-settings", "--ignore-slicerrc"]
    command += ["--additional-module-path", arguments.module.resolve()]
    command += ["--python-script", Path(__file__).with_name("start.py")]
    # Slicer keeps its log, its cache and unpacked scenes in the temporary folder.
    environment = os.environ | dict.fromkeys(("TMPDIR", "TEMP", "TMP", "IBSEGMENTATION_SCRATCH"), str(scratch))
    # Left to itself, glibc keeps tens of freed megabytes, now more and now fewer, which would hide a leak or mimic one.
    # The setting slows numpy down.
    environment |= {"MALLOC_MMAP_THRESHOLD_": "65536"} if measuring_memory else {}
    environment.pop("PYTHONPATH", None)
    with (scratch / "output.txt").open("wb") as output:
        process = psutil.Popen(command, env=environment, cwd=scratch, stdout=output, stderr=subprocess.STDOUT)
        try:
            return process.wait(60 * arguments.minutes)
        except (psutil.TimeoutExpired, KeyboardInterrupt):
            # The executable is a launcher, and the application is its child.
            for each in (*process.children(recursive=True), process):
                with contextlib.suppress(psutil.NoSuchProcess):
                    each.kill()
            print("Slicer was stopped before it had finished.")
            return process.wait()


def show(findings):
    for name, finding in findings.items():
        print(f"{'FAILED' if finding.faults else 'passed'}  {name}")
        for text, count in collections.Counter(finding.faults + finding.remarks).items():
            print(textwrap.indent(text if count == 1 else f"{count} times: {text}", " " * 8))


def main(words=None):
    arguments, scenarios = parse(words)
    if arguments.keep:
        arguments.keep.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        exit_code = run_slicer(arguments, scenarios, scratch)
        if not (scratch / "records.json").is_file():
            print((scratch / "output.txt").read_text("utf-8", "replace"))
            print(f"FAILED  Slicer exited with code {exit_code} before the first scenario.")
            return 1
        left = json.loads((scratch / "records.json").read_text("utf-8"))
        log = Path(left["log"]).read_text("utf-8", "replace")
    if arguments.keep:
        (arguments.keep / "Slicer.log").write_text(log, "utf-8")
    print(left["application"])
    findings = judge(scenarios, {name: Record(**each) for name, each in left["records"].items()}, log, exit_code)
    show(findings)
    return int(any(finding.faults for finding in findings.values()))


if __name__ == "__main__":
    sys.exit(main())
