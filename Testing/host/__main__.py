"""Load the module in the test host, press Apply, and save the panel beside a slice view of the result."""

import argparse
import contextlib
import sys
import time
from pathlib import Path

import numpy as np
import slicer
from PIL import Image

from IBSegmentationLib.settings import METHODS
from Testing.host.application import load_module
from Testing.host.scene import load_volume, recorded_faults
from Testing.host.slice_view import slice_picture
from Testing.host.user import User


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m Testing.host", description=__doc__)
    parser.add_argument("image", type=Path)
    parser.add_argument("control", type=Path, nargs="?")
    parser.add_argument("--screenshot", type=Path, required=True, metavar="FILE.png")
    parser.add_argument("--method", choices=METHODS, help="default: one-sided with a control, else histogram")
    parser.add_argument("--mask", type=Path, help="a labelmap")
    parser.add_argument("--count", type=int, help="the number of classes or regions")
    parser.add_argument("--view", choices=("Axial", "Coronal", "Sagittal"), default="Axial")
    parser.add_argument("--offset", type=float, default=0.0, metavar="MM", help="from the middle of the volume")
    arguments = parser.parse_args()
    arguments.method = METHODS[arguments.method or ("one-sided" if arguments.control else "histogram")]
    return arguments


def fill_in(user, arguments):
    method = arguments.method
    user.choose("method", method.name)
    user.choose("volume", load_volume(arguments.image))
    if arguments.control and method.needs_control:
        user.choose("control", load_volume(arguments.control))
    if arguments.mask:
        user.choose("mask", load_volume(arguments.mask, labelmap=True))
    if arguments.count:
        user.choose(f"{method.count}_mode", "(number)")
        user.type(method.count, arguments.count)


@contextlib.contextmanager
def only_showing(output):
    displays = [node.GetDisplayNode() for node in slicer.util.getNodesByClass("vtkMRMLSegmentationNode")]
    before = [display.GetVisibility() for display in displays]
    for display in displays:
        display.SetVisibility(display.GetDisplayableNode() is output)
    yield
    for display, visible in zip(displays, before, strict=True):
        display.SetVisibility(visible)


def screenshot(user, arguments):
    """The panel, then each segmented volume under its result."""
    volumes_and_outputs = [
        (user.find(volume).currentNode(), user.find(output).currentNode())
        for volume, output in (("volume", "output"), ("control", "control_output"))
        if user.sees(output)
    ]
    pictures = [user.picture()]
    for volume, output in volumes_and_outputs:
        with only_showing(output):
            pictures.append(slice_picture(volume, arguments.view, len(pictures[0]), arguments.offset))
    Image.fromarray(np.hstack(pictures)).save(arguments.screenshot)


def main():
    arguments = parse_arguments()
    with recorded_faults() as faults:
        user = User(load_module())
        try:
            fill_in(user, arguments)
        except OSError as error:
            return str(error)
        if obstacle := user.reads("status"):
            return obstacle
        started = time.perf_counter()
        user.apply()
        print(
            *filter(None, map(user.reads, ("report", "doubts", "notes"))),
            f"{time.perf_counter() - started:.1f} s",
            sep="\n",
        )
        screenshot(user, arguments)
        failed = user.find("output").currentNode() is None
        user.module.destroy_widget()
    return "\n\n".join(faults) or int(failed)


if __name__ == "__main__":
    sys.exit(main())
