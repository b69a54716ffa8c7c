"""Updating a preoperative plan on a scan taken during or after the operation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from .. import __version__
from ..errors import InputError
from ..notes import Note, doubts
from ..progress import Callback, Progress
from ..registration import Registration
from ..registration.deformable import concluded
from ..registration.images import as_volume
from ..registration.overlay import MOST_VOXELS, overlaid
from ..registration.rigid import read_levels
from ..volumes import TERMINOLOGY, Category, Volume
from ..volumes.outlines import Outline, labelmap_outlines
from ..volumes.segments import FORMAT_VERSION, TAG_PREFIX, Segment
from .surgery.anatomy import find_anatomy
from .surgery.carrying import Carrier
from .surgery.doubts import doubts_about
from .surgery.rounds import find
from .surgery.strays import notes_on_strays

CAVITY = Category("Cavity", (0.0, 200 / 255, 1.0))
RESIDUAL = Category("Residual tumour", (1.0, 40 / 255, 40 / 255))
_NAMES = ("the new scan", "the preoperative scan")


@dataclass(frozen=True, eq=False)
class UpdatedSegment:
    """A segment on the new scan: where `layer`, on that scan's grid, has the value `segment.label`.

    Segments that do not overlap may share a layer. `segment.tags` holds the terminology. `planned` is the plan's
    outline that it comes from, and None for the cavity and the residual tumour, which have no volume before.
    """

    segment: Segment
    layer: Volume
    millilitres: float
    millilitres_before: float | None = None
    planned: Outline | None = None

    @property
    def voxels(self) -> np.ndarray:
        return self.layer.voxels == self.segment.label


@dataclass(frozen=True, eq=False)
class PlanUpdate:
    """What has become of a plan.

    Attributes
    ----------
    carried
        Each segment of the plan, in its order, less what was removed. One that is gone is empty.
    cavity_segment, residual_segment
        The cavity, which may be empty, and what is left of the tumour, which is None if none was chosen.
    tumour_segment
        The tumour among `carried`, or None.
    extent_of_resection
        The share of the preoperative tumour that is gone, from 0 to 1. None without one, or if not `confident`.
    registration
        From the new scan, as the fixed one, to the preoperative one.
    confident
        Whether the registration is to be trusted, also at the tumour. If not, a "doubt" among the notes says why.
    """

    carried: tuple[UpdatedSegment, ...]
    cavity_segment: UpdatedSegment
    residual_segment: UpdatedSegment | None
    tumour_segment: UpdatedSegment | None
    extent_of_resection: float | None
    registration: Registration
    confident: bool
    notes: tuple[Note, ...]

    @property
    def segments(self) -> tuple[UpdatedSegment, ...]:
        return (*self.carried, self.cavity_segment, *filter(None, [self.residual_segment]))

    @property
    def labels(self) -> np.ndarray:
        """The carried segments under their values in the plan. Where they overlap, the later one counts."""
        values = [each.planned.label for each in self.carried if each.planned is not None]
        labels = np.zeros(self.cavity_segment.layer.shape, np.min_scalar_type(max(values, default=0)))
        for each, value in zip(self.carried, values, strict=True):
            labels[each.voxels] = value
        return labels

    @property
    def cavity(self) -> np.ndarray:
        return self.cavity_segment.voxels

    @property
    def residual(self) -> np.ndarray:
        """All false if no tumour was chosen."""
        left = self.residual_segment
        return np.zeros(self.cavity_segment.layer.shape, bool) if left is None else left.voxels

    @property
    def transform(self) -> sitk.Transform:
        """From points of the new scan to points of the preoperative one, in LPS."""
        return self.registration.transform

    @property
    def largest_shift(self) -> float:
        """In millimetres, apart from the move of the whole head."""
        assert self.registration.deformation is not None
        return self.registration.deformation.largest_shift


def update_plan(
    new: sitk.Image,
    preoperative: sitk.Image,
    plan: sitk.Image | None = None,
    tumour: int | None = None,
    *,
    progress: Callback | None = None,
) -> PlanUpdate:
    """Follows the brain shift between two scans of a head, carries the plan over, and finds what was removed.

    `plan` is a labelmap that lines up with the preoperative scan, on any grid, and `tumour` one of its values.

    >>> update = ib.update_plan(intraoperative, preoperative, plan, tumour=1)  # doctest: +SKIP
    >>> update.extent_of_resection, update.cavity.sum()  # doctest: +SKIP
    """
    outlines = {} if plan is None else labelmap_outlines(as_volume(plan, "the plan"))
    if tumour is not None and tumour not in outlines:
        found = "no plan was given" if plan is None else f"the plan has {', '.join(map(str, outlines)) or 'none'}"
        raise InputError(f"{{tumour}} must be one of the plan's values, but it is {tumour!r} and {found}.", "tumour")
    return update_volumes(
        as_volume(new, _NAMES[0]),
        as_volume(preoperative, _NAMES[1]),
        list(outlines.values()),
        None if tumour is None else outlines[tumour],
        progress=progress,
    )


def update_volumes(
    new: Volume,
    preoperative: Volume,
    plan: Sequence[Outline] = (),
    tumour: Outline | None = None,
    *,
    progress: Callback | None = None,
) -> PlanUpdate:
    """`update_plan` for volumes. The plan's outlines may overlap and lie on any grids; `tumour` is one of them."""
    report = Progress(progress)
    if tumour is not None and tumour not in plan:
        raise InputError("The tumour must be one of the plan's segments.")
    if tumour is not None and not (tumour.layer.voxels == tumour.label).any():
        raise InputError(f'The segment "{tumour.category.name}" is empty, so it cannot be the tumour.')
    strays = notes_on_strays(plan, preoperative)
    *levels, notes = read_levels(new, preoperative, None, None, MOST_VOXELS, report.part(0, 0.05), _NAMES)
    overlay = overlaid(levels[0], levels[1], np.eye(4), report.part(0.05, 0.25))
    anatomy = find_anatomy(overlay, tumour, report.part(0.25, 0.35, "Finding the brain"))
    overlay = anatomy.overlay
    findings = find(anatomy, report.part(0.35, 0.9))
    report(0.9, "Checking")
    registration = concluded(overlay, findings.field, findings.agreement)

    carrying = report.part(0.9, 1, "Carrying the plan")
    carrying(0)
    still = Carrier.onto(new)
    cavity = gone = np.zeros(new.shape, bool)
    if (site := findings.site) is not None:
        placed = overlay.frame_to_ras @ site.grid.ijk_to_frame
        cavity = still.above_half(Volume(site.cavity, placed), carrying.part(0, 0.1))
        gone = gone if tumour is None else still.above_half(Volume(site.gone, placed), carrying.part(0.1, 0.2))
    carrier = still.through(registration.to_moving) if plan else still
    carried = _carried(plan, tumour, new, carrier, cavity, gone, carrying.part(0.2, 1))
    left = None if tumour is None else carried[plan.index(tumour)]
    found = cavity.astype(np.uint8)
    if left is not None:
        found[left.voxels] = 2
    layer = _on_grid_of(new, found)
    notes = [*registration.notes, *anatomy.notes, *doubts_about(findings, anatomy), *strays, *notes]
    confident = not doubts(notes)
    extent = None
    if left is not None and left.millilitres_before and confident:
        remaining = carrier.source_millilitres(left.voxels)
        extent = max(1 - remaining / left.millilitres_before, 0.0) if cavity.any() else 0.0
        if cavity.any() and abs(remaining - left.millilitres) > 0.01 * left.millilitres_before:
            text = (
                f"The residual tumour measured {remaining:.1f} mL before it shifted. The extent of resection uses that."
            )
            notes.append(Note(text, "chosen"))
    cavity_segment = UpdatedSegment(_segment("Cavity", 1, CAVITY), layer, _millilitres(new, cavity))
    residual = None if left is None else UpdatedSegment(_segment("Residual", 2, RESIDUAL), layer, left.millilitres)
    if findings.searched and not cavity.any():
        notes.insert(0, Note("No cavity was found.", "chosen"))
    carrying(1)
    return PlanUpdate(carried, cavity_segment, residual, left, extent, registration, confident, tuple(notes))


def _carried(
    plan: Sequence[Outline],
    tumour: Outline | None,
    new: Volume,
    carrier: Carrier,
    cavity: np.ndarray,
    gone: np.ndarray,
    progress: Progress,
) -> tuple[UpdatedSegment, ...]:
    sources = list(dict.fromkeys(outline.layer for outline in plan))
    carried: dict[Outline, UpdatedSegment] = {}
    for done, source in enumerate(sources):
        voxels = carrier.labels(source, progress.part(done / len(sources), (done + 1) / len(sources)))
        voxels[cavity] = 0
        if tumour is not None and tumour.layer is source:
            voxels[gone & (voxels == tumour.label)] = 0
        layer = _on_grid_of(new, voxels)
        for number, outline in enumerate(plan, 1):
            if outline.layer is source:
                before, after = (_millilitres(each, each.voxels == outline.label) for each in (source, layer))
                segment = _segment(f"Plan_{number}", outline.label, outline.category)
                carried[outline] = UpdatedSegment(segment, layer, after, before, outline)
    return tuple(carried[outline] for outline in plan)


def _on_grid_of(scan: Volume, voxels: np.ndarray) -> Volume:
    return Volume(voxels, scan.ijk_to_ras, warp=scan.warp)


def _millilitres(grid: Volume, where: np.ndarray) -> float:
    return int(np.count_nonzero(where)) * grid.voxel_millilitres


def _segment(key: str, label: int, category: Category) -> Segment:
    tags = {
        f"{TAG_PREFIX}method": "update-plan",
        f"{TAG_PREFIX}version": __version__,
        f"{TAG_PREFIX}format": str(FORMAT_VERSION),
    }
    if category.terminology:
        tags[TERMINOLOGY] = category.terminology
    return Segment(f"IBSegmentation_{key}", label, category.name, category.colour, tags)
