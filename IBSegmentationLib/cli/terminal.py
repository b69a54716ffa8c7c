"""What the user sees in the terminal."""

import os
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import IO, Any, TextIO

from ..progress import Callback
from ..settings import METHODS

OUT_OF_MEMORY = "There is not enough memory. Crop the image, or resample it to larger voxels."

_MOST_ROWS = 20
_DIVERTING = threading.RLock()


def say(text: str, stream: TextIO | None = None) -> None:
    """Print one line. A line break or a control code in a name is shown as its escape."""
    stream = stream or sys.stdout
    line = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
    encoding = stream.encoding or "utf-8"
    print(line.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def summarise(report: Mapping[str, Any]) -> None:
    for note in report["notes"]:
        say(f"{'Warning' if note in report['doubts'] else 'Note'}: {note}")
    for entry in report["registrations"]:
        summarise_registration(entry)
    for entry in report["segmentations"]:
        kept = f" (MIR {entry['mir']:.3f})" if report["method"] in METHODS else ""
        say(f"{entry['output'] or 'The control (not saved)'}: {headline(entry)}{kept}")
        shown = entry["segments"][:_MOST_ROWS]
        width = max(len(segment["name"]) for segment in shown)
        for segment in shown:
            before = segment.get("volume_before_ml")
            was = "" if before is None else f"  (was {size_of({'volume_ml': before})})"
            say(f"  {segment['name']:<{width}}  {size_of(segment):>16}{was}")
        if entry["count"] > len(shown):
            say(f"  and {entry['count'] - len(shown):,} more")
        if report["change_map"] and entry["changed_voxels"] is not None:
            changed = size_of({"voxels": entry["changed_voxels"], "volume_ml": entry["changed_ml"]})
            say(f"  Differs between the two scans: {changed}")


def summarise_registration(entry: Mapping[str, Any]) -> None:
    # The information is that of the rigid step, so it says nothing of a deformation.
    match = f": normalised mutual information {entry['nmi_before']:.3f} before, {entry['nmi_after']:.3f} after"
    is_rigid = entry["largest_shift_mm"] is None
    say(f"Registered {entry['moving']}, {'' if entry['confident'] else 'NOT '}confidently{match * is_rigid}.")


def headline(entry: Mapping[str, Any]) -> str:
    if "largest_shift_mm" not in entry:
        return f"{entry['count']:,} {'segment' if entry['count'] == 1 else 'segments'}"
    extent = entry["extent_of_resection"]
    shift = f"largest shift {entry['largest_shift_mm']:.1f} mm{'' if entry['confident'] else ', NOT to be trusted'}"
    return shift if extent is None else f"extent of resection {100 * extent:.0f} %, {shift}"


def size_of(segment: Mapping[str, Any]) -> str:
    millilitres = segment["volume_ml"]
    if millilitres is None:
        return f"{segment['voxels']:,} voxels"
    return f"{millilitres:,.1f} mL" if millilitres >= 1 else f"{millilitres:.2g} mL"


@contextmanager
def progress_bar() -> Iterator[Callback | None]:
    """A callback that draws a bar, or None where there is no terminal to draw on."""
    if not sys.stderr.isatty():
        yield None
        return
    from tqdm import tqdm

    with tqdm(total=1.0, leave=False, bar_format="{desc:<32} {percentage:3.0f}%|{bar}| {elapsed}") as bar:

        def show(fraction: float, stage: str) -> None:
            bar.update(fraction - bar.n)
            if stage != bar.desc:
                bar.set_description_str(stage)

        yield show


@contextmanager
def silenced() -> Iterator[IO[bytes]]:
    """Divert what the file libraries print into a scratch file.

    Some write straight to the process's streams, past ITK's warning switch. The threads of a Dask worker take turns.
    """
    with _DIVERTING, ExitStack() as stack:
        sink = stack.enter_context(tempfile.TemporaryFile())
        for descriptor, stream in ((1, sys.stdout), (2, sys.stderr)):
            stream.flush()
            original = os.dup(descriptor)
            stack.callback(os.close, original)
            stack.callback(os.dup2, original, descriptor)
            os.dup2(sink.fileno(), descriptor)
        yield sink
