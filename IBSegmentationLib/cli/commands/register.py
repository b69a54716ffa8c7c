"""`ibseg register`: find the motion between two scans."""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..options import parse_mask
from ..terminal import progress_bar, say, summarise_registration

if TYPE_CHECKING:
    from ...image.masks import Mask
    from ..reading import FileVolume

_ROLES = ("fixed", "moving")


def add_to(commands: argparse._SubParsersAction) -> None:
    task = "Find the motion that lines one scan up with another"
    parser = commands.add_parser("register", help=task, description=f"{task}.", allow_abbrev=False)
    parser.usage = "%(prog)s FIXED MOVING -o FILE.tfm [options]"
    add = parser.add_argument_group("inputs").add_argument
    add("fixed", type=Path, metavar="FIXED", help="The scan that stays: an image file or a DICOM folder.")
    add("moving", type=Path, metavar="MOVING", help="The scan to line up with it.")
    add("--deformable", action="store_true", help="Also follow the anatomy place by place, after the rigid motion.")
    for role in _ROLES:
        add(
            f"--{role}-mask",
            type=parse_mask,
            metavar="FILE",
            help=f"Match only this part of the {role} scan: a file, brain or body.",
        )
        add(
            f"--{role}-mask-segment",
            action="append",
            default=[],
            metavar="NAME",
            help="That mask's segment (its name or ID), or a labelmap's value. Repeat it to join several.",
        )
        add(f"--{role}-frame", type=int, metavar="N", help=f"The frame of a 4-D {role} scan, counted from 0.")
        add(f"--{role}-series", metavar="N", help="The series number or UID, if its folder holds several.")
    add = partial(parser.add_argument_group("outputs").add_argument, type=Path, metavar="FILE")
    add(
        "-o",
        "--output",
        required=True,
        help="A .tfm or .h5 file. In Slicer, load it and apply it to the moving volume.",
    )
    add("--resampled", help="The moving scan, lined up, on the fixed scan's grid; NaN where it has no data.")
    for role in _ROLES:
        add(f"--quantised-{role}", help=f"The {role} scan as a few informative classes, on its own grid.")
    add("--report", help="A .json file with the matrix and how much it improves the match.")
    parser.add_argument("--overwrite", action="store_true", help="Replace outputs that exist already.")
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace) -> None:
    from ... import __version__
    from ...registration import quantise_volume, register_volumes
    from ..registering import registration_entry, resampled, write_transform
    from ..writing.images import check_format_holds, write_image
    from ..writing.outputs import Writer, write_all
    from ..writing.report import FORMAT_VERSION, write_report

    _check_paths(options)
    (fixed, fixed_mask, fixed_notes), (moving, moving_mask, moving_notes) = (_read(options, role) for role in _ROLES)
    quantised = [(options.quantised_fixed, fixed), (options.quantised_moving, moving)]
    for path, grid in [(options.resampled, fixed), *quantised]:
        if path:
            check_format_holds(path, grid)
    with progress_bar() as progress:
        found = register_volumes(
            fixed,
            moving,
            fixed_mask=fixed_mask,
            moving_mask=moving_mask,
            deformable=options.deformable,
            progress=progress,
        )

    entry = registration_entry(moving, found)
    entry["notes"] = [*fixed_notes, *moving_notes, *entry["notes"]]
    writers: dict[Path, Writer] = {options.output: partial(write_transform, found.transform)}
    writers |= {path: partial(write_image, quantise_volume(volume), like=volume) for path, volume in quantised if path}
    if options.resampled:
        writers[options.resampled] = partial(write_image, resampled(moving, fixed, found), like=fixed)
    if options.report:
        versions = {"format_version": FORMAT_VERSION, "software_version": __version__}
        writers[options.report] = partial(write_report, versions | {"fixed": fixed.name} | entry)
    write_all(writers, overwrite=options.overwrite)
    for note in entry["notes"]:
        say(f"Note: {note}")
    summarise_registration(entry)


def _check_paths(options: argparse.Namespace) -> None:
    from ..registering import TRANSFORM_SUFFIXES
    from ..writing.images import VOLUME_SUFFIXES, suffix_of
    from ..writing.outputs import check_outputs

    volumes = (options.resampled, options.quantised_fixed, options.quantised_moving)
    outputs = [
        (options.output, TRANSFORM_SUFFIXES),
        (options.report, [".json"]),
        *((path, VOLUME_SUFFIXES) for path in volumes),
    ]
    for path, suffixes in outputs:
        if path:
            suffix_of(path, suffixes)
    inputs = (options.fixed, options.moving, options.fixed_mask, options.moving_mask)
    files = [each for each in inputs if isinstance(each, Path)]
    check_outputs([path for path, _ in outputs if path], files, overwrite=options.overwrite)


def _read(options: argparse.Namespace, role: str) -> tuple["FileVolume", "Mask", tuple[str, ...]]:
    """A scan in grey, its mask, and the notes on both."""
    from ...errors import InputError
    from ...volumes.colour import single_channel
    from ..reading import Source, read_mask, read_scan

    path, frame, series, mask_path, segments = (
        getattr(options, role + ending) for ending in ("", "_frame", "_series", "_mask", "_mask_segment")
    )
    if segments and not isinstance(mask_path, Path):
        raise InputError(f"--{role}-mask-segment chooses a segment of a mask. Give the file with --{role}-mask.")
    scan = read_scan(Source(path, frame, series, f"--{role}-"))
    grey, notes = single_channel([scan], f"the {role} image")
    volume = replace(scan, voxels=grey.voxels)
    if not isinstance(mask_path, Path):
        return volume, mask_path, (*scan.notes, *notes)
    mask = read_mask(mask_path, segments, f"--{role}-mask-segment", image=scan)
    return volume, mask, (*scan.notes, *notes, *mask.notes)
