"""What counts as a failure: a traceback, an error in Slicer's log, memory that grows, or a run that broke off."""

import itertools
import re
import statistics
from dataclasses import dataclass, field

START_UP, SHUT_DOWN = "start-up", "shut-down"
# Logged before each scenario, so that the entries after it are laid at that scenario's door.
MARK = "Scenario begins: "
MOST_MEGABYTES_A_CYCLE = 1.0

_ENTRY = re.compile(r"^(?=\[(?:TRACE|DEBUG|STATUS|INFO|WARNING|ERROR|CRITICAL|FATAL)\])", re.MULTILINE)
# Slicer's own watcher of the terminal sometimes logs one as it starts.
_EMPTY_LINE = re.compile(r"\[CRITICAL\]\[FD\][^(]*\(unknown:0\) -")
_ERRORS = ("[ERROR]", "[CRITICAL]", "[FATAL]")


@dataclass
class Record:
    """What a scenario left: its traceback if it raised, and the megabytes in use after each cycle if it has cycles."""

    traceback: str = ""
    megabytes: list[float] = field(default_factory=list)


@dataclass
class Finding:
    faults: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def growth(megabytes):
    """Megabytes a cycle, as the median slope over all pairs: the allocator's single steps do not count."""
    pairs = itertools.combinations(enumerate(megabytes), 2)
    return statistics.median((later - earlier) / (j - i) for (i, earlier), (j, later) in pairs)


def judge(names, records, log, exit_code):
    """A finding for start-up, each scenario that was asked for, and shut-down."""
    findings = {name: Finding() for name in (START_UP, *names, SHUT_DOWN)}
    current = findings[START_UP]
    for entry in map(str.strip, _ENTRY.split(log)):
        if _EMPTY_LINE.fullmatch(entry):
            continue
        if entry.startswith(_ERRORS) or "Traceback (most recent call last)" in entry:
            current.faults.append(entry)
        elif entry.startswith("[WARNING]"):
            current.remarks.append(entry)
        elif MARK in entry:
            current = findings[entry.partition(MARK)[2].split()[0]]
    if current is not findings[SHUT_DOWN]:
        current.faults.append("Slicer's log ends here.")
    for name in names:
        record, finding = records.get(name, Record("It did not run to its end.")), findings[name]
        if record.traceback:
            finding.faults.append(record.traceback)
        if record.megabytes:
            slope = growth(record.megabytes)
            kind = finding.faults if slope > MOST_MEGABYTES_A_CYCLE else finding.remarks
            kind.append(f"Memory changes by {slope:+.2f} MB a cycle: {[round(each) for each in record.megabytes]}")
    if exit_code:
        findings[SHUT_DOWN].faults.append(f"Slicer exited with code {exit_code}.")
    return findings
