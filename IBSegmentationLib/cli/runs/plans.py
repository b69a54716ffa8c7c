"""The update of one case's plan."""

import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...jobs.updating import PlanUpdate, update_volumes
from ...notes import Note
from ...progress import Progress
from ...volumes import Volume
from ...volumes.outlines import chosen_id
from ...volumes.segments import Segment
from ..case import Case, CaseFiles
from ..reading import FileVolume
from ..registering import registration_entry, write_transform
from ..terminal import headline
from ..writing.images import SEGMENTATION_SUFFIXES, check_format_holds, suffix_of, write_layers
from ..writing.nrrd import Layer
from ..writing.outputs import Writer
from ..writing.overlays import Picture
from ..writing.report import grid_entry, segment_entry
from .product import Product


def updated(case: Case, files: CaseFiles, progress: Progress) -> Product:
    (new,), (preoperative,) = files.images, files.controls
    for scan in (new, preoperative):
        if not scan.has_size:
            raise InputError(f"{scan.name} gives no voxel size, so no shift or volume can be measured in it.")
    outlines = files.plan.outlines if files.plan else {}
    names = {key: outline.category.name for key, outline in outlines.items()}
    choice = case.settings["tumour"]
    tumour = None if choice is None else outlines[chosen_id(names, choice, str(case.plan))]
    check_format_holds(case.output, new, len(outlines) + 2)
    update = update_volumes(new, preoperative, list(outlines.values()), tumour, progress=progress)

    notes, stacked, suffix = (
        [*_doubts_of_pair(new, preoperative), *update.notes],
        _stacked(update),
        suffix_of(case.output),
    )
    values = list(range(1, len(update.segments) + 1)) if suffix == ".dcm" else _labelmap_values(update)
    segments = [replace(each.segment, label=value) for each, value in zip(update.segments, values, strict=True)]
    if suffix in SEGMENTATION_SUFFIXES:
        layers = _layers(update, segments)
    else:
        layers = [(np.array([0, *values], np.min_scalar_type(max(values)))[stacked], segments)]
        notes += [Note("A labelmap holds no overlap, so the later segment counts. A .seg.nrrd holds all.")] * bool(
            outlines
        )
    writers: dict[Path, Writer] = {case.output: partial(write_layers, layers, like=new)}
    if case.transform:
        writers[case.transform] = partial(write_transform, update.transform)

    rows = [
        segment_entry(segment, round(each.millilitres / new.voxel_millilitres), new)
        | {"volume_before_ml": each.millilitres_before}
        for segment, each in zip(segments, update.segments, strict=True)
    ]
    entry = _entry(new, case.output, update, rows)
    focus = next((each for each in (update.cavity, stacked > 0) if each.any()), np.ones(new.shape, bool))
    picture = Picture(f"New scan: {headline(entry)}", new, stacked, rows, focus)
    return Product(
        case.settings, notes, [registration_entry(preoperative, update.registration)], [entry], writers, [picture]
    )


def _doubts_of_pair(new: FileVolume, preoperative: FileVolume) -> list[Note]:
    """Two scans in the wrong order, or of two patients, may well register. Only their headers can tell."""
    if not (new.dicom and preoperative.dicom):
        return []
    with warnings.catch_warnings(action="ignore"):  # They quote the values.
        patients, dates, times = (
            [str(scan.headers[0].get(keyword) or "").strip() for scan in (new.dicom, preoperative.dicom)]
            for keyword in ("PatientID", "StudyDate", "StudyTime")
        )
    after, before = zip(dates, times if all(times) else ["", ""], strict=True)
    texts = []
    if all(patients) and patients[0] != patients[1]:
        texts.append(f"{new.name} and {preoperative.name} have different patient IDs. Check that they belong together.")
    if all(dates) and after < before:
        texts.append(f"{new.name} is dated before the preoperative scan. Check that the two were not swapped.")
    return [Note(text, "doubt") for text in texts]


def _layers(update: PlanUpdate, segments: list[Segment]) -> list[Layer]:
    """Under the labels of `segments`. Each layer of the update counts its own, which a table could not tell apart."""
    highest = max(segment.label for segment in segments)
    layers: dict[Volume, tuple[np.ndarray, list[Segment]]] = {}
    for each, segment in zip(update.segments, segments, strict=True):
        if each.layer not in layers:
            layers[each.layer] = np.zeros(each.layer.shape, np.min_scalar_type(highest)), []
        labels, own = layers[each.layer]
        labels[each.voxels] = segment.label
        own.append(segment)
    return list(layers.values())


def _entry(new: FileVolume, output: Path, update: PlanUpdate, rows: list[dict[str, Any]]) -> dict[str, Any]:
    return grid_entry(new, output) | {
        "count": len(rows),
        "confident": update.confident,
        "extent_of_resection": update.extent_of_resection,
        "largest_shift_mm": update.largest_shift,
        "segments": rows,
    }


def _stacked(update: PlanUpdate) -> np.ndarray:
    """Each voxel's last segment, counted from 1."""
    stacked = np.zeros(update.cavity.shape, np.min_scalar_type(len(update.segments)))
    for number, each in enumerate(update.segments, 1):
        stacked[each.voxels] = number
    return stacked


def _labelmap_values(update: PlanUpdate) -> list[int]:
    """The plan's own values, where they differ from each other, and then those that follow."""
    values = [each.segment.label for each in update.carried]
    if len(set(values)) < len(values):
        values = list(range(1, len(values) + 1))
    return values + [max(values, default=0) + 1 + index for index in range(len(update.segments) - len(values))]
