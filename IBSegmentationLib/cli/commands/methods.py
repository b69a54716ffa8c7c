"""`ibseg split-merge`, `histogram`, `one-sided` and `co-cluster`."""

import argparse
from functools import partial
from pathlib import Path

from ...settings import METHODS, Method
from ..options import add_alignment, add_settings, given_settings, over_preset
from .cases import SCAN, add_mask, add_outputs, add_parts, run


def add_to(commands: argparse._SubParsersAction) -> None:
    for method in METHODS.values():
        parser = commands.add_parser(
            method.name, help=method.task, description=f"{method.task}. {method.published_as}.", allow_abbrev=False
        )
        parser.usage = f"%(prog)s IMAGE {'--control FILE ' * method.needs_control}-o FILE [options]"
        _add_inputs(parser.add_argument_group("inputs"), method)
        add = add_outputs(parser)
        if method.labels_control:
            add("--control-output", help="The control's segmentation, on the control's own grid.")
        if method.needs_control:
            add("--change-map", help="A volume from 0 to 1 that is above 0.5 where the image and the control disagree.")
        if method.count == "classes":
            add("--confidence", help="A volume that says how sure each voxel's class is, up to 1.")
        add_settings(parser, method.name)
        parser.set_defaults(run=partial(_run, method.name))


def _add_inputs(inputs: argparse._ArgumentGroup, method: Method) -> None:
    repeatable = partial(inputs.add_argument, action="append", default=[])
    more = " Several are channels; the result lies on the first." * method.takes_channels
    inputs.add_argument("images", nargs="+" if more else 1, type=Path, metavar="IMAGE", help=SCAN + more)
    if method.needs_control:
        more = " Repeat it for several channels, or give a segmentation." * method.takes_any_control
        repeatable("--control", type=Path, metavar="FILE", required=True, help=f"A second scan.{more}")
        if method.takes_any_control:
            repeatable("--control-segment", metavar="NAME", help="Use only this segment of the control. Repeatable.")
        add_alignment(inputs)
        inputs.add_argument(
            "--align-by", type=Path, metavar="FILE", help="Register this scan instead, and move the control with it."
        )
    add_mask(inputs)
    for role in ("image", "control")[: 1 + method.needs_control]:
        add_parts(inputs, role)


def _run(method: str, options: argparse.Namespace) -> None:
    run(method, options, over_preset(method, options.preset, given_settings(options)))
