"""`ibseg tissues` and `ibseg update-plan`."""

import argparse
from pathlib import Path

from ..options import TISSUES, UPDATE_PLAN, add_alignment, add_anatomy, add_tumour
from .cases import SCAN, add_mask, add_outputs, add_parts, run


def add_to(commands: argparse._SubParsersAction) -> None:
    _add_tissues(commands)
    _add_update(commands)


def _add_tissues(commands: argparse._SubParsersAction) -> None:
    task = "Measure the named tissues of an MR head or of a CT"
    parser = commands.add_parser(TISSUES, help=task, description=f"{task}.", allow_abbrev=False)
    parser.usage = "%(prog)s IMAGE --anatomy {brain,body} -o FILE [options]"
    inputs = parser.add_argument_group("inputs")
    inputs.add_argument("images", nargs=1, type=Path, metavar="IMAGE", help=SCAN)
    add_anatomy(inputs, required=True)
    inputs.add_argument(
        "--control",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="A second scan of the brain, as a guide.",
    )
    add_alignment(inputs)
    add_mask(inputs)
    for role in ("image", "control"):
        add_parts(inputs, role)
    add_outputs(parser)("--confidence", help="For the brain, a volume that says how sure each voxel's tissue is.")
    parser.set_defaults(run=lambda options: run(TISSUES, options, {"anatomy": options.anatomy}))


def _add_update(commands: argparse._SubParsersAction) -> None:
    task = "Follow the brain shift, carry a plan onto a new scan, and measure the cavity and what is left"
    parser = commands.add_parser(UPDATE_PLAN, help=task, description=f"{task}.", allow_abbrev=False)
    parser.usage = "%(prog)s NEW --preoperative FILE [--plan FILE --tumour NAME] -o FILE [options]"
    inputs = parser.add_argument_group("inputs")
    add = inputs.add_argument
    add("images", nargs=1, type=Path, metavar="NEW", help=f"The scan during or after the operation. {SCAN}")
    add("--preoperative", dest="control", nargs=1, type=Path, metavar="FILE", required=True, help="The scan before it.")
    add(
        "--plan",
        type=Path,
        metavar="FILE",
        help="A .seg.nrrd, DICOM SEG, RT structure set or labelmap that was drawn on the preoperative scan.",
    )
    add_tumour(inputs)
    for role in ("image", "preoperative"):
        add_parts(inputs, role)
    add_outputs(parser)("--transform", help="A .h5 or .tfm file. In Slicer, put the preoperative scan under it.")
    parser.set_defaults(run=lambda options: run(UPDATE_PLAN, options, {"tumour": options.tumour}, "preoperative"))
