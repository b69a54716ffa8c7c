"""`ibseg split-merge`, `histogram`, `one-sided` and `co-cluster`."""

import argparse
from functools import partial
from pathlib import Path

from ...settings import METHODS, Method
from ..options import add_alignment, add_settings, given_settings, over_preset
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
    inputs = parser.add_argument_group("inputs")
    repeatable = partial(inputs.add_argument, action="append", default=[])
    several = method.takes_channels
    inputs.add_argument(
        "images",
        nargs="+" if several else 1,
        type=Path,
        metavar="IMAGE",
        help="An image file, or a folder or zip of DICOM files."
        + " Several are channels; the result lies on the first." * several,
    )
    if method.needs_control:
        more = " Repeat it for several channels, or give a segmentation." * method.takes_any_control
        repeatable("--control", type=Path, metavar="FILE", required=True, help=f"A second scan.{more}")
        if method.takes_any_control:
            repeatable("--control-segment", metavar="NAME", help="Use only this segment of the control. Repeatable.")
        add_alignment(inputs)
        inputs.add_argument(
            "--align-by", type=Path, metavar="FILE", help="Register this scan instead, and move the control with it."
        )
    inputs.add_argument(
        "--mask",
        type=Path,
        metavar="FILE",
        help="Segment only inside this labelmap, .seg.nrrd, DICOM SEG or RT structure set.",
    )
    repeatable(
        "--mask-segment",
        metavar="NAME",
        help="The mask's segment (its name or ID), or a labelmap's value. Repeat it to join several.",
    )
    for prefix, role in [("", "image"), *[("control-", "control")] * method.needs_control]:
        repeatable(f"--{prefix}frame", type=int, metavar="N", help=f"The frame or channel of a 4-D {role}, from 0.")
        repeatable(f"--{prefix}series", metavar="N", help=f"The series number or UID in the {role}'s DICOM folder.")


def _add_outputs(parser: argparse.ArgumentParser, method: Method) -> None:
    add = partial(parser.add_argument_group("outputs").add_argument, type=Path, metavar="FILE")
    add(
        "-o",
        "--output",
        required=True,
        help="A .seg.nrrd, a DICOM SEG (.dcm), or a plain labelmap: .nrrd, .nii, .nii.gz, .mha or .png.",
    )
    if method.labels_control:
        add("--control-output", help="The control's segmentation, on the control's own grid.")
    if method.needs_control:
        add("--change-map", help="A volume from 0 to 1 that is above 0.5 where the image and the control disagree.")
    if method.count == "classes":
        add("--confidence", help="A volume that says how sure each voxel's class is, up to 1.")
    add("--report", help="A .json file with the settings, notes and each segment's volume.")
    add("--preview", help="A .png picture of the result in three planes.")
    parser.add_argument("--overwrite", action="store_true", help="Replace outputs that exist already.")


def _run(method: Method, options: argparse.Namespace) -> None:
    from ..case import Case, run_case
    from ..reading import sources

    given = vars(options)
    optional = ("align", "align_by", "control_output", "change_map", "confidence")
    case = Case(
        method.name,
        images=sources(options.images, options.frame, options.series, "--"),
        output=options.output,
        controls=(
            sources(options.control, options.control_frame, options.control_series, "--control-")
            if method.needs_control
            else ()
        ),
        mask=options.mask,
        mask_segments=tuple(options.mask_segment),
        control_segments=tuple(given.get("control_segment", ())),
        report=options.report,
        preview=options.preview,
        settings=over_preset(method.name, options.preset, given_settings(options)),
        **{name: given[name] for name in optional if name in given},
    )
    with progress_bar() as progress:
        report = run_case(case, overwrite=options.overwrite, progress=progress)
    summarise(report)
