"""One case: the paths and settings of a command, and what its input files hold."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..settings import ANATOMIES, method_named, paddings, resolve
from .options import JOBS, TISSUES, UPDATE_PLAN
from .reading import FileVolume, Source, read_control, read_mask, read_plan, read_scan
from .registering import TRANSFORM_SUFFIXES, Align
from .writing.images import VOLUME_SUFFIXES, suffix_of
from .writing.tables import TABLE_SUFFIXES


@dataclass(frozen=True)
class Case:
    """`method` may also be one of `JOBS`. The control of a plan's update is the preoperative scan.

    With `align`, each control is registered to the image; with `align_by`, that scan is, and they follow it. A `mask`
    that is a string is an anatomy.
    """

    method: str
    images: tuple[Source, ...]
    output: Path
    controls: tuple[Source, ...] = ()
    mask: Path | str | None = None
    mask_segments: tuple[str, ...] = ()
    control_segments: tuple[str, ...] = ()
    align: Align = False
    align_by: Path | None = None
    plan: Path | None = None
    control_output: Path | None = None
    change_map: Path | None = None
    confidence: Path | None = None
    transform: Path | None = None
    table: Path | None = None
    report: Path | None = None
    preview: Path | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def outputs(self) -> list[Path]:
        volumes = (self.output, self.control_output, self.change_map, self.confidence)
        return [path for path in (*volumes, self.transform, self.table, self.preview, self.report) if path]

    @property
    def inputs(self) -> list[Path]:
        others = filter(None, (self.mask_file, self.align_by, self.plan))
        return [*(source.path for source in self.images + self.controls), *others]

    @property
    def mask_file(self) -> Path | None:
        return self.mask if isinstance(self.mask, Path) else None


@dataclass(frozen=True)
class CaseFiles:
    """What a case's input files hold."""

    images: list[FileVolume]
    controls: list[FileVolume]
    mask: FileVolume | None
    guide: FileVolume | None
    plan: FileVolume | None

    @property
    def all(self) -> list[FileVolume]:
        return [*self.images, *self.controls, *filter(None, (self.mask, self.guide, self.plan))]

    @property
    def members(self) -> list[Path]:
        return [path for each in self.all for path in each.members]


def check_case(case: Case) -> dict[str, Any]:
    """Raise what can be known without opening a file, and return all the settings."""
    if case.method in JOBS:
        settings = _job_settings(case)
    else:
        settings = resolve(case.method, case.settings)
        method_named(case.method).check_control(bool(case.controls))
    if case.mask_segments and not case.mask_file:
        raise InputError("--mask-segment chooses a segment of the mask. Give the file with --mask.")
    if (case.align or case.align_by) and not case.controls:
        raise InputError("There is no control to align.")
    if (case.change_map or case.confidence) and not settings.get("refine", True):
        raise InputError("The change map and the confidence come from the refinement. Add --refine, or leave them out.")
    for path in filter(None, (case.output, case.control_output)):
        suffix_of(path)
    for path in filter(None, (case.change_map, case.confidence)):
        suffix_of(path, VOLUME_SUFFIXES)
    endings = (TRANSFORM_SUFFIXES, TABLE_SUFFIXES, [".json"], [".png"])
    for other, suffixes in zip((case.transform, case.table, case.report, case.preview), endings, strict=True):
        if other:
            suffix_of(other, suffixes)
    return settings


def _job_settings(case: Case) -> dict[str, Any]:
    if len(case.images) > 1:
        raise InputError(f"{case.method} takes one image, not {len(case.images)}.")
    if case.method == TISSUES and case.settings["anatomy"] not in ANATOMIES:
        raise InputError(f"Named tissues need the anatomy {' or '.join(ANATOMIES)}, not {case.settings['anatomy']!r}.")
    if case.method == UPDATE_PLAN:
        if len(case.controls) != 1:
            raise InputError(f"{case.method} needs one preoperative scan, not {len(case.controls)}.")
        if case.settings["tumour"] is not None and not case.plan:
            raise InputError("The tumour is one of the plan's segments, but no plan was given.")
    return dict(case.settings)


def read_case(case: Case) -> CaseFiles:
    as_labels = case.settings.get("control_is_labels", False)
    keeps, control_keeps = (padding is None for padding in paddings({"padding": "auto", **case.settings}))
    image, *channels = (read_scan(replace(source, keeps_padding=keeps)) for source in case.images)
    if case.method == UPDATE_PLAN:
        before = read_scan(case.controls[0])
        return CaseFiles([image], [before], None, None, read_plan(case.plan, before) if case.plan else None)
    guide = read_scan(Source(case.align_by, option_prefix=None)) if case.align_by else None
    controls = [
        read_control(replace(source, keeps_padding=control_keeps), guide or image, as_labels, case.control_segments)
        for source in case.controls
    ]
    return CaseFiles(
        [image, *(channel.laid_on(image) for channel in channels)],
        controls if case.align and not guide else [control.laid_on(guide or image) for control in controls],
        read_mask(case.mask_file, case.mask_segments, image=image) if case.mask_file else None,
        guide,
        None,
    )
