"""`ibseg split-merge`, `histogram`, `one-sided` and `co-cluster`."""

import argparse
from functools import partial
from pathlib import Path

from ...errors import InputError
from ...settings import METHODS, Method
from ..options import add_settings, given_settings
from ..terminal import progress_bar, summarise


def add_to(commands: argparse._SubParsersAction) -> None:
    for method in METHODS.values():
        parser = commands.add_parser(
            method.name, help=method.task, description=f"{method.task}. {method.published_as}.", allow_abbrev=False
        )
        parser.usage = f"%(prog)s IMAGE {'--control FILE ' * method.needs_control}-o FILE [options]"
        _add_inputs(parser, method)
        _add_outputs(parser, method)
        add_settings(parser, method.name)
        parser.set_defaults(run=partial(_run, method))


def _add_inputs(parser: argparse.ArgumentParser, method: Method) -> None:
    add = parser.add_argument_group("inputs").add_argument
    add("image", type=Path, metavar="IMAGE", help="An image file or a DICOM folder.")
    if method.needs_control:
        add("--control", type=Path, metavar="FILE", required=True, help="A second scan, registered to the image.")
    add("--mask", type=Path, metavar="FILE", help="Segment only inside this labelmap or .seg.nrrd.")
    add(
        "--mask-segment",
        action="append",
        default=[],
        metavar="NAME",
        help="The mask's segment (its name or ID), or a labelmap's value. Repeat it to join several.",
    )
    for prefix, role in [("", "image"), *[("control-", "control")] * method.needs_control]:
        add(f"--{prefix}frame", type=int, metavar="N", help=f"The frame or channel of a 4-D {role}, counted from 0.")
        add(f"--{prefix}series", metavar="N", help=f"The series number or UID, if the {role}'s folder holds several.")


def _add_outputs(parser: argparse.ArgumentParser, method: Method) -> None:
    add = partial(parser.add_argument_group("outputs").add_argument, type=Path, metavar="FILE")
    add("-o", "--output", required=True, help="A .seg.nrrd, or a plain labelmap: .nrrd, .nii, .nii.gz, .mha or .png.")
    if method.name == "co-cluster":
        add("--control-output", help="The control's segmentation, on the control's own grid.")
    add("--report", help="A .json file with the settings, notes and each segment's volume.")
    add("--preview", help="A .png picture of the result in three planes.")
    parser.add_argument("--overwrite", action="store_true", help="Replace outputs that exist already.")


def _run(method: Method, options: argparse.Namespace) -> None:
    from ..case import Case, run_case
    from ..reading import Source

    if options.mask_segment and not options.mask:
        raise InputError("--mask-segment chooses a segment of the mask. Give the file with --mask.")
    case = Case(
        method.name,
        image=Source(options.image, options.frame, options.series),
        output=options.output,
        control=(
            Source(options.control, options.control_frame, options.control_series, "--control-")
            if method.needs_control
            else None
        ),
        mask=options.mask,
        mask_segments=tuple(options.mask_segment),
        control_output=getattr(options, "control_output", None),
        report=options.report,
        preview=options.preview,
        settings=given_settings(options, method.name),
    )
    with progress_bar() as progress:
        report = run_case(case, overwrite=options.overwrite, progress=progress)
    summarise(report)
