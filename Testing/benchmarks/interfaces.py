"""Every feature through arrays, nodes and the command line."""

import subprocess
import sys
import tempfile
from pathlib import Path

import SimpleITK as sitk
import slicer

from IBSegmentationLib import nodes
from IBSegmentationLib.settings import METHODS
from Testing import CHECKOUT
from Testing.host.application import load_module
from Testing.host.scene import load_volume, start_scene

from .timing import seconds
from .workloads import workloads


def _python(module, *arguments):
    command = [sys.executable, "-m", module, *map(str, arguments)]
    subprocess.run(command, cwd=CHECKOUT, check=True, stdout=subprocess.DEVNULL)


def _ibseg(*arguments):
    _python("IBSegmentationLib.cli", *arguments)


def command_of(workload, folder):
    task, (image, *others) = workload.task, workload.files
    if task == "register":
        return [task, image, *others, "-o", folder / "out.tfm", "--overwrite"]
    if task == "update-plan":
        words = [task, image, "--preoperative", others[0], "--plan", others[1], "--tumour", 1]
    elif task in METHODS:
        words = [task, image, *(["--control", *others] if others else [])]
        words += ["--control-output", folder / "second.seg.nrrd"] * METHODS[task].labels_control
    else:
        words = ["tissues", image, "--anatomy", task]
    return [*words, "-o", folder / "out.seg.nrrd", "--overwrite"]


def through_nodes(task, volume, *others):
    before = set(slicer.mrmlScene.GetNodes())
    if task == "register":
        nodes.register(volume, *others)
    elif task == "update-plan":
        nodes.update_plan(volume, *others, 1)
    elif task in METHODS:
        nodes.segment(volume, task, *others)
    else:
        nodes.find_tissues(volume, task)
    for node in set(slicer.mrmlScene.GetNodes()) - before:
        slicer.mrmlScene.RemoveNode(node)


def _peer_seconds(workload):
    """The jobs' peers are timed beside their accuracy, and these would take hours on the large CT."""
    from . import peers

    if workload.scan == "Large CT" or workload.task not in ("split-merge", "histogram"):
        return None
    image = sitk.GetArrayFromImage(sitk.ReadImage(workload.files[0])).squeeze()
    if workload.task == "split-merge":
        return seconds(peers.slic_and_ward, image, 10)
    return seconds(peers.atropos, [image], image != 0)


def every_interface():
    """Default settings, so each run refines and suggests its count."""
    scene = start_scene()
    print("| Seconds | Array | Peer | Nodes | Against array and import | `ibseg` | Against the shortest script |")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for each in workloads(folder):
            loaded = [load_volume(path, labelmap=number == 2) for number, path in enumerate(each.files)]
            array, importing = each.array_seconds(loaded[0])
            node = seconds(through_nodes, each.task, *loaded)
            scene.Clear(0)
            command = seconds(_ibseg, *command_of(each, folder))
            script = seconds(_python, "Testing.benchmarks.shortest", each.task, folder / "out.nrrd", *each.files)
            row = (array, _peer_seconds(each), node, node / (array + importing), command, command / script)
            print(f"| {each} |", *("|" if figure is None else f"{figure:.2f} |" for figure in row), flush=True)
    print(f"ibseg --help {seconds(_ibseg, '--help'):.2f} s; loading the module {seconds(load_module):.3f} s")
