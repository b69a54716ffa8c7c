"""A method's segments, or named tissues, for one case."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...jobs.segmenting import Outcome, segment_volumes
from ...progress import Progress
from ...settings import METHODS
from ...volumes import Volume
from ..case import Case, CaseFiles
from ..options import TISSUES
from ..reading import FileVolume
from ..registering import align, doubts_in_errors
from ..terminal import headline
from ..writing.images import check_format_holds, write_image
from ..writing.outputs import Writer
from ..writing.overlays import Picture
from ..writing.report import segmentation_entry
from .product import Product


def labelled(case: Case, files: CaseFiles, progress: Progress) -> Product:
    scans = [files.images[0], *files.controls[:1]]
    asked = 1 if case.method == TISSUES else case.settings.get(METHODS[case.method].count) or 1
    _check_formats(case, scans, asked if isinstance(asked, tuple) else (asked, asked))
    controls, motions = list[Volume](files.controls), list[dict[str, Any]]()
    if case.align or files.guide:
        anyway = case.align == "anyway"
        controls, motions = align(scans[0], controls, files.guide, progress.part(0, 0.6), anyway=anyway)
        progress = progress.part(0.6, 1)
    with doubts_in_errors(motions):
        outcomes = _outcomes(case, files, controls, progress)
    _check_formats(case, scans, [outcome.result.count for outcome in outcomes])

    paths = (case.output, case.control_output)
    entries = [
        segmentation_entry(scans[side], outcome, paths[side], side, with_change=bool(case.change_map or case.report))
        for side, outcome in enumerate(outcomes)
    ]
    pictures = [
        Picture(f"{role}, {case.method}: {headline(entry)}", scan, outcome.result.labels, entry["segments"])
        for role, scan, outcome, entry in zip(("Image", "Control"), scans, outcomes, entries, strict=False)
    ]
    if case.change_map and case.preview and (changed := outcomes[0].changed) is not None:
        size = {"voxels": entries[0]["changed_voxels"], "volume_ml": entries[0]["changed_ml"]}
        legend = [{"name": "Changed", "colour": "#ff00ff"} | size]
        focus = changed if changed.any() else outcomes[0].result.labels > 0
        pictures.append(Picture("What differs between the two scans", scans[0], changed.view(np.uint8), legend, focus))
    notes = [
        *(note for motion in motions for note in motion["notes"]),
        *(note for outcome in outcomes for note in outcome.result.notes),
    ]
    return Product(outcomes[0].result.settings, notes, motions, entries, _writers(case, scans, outcomes), pictures)


def _outcomes(case: Case, files: CaseFiles, controls: list[Volume], progress: Progress) -> Sequence[Outcome]:
    mask = case.mask if isinstance(case.mask, str) else files.mask
    if case.method != TISSUES:
        return segment_volumes(case.method, files.images, controls, mask, progress=progress, **case.settings)
    from ...jobs.tissues import find_volume_tissues

    return [find_volume_tissues(files.images[0], case.settings["anatomy"], controls, mask, progress=progress)]


def _check_formats(case: Case, scans: Sequence[FileVolume], counts: Sequence[int]) -> None:
    for path, scan, count in zip((case.output, case.control_output), scans, counts, strict=False):
        if path:
            check_format_holds(path, scan, count)
    for path in filter(None, (case.change_map, case.confidence)):
        check_format_holds(path, scans[0])


def _writers(case: Case, scans: Sequence[FileVolume], outcomes: Sequence[Outcome]) -> dict[Path, Writer]:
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
    return writers
