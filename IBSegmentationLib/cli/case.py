"""One case, from paths and settings to written files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from .. import __version__
from ..errors import InputError
from ..jobs.segmenting import Outcome, segment_volumes
from ..notes import doubts
from ..progress import Callback, Progress
from ..settings import method_named, paddings, resolve
from ..volumes import Volume
from .reading import FileVolume, Source, read_control, read_mask, read_scan
from .registering import Align, align, doubts_in_errors
from .writing.images import VOLUME_SUFFIXES, check_format_holds, suffix_of, write_image
from .writing.outputs import Writer, check_outputs, write_all
from .writing.report import FORMAT_VERSION, segmentation_entry, source_entry, write_report


@dataclass(frozen=True)
class Case:
    """With `align`, each control is registered to the image; with `align_by`, that scan is, and they follow it."""

    method: str
    images: tuple[Source, ...]
    output: Path
    controls: tuple[Source, ...] = ()
    mask: Path | None = None
    mask_segments: tuple[str, ...] = ()
    control_segments: tuple[str, ...] = ()
    align: Align = False
    align_by: Path | None = None
    control_output: Path | None = None
    change_map: Path | None = None
    confidence: Path | None = None
    report: Path | None = None
    preview: Path | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def outputs(self) -> list[Path]:
        paths = (self.output, self.control_output, self.change_map, self.confidence, self.preview, self.report)
        return [path for path in paths if path]

    @property
    def inputs(self) -> list[Path]:
        return [*(source.path for source in self.images + self.controls), *filter(None, (self.mask, self.align_by))]


@dataclass(frozen=True)
class CaseFiles:
    """What a case's input files hold."""

    images: list[FileVolume]
    controls: list[FileVolume]
    mask: FileVolume | None
    guide: FileVolume | None

    @property
    def all(self) -> list[FileVolume]:
        return [*self.images, *self.controls, *filter(None, (self.mask, self.guide))]


def run_case(case: Case, *, overwrite: bool = False, progress: Callback | None = None) -> dict[str, Any]:
    """Read, segment and write, and return the report. It prints nothing, and on any error it writes nothing."""
    check_case(case)
    check_outputs(case.outputs, case.inputs, overwrite=overwrite)
    steps = Progress(progress)
    steps(0, "Reading")
    report, writers = segment_case(case, read_case(case), steps.part(0.1, 0.9))
    steps(0.9, "Writing")
    write_all(writers, overwrite=overwrite)
    return report


def check_case(case: Case) -> dict[str, Any]:
    """Raise what can be known without opening a file, and return all the settings."""
    settings = resolve(case.method, case.settings)
    method_named(case.method).check_control(bool(case.controls))
    if case.mask_segments and not case.mask:
        raise InputError("--mask-segment chooses a segment of the mask. Give the file with --mask.")
    if (case.align or case.align_by) and not case.controls:
        raise InputError("There is no control to align.")
    if (case.change_map or case.confidence) and not settings["refine"]:
        raise InputError("The change map and the confidence come from the refinement. Add --refine, or leave them out.")
    for path in filter(None, (case.output, case.control_output)):
        suffix_of(path)
    for path in filter(None, (case.change_map, case.confidence)):
        suffix_of(path, VOLUME_SUFFIXES)
    for other, suffix in ((case.report, ".json"), (case.preview, ".png")):
        if other:
            suffix_of(other, [suffix])
    return settings


def read_case(case: Case) -> CaseFiles:
    as_labels = case.settings.get("control_is_labels", False)
    keeps, control_keeps = (padding is None for padding in paddings({"padding": "auto", **case.settings}))
    image, *channels = (read_scan(replace(source, keeps_padding=keeps)) for source in case.images)
    guide = read_scan(Source(case.align_by, option_prefix=None)) if case.align_by else None
    controls = [
        read_control(replace(source, keeps_padding=control_keeps), guide or image, as_labels, case.control_segments)
        for source in case.controls
    ]
    return CaseFiles(
        [image, *(channel.laid_on(image) for channel in channels)],
        controls if case.align and not guide else [control.laid_on(guide or image) for control in controls],
        read_mask(case.mask, case.mask_segments, image=image) if case.mask else None,
        guide,
    )


def segment_case(case: Case, scans: CaseFiles, progress: Progress) -> tuple[dict[str, Any], dict[Path, Writer]]:
    """The report, and a writer for each output."""
    own_scans = [scans.images[0], *scans.controls[:1]]
    asked = case.settings.get(method_named(case.method).count) or 1
    _check_formats(case, own_scans, asked if isinstance(asked, tuple) else (asked, asked))
    controls, motions = list[Volume](scans.controls), list[dict[str, Any]]()
    if case.align or scans.guide:
        anyway = case.align == "anyway"
        controls, motions = align(scans.images[0], controls, scans.guide, progress.part(0, 0.6), anyway=anyway)
        progress = progress.part(0.6, 1)
    with doubts_in_errors(motions):
        outcomes = segment_volumes(case.method, scans.images, controls, scans.mask, progress=progress, **case.settings)
    _check_formats(case, own_scans, [outcome.result.count for outcome in outcomes])
    report = _report(case, scans, own_scans, outcomes, motions)
    return report, _writers(case, own_scans, outcomes, report)


def _check_formats(case: Case, scans: Sequence[FileVolume], counts: Sequence[int]) -> None:
    for path, scan, count in zip((case.output, case.control_output), scans, counts, strict=False):
        if path:
            check_format_holds(path, scan, count)
    for path in filter(None, (case.change_map, case.confidence)):
        check_format_holds(path, scans[0])


def _report(
    case: Case,
    scans: CaseFiles,
    own_scans: Sequence[FileVolume],
    outcomes: Sequence[Outcome],
    motions: list[dict[str, Any]],
) -> dict[str, Any]:
    notes = [
        *(note for scan in scans.all for note in scan.notes),
        *(note for motion in motions for note in motion["notes"]),
        *(note for outcome in outcomes for note in outcome.result.notes),
    ]
    return {
        "format_version": FORMAT_VERSION,
        "software_version": __version__,
        "method": case.method,
        "settings": outcomes[0].result.settings,
        "inputs": {
            "images": [source_entry(source) for source in case.images],
            "controls": [source_entry(source) for source in case.controls],
            "control_segments": list(case.control_segments),
            "mask": case.mask and {"path": str(case.mask), "segments": list(case.mask_segments)},
            "align_by": case.align_by and str(case.align_by),
        },
        "notes": list(dict.fromkeys(notes)),
        "doubts": list(dict.fromkeys(doubts(notes))),
        "registrations": motions,
        "segmentations": list(map(segmentation_entry, own_scans, outcomes, (case.output, case.control_output), (0, 1))),
    }


def _writers(
    case: Case, scans: Sequence[FileVolume], outcomes: Sequence[Outcome], report: dict[str, Any]
) -> dict[Path, Writer]:
    """Everything lies on its input's grid as the file gives it, whatever `--align` has moved."""
    writers: dict[Path, Writer] = {}
    for path, scan, outcome in zip((case.output, case.control_output), scans, outcomes, strict=False):
        if path:
            labels = Volume(outcome.result.labels, scan.ijk_to_ras)
            writers[path] = partial(write_image, labels, segments=outcome.segments, like=scan)
    for path, kind in ((case.change_map, "change"), (case.confidence, "confidence")):
        if path:
            values = getattr(outcomes[0].result, kind)
            if values is None:
                raise InputError(f"Cannot write {path}: this result has no {kind} map.")
            writers[path] = partial(write_image, Volume(values, scans[0].ijk_to_ras), like=scans[0])
    if case.preview:
        from .writing.preview import write_preview

        writers[case.preview] = partial(write_preview, scans, [outcome.result.labels for outcome in outcomes], report)
    if case.report:
        writers[case.report] = partial(write_report, report)
    return writers
