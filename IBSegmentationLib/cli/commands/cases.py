"""The options and the run that the commands for a single case share."""

import argparse
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from ..options import parse_mask
from ..terminal import progress_bar, summarise

SCAN = "An image file, or a folder or zip of DICOM files."
# The options that are fields of a case under the same name.
_FIELDS = (
    *("mask", "align", "align_by", "plan"),
    *("control_output", "change_map", "confidence", "transform", "table", "report", "preview"),
)


def add_mask(inputs: argparse._ArgumentGroup) -> None:
    inputs.add_argument(
        "--mask",
        type=parse_mask,
        metavar="FILE",
        help="Segment only inside this labelmap, .seg.nrrd, DICOM SEG or RT structure set. "
        "With the word brain or body, that is found in the image.",
    )
    inputs.add_argument(
        "--mask-segment",
        action="append",
        default=[],
        metavar="NAME",
        help="The mask's segment (its name or ID), or a labelmap's value. Repeat it to join several.",
    )


def add_parts(inputs: argparse._ArgumentGroup, role: str) -> None:
    """The options that choose a part of an input. The image's have no prefix, and any other's is the control's."""
    flag, field = ("", "") if role == "image" else (f"{role}-", "control_")
    add = partial(inputs.add_argument, action="append", default=[], metavar="N")
    add(f"--{flag}frame", dest=f"{field}frame", type=int, help=f"The frame or channel of a 4-D {role}, from 0.")
    add(f"--{flag}series", dest=f"{field}series", help=f"The series number or UID in the {role}'s DICOM folder.")


def add_outputs(parser: argparse.ArgumentParser) -> Callable[..., object]:
    """Returns the function that adds a further output."""
    add = partial(parser.add_argument_group("outputs").add_argument, type=Path, metavar="FILE")
    add(
        "-o",
        "--output",
        required=True,
        help="A .seg.nrrd, a DICOM SEG (.dcm), or a plain labelmap: .nrrd, .nii, .nii.gz, .mha or .png.",
    )
    add("--table", help="A .csv or .xlsx file with a row for each segment.")
    add("--report", help="A .json file with the settings, notes and each segment's volume.")
    add("--preview", help="A .png picture of the result in three planes.")
    parser.add_argument("--overwrite", action="store_true", help="Replace outputs that exist already.")
    return add


def run(method: str, options: argparse.Namespace, settings: Mapping[str, Any], second: str = "control") -> None:
    """`second` is what the options call the control."""
    from ..case import Case
    from ..reading import sources
    from ..runs import run_case

    given = vars(options)
    controls = (given.get(f"control{ending}", ()) for ending in ("", "_frame", "_series"))
    case = Case(
        method,
        images=sources(options.images, options.frame, options.series, "--"),
        output=options.output,
        controls=sources(next(controls), next(controls), next(controls), f"--{second}-"),
        mask_segments=tuple(given.get("mask_segment", ())),
        control_segments=tuple(given.get("control_segment", ())),
        settings=settings,
        **{name: given[name] for name in _FIELDS if name in given},
    )
    with progress_bar() as progress:
        report = run_case(case, overwrite=options.overwrite, progress=progress)
    summarise(report)
