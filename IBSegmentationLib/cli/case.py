"""One case, from paths and settings to written files."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from .. import __version__
from ..pipeline import segment_volumes
from ..progress import Callback, Progress
from ..segments import describe
from ..settings import method_named, resolve
from ..volumes import Volume
from .labelmaps import check_format_holds, suffix_of, write_labels
from .outputs import Writer, check_outputs, write_all
from .reading import Source, read_mask, read_scan
from .report import FORMAT_VERSION, segmentation_entry, write_report


@dataclass(frozen=True)
class Case:
    method: str
    image: Source
    output: Path
    control: Source | None = None
    mask: Path | None = None
    mask_segments: tuple[str, ...] = ()
    control_output: Path | None = None
    report: Path | None = None
    preview: Path | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)


def run_case(case: Case, *, overwrite: bool = False, progress: Callback | None = None) -> dict[str, Any]:
    """Read, segment and write, and return the report. It prints nothing, and on any error it writes nothing."""
    steps = Progress(progress)
    asked = resolve(case.method, case.settings)[method_named(case.method).count] or 1
    _check_paths(case, overwrite)
    steps(0, "Reading")
    scans = [read_scan(source) for source in (case.image, case.control) if source]
    mask = read_mask(case.mask, case.mask_segments) if case.mask else None
    outputs = (case.output, case.control_output)
    for path, scan, count in zip(outputs, scans, asked if isinstance(asked, tuple) else (asked, asked), strict=False):
        if path:
            check_format_holds(path, scan.volume, count)

    outcomes = segment_volumes(
        case.method,
        scans[0].volume,
        scans[1].volume if case.control else None,
        mask.volume if mask else None,
        progress=steps.part(0.1, 0.9),
        **case.settings,
    )

    steps(0.9, "Writing")
    writers: dict[Path, Writer] = {}
    entries = []
    for path, scan, outcome in zip(outputs, scans, outcomes, strict=False):
        if path:
            check_format_holds(path, scan.volume, outcome.result.count)
        segments = describe(outcome.result)
        entries.append(segmentation_entry(scan, outcome.result, segments, path))
        if path:
            writers[path] = partial(write_labels, Volume(outcome.result.labels, scan.volume.ijk_to_ras), segments)
    results = [outcome.result for outcome in outcomes]
    report = {
        "format_version": FORMAT_VERSION,
        "software_version": __version__,
        "method": case.method,
        "settings": results[0].settings,
        "inputs": _inputs(case),
        "notes": list(dict.fromkeys(note for each in (*scans, mask, *results) if each for note in each.notes)),
        "segmentations": entries,
    }
    if case.report:
        writers[case.report] = partial(write_report, report)
    if case.preview:
        from .preview import write_preview

        writers[case.preview] = partial(write_preview, scans, [result.labels for result in results], report)
    write_all(writers, overwrite=overwrite)
    return report


def _check_paths(case: Case, overwrite: bool) -> None:
    for path in filter(None, (case.output, case.control_output)):
        suffix_of(path)
    for other, suffix in ((case.report, ".json"), (case.preview, ".png")):
        if other:
            suffix_of(other, [suffix])
    outputs = (case.output, case.control_output, case.report, case.preview)
    inputs = (case.image.path, case.control.path if case.control else None, case.mask)
    check_outputs(list(filter(None, outputs)), list(filter(None, inputs)), overwrite=overwrite)


def _inputs(case: Case) -> dict[str, Any]:
    inputs: dict[str, Any] = {
        role: source and {"path": str(source.path), "frame": source.frame, "series": source.series}
        for role, source in (("image", case.image), ("control", case.control))
    }
    return inputs | {"mask": case.mask and {"path": str(case.mask), "segments": list(case.mask_segments)}}
