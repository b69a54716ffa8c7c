"""The command's verdicts, with a script in the place of Slicer."""

import sys

import pytest

from . import catalogue
from .__main__ import main
from .judging import MARK, SHUT_DOWN, START_UP, Record, judge

VTK_ERROR = "[ERROR][VTK] 02.01.2027 18:00:00 [vtkSegmentation] (file.cxx:1) - No such segment\nin two lines"
FLAT = [900, 902, 899, 901, 930, 931, 929, 930, 930, 931][::-1]


def log_of(**entries):
    """A log of the scenarios `first` and `second`, with these entries in them."""
    lines = [entries.get("start_up", "[DEBUG][Qt] 02.01.2027 18:00:00 [] (unknown:0) - Session start")]
    for name in ("first", "second", SHUT_DOWN):
        lines += [f"[INFO][Python] 02.01.2027 18:00:00 [Python] (inside.py:1) - {MARK}{name}", entries.get(name, "")]
    return "\n".join(lines)


def failed(log=None, exit_code=0, **records):
    findings = judge(["first", "second"], {"first": Record(), "second": Record()} | records, log or log_of(), exit_code)
    return [name for name, finding in findings.items() if finding.faults]


def test_a_clean_run_passes_though_it_warns():
    assert failed(log_of(first="[WARNING][Qt] libpng warning, not an [ERROR]"), second=Record(megabytes=FLAT)) == []


@pytest.mark.parametrize(
    "entry", [VTK_ERROR, "[CRITICAL][Qt] failed", "[INFO][Stream] Traceback (most recent call last):\n  File"]
)
def test_an_error_or_a_traceback_in_the_log_fails_its_scenario(entry):
    assert failed(log_of(first=entry)) == ["first"]
    assert failed(log_of(start_up=entry)) == [START_UP]
    assert failed(f"{log_of()}\n{entry}") == [SHUT_DOWN]


def test_the_terminal_counts_unless_the_line_is_empty():
    line = "[CRITICAL][FD] 02.01.2027 18:00:00 [] (unknown:0) -"
    assert failed(log_of(start_up=line, second=f"{line} failed (unknown:0) -")) == ["second"]


def test_a_scenario_that_raises_fails():
    assert failed(second=Record(traceback="AssertionError")) == ["second"]


def test_memory_that_grows_fails_but_one_late_step_does_not():
    assert failed(first=Record(megabytes=[900 + 3 * cycle + cycle % 2 for cycle in range(10)])) == ["first"]
    assert failed(first=Record(megabytes=[900] * 8 + [960] * 2)) == []


def test_a_crash_fails():
    assert failed(exit_code=-11) == [SHUT_DOWN]
    findings = judge(["first", "second"], {}, log_of().partition(f"{MARK}second")[0], 0)
    assert findings["first"].faults and findings["second"].faults


def test_a_log_that_is_not_being_written_fails():
    assert failed(log=" ") == [START_UP]


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a script")
@pytest.mark.parametrize(
    ("entry", "ending", "code", "printed"),
    [
        ("", "", 0, "passed  memory"),
        (VTK_ERROR, "", 1, "No such segment"),
        ("", "os.remove('records.json'); print('no display')", 1, "no display"),
        ("", "time.sleep(600)", 1, "stopped before it had finished"),
    ],
)
def test_the_command(tmp_path, capsys, entry, ending, code, printed):
    log = f"[INFO] {MARK}memory\n{entry}\n[INFO] {MARK}{SHUT_DOWN}"
    left = {"application": "A stand-in", "log": str(tmp_path / "log"), "records": {"memory": {"megabytes": FLAT}}}
    (tmp_path / "log").write_text(log)
    slicer = tmp_path / "Slicer"
    slicer.write_text(
        f"#!{sys.executable}\nimport json, os, pathlib, sys, time\n"
        "assert {'--disable-settings', '--ignore-slicerrc'} <= set(sys.argv)\n"
        f"pathlib.Path('records.json').write_text(json.dumps({left!r}))\n{ending}"
    )
    slicer.chmod(0o755)
    assert main([str(slicer), "--only", "memory", "--minutes", "0.01" if "sleep" in ending else "5"]) == code
    assert printed in capsys.readouterr().out


def test_a_misspelt_scenario_is_refused_with_the_names(capsys):
    with pytest.raises(SystemExit):
        main([sys.executable, "--only", "memroy"])
    assert ", ".join(catalogue.checks()) in capsys.readouterr().err
