"""The same jobs through arrays, nodes, the panel and the command line."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import SimpleITK as sitk
import slicer

from IBSegmentationLib import nodes
from IBSegmentationLib.settings import METHODS
from Testing import CHECKOUT, DATA
from Testing.calls import CALLS
from Testing.host.application import load_module
from Testing.host.scene import load_volume, start_scene
from Testing.host.user import User

from . import peers
from .cases import brain, brainweb
from .timing import seconds, tiled_ct


def _inputs():
    """Name, image, control and mask."""
    t1, t2 = brainweb("t1"), brainweb("t2")
    crop = np.s_[60:124, 70:134, 60:124]
    yield "slice, uint8", t1[90:91], t2[90:91], None
    yield "64^3, float32", t1[crop] * np.float32(0.37), t2[crop] * np.float32(0.37), None
    yield "BrainWeb, uint8", t1, t2, None
    yield "BrainWeb, float32, mask", brainweb("t1", 4), brainweb("t2", 4), brain()
    yield "ReMIND, int16, two grids", DATA / "remind_022/t1c.nii.gz", DATA / "remind_022/t2.nii.gz", None
    yield "CT 512x512x600, int16", *tiled_ct(600), None


def _file(source, path):
    if isinstance(source, np.ndarray):
        sitk.WriteImage(sitk.GetImageFromArray(source), path)
        return path
    return source


def _ibseg(*arguments):
    command = [sys.executable, "-m", "IBSegmentationLib.cli", *map(str, arguments)]
    subprocess.run(command, cwd=CHECKOUT, check=True, stdout=subprocess.DEVNULL)


def _through_nodes(*arguments, **keywords):
    before = set(slicer.mrmlScene.GetNodes())
    nodes.segment(*arguments, **keywords)
    for node in set(slicer.mrmlScene.GetNodes()) - before:
        slicer.mrmlScene.RemoveNode(node)


def _through_panel(user):
    # The panel keeps its fit until a voxel changes.
    volume = user.find("volume").currentNode()
    voxels = slicer.util.arrayFromVolume(volume)
    voxels[tuple(side // 2 for side in voxels.shape)] += 1
    slicer.util.arrayFromVolumeModified(volume)
    user.apply()
    if user.find("output").currentNode() is None:
        raise RuntimeError(user.reads("report"))


def _peer(method, image, mask):
    image, mask = np.squeeze(image), None if mask is None else mask > 0
    if method == "split-merge":
        return seconds(peers.slic_and_ward, image, 10, mask)
    return seconds(peers.atropos, [image], np.ones(image.shape, bool) if mask is None else mask, 4)


def every_interface():
    """Default settings, so each run refines and suggests its count. The peers are left out on the largest scans."""
    module = load_module()
    user = User(module)
    print(f"{'seconds':38}", *(f"{title:>8}" for title in ("array", "nodes", "panel", "ibseg", "peer")))
    for name, *sources in _inputs():
        with tempfile.TemporaryDirectory() as folder:
            image, control, mask = (_file(each, Path(folder, f"{number}.nrrd")) for number, each in enumerate(sources))
            volume, second, outline = (
                load_volume(image),
                load_volume(control),
                mask and load_volume(mask, labelmap=True),
            )
            arrays = [each if each is None else slicer.util.arrayFromVolume(each) for each in (volume, second, outline)]
            for method in METHODS.values():
                guide = second if method.needs_control else None
                one_grid = arrays[0].shape == arrays[1].shape or not guide
                times = [seconds(CALLS[method.name], *arrays[:2], mask=arrays[2]) if one_grid else np.nan]
                times.append(seconds(_through_nodes, volume, method.name, control=guide, mask=outline))
                user.choose("method", method.name)
                for selector, node in (("volume", volume), ("control", guide), ("mask", outline)):
                    if node is not None:
                        user.choose(selector, node)
                times.append(seconds(_through_panel, user))
                options = ["--control", control] * method.needs_control + ["--mask", mask] * bool(mask)
                options += ["--control-output", Path(folder, "second.seg.nrrd")] * (method.name == "co-cluster")
                times.append(
                    seconds(_ibseg, method.name, image, *options, "-o", Path(folder, "out.seg.nrrd"), "--overwrite")
                )
                has_peer = not method.needs_control and arrays[0].size < 8e6
                times.append(_peer(method.name, arrays[0], arrays[2]) if has_peer else np.nan)
                print(
                    f"{name:26}{method.name:12}", *(f"{each:8.2f}".replace("nan", "  -") for each in times), flush=True
                )
            slicer.mrmlScene.Clear(0)
    module.destroy_widget()
    print(f"ibseg --help {seconds(_ibseg, '--help'):.2f} s; loading the module {seconds(load_module):.3f} s")


def node_overhead():
    """`nodes.segment` against the array call plus one import of its labels by Slicer."""
    scene = start_scene()
    volume, control = (load_volume(DATA / "brainweb" / f"{name}.nii.gz") for name in ("t1", "t2"))

    def by_hand(method, **settings):
        result = CALLS[method](brainweb("t1"), brainweb("t2"), **settings)
        for _ in range(1 + (method == "co-cluster")):
            labelmap = slicer.util.addVolumeFromArray(result.labels, nodeClassName="vtkMRMLLabelMapVolumeNode")
            segmentation = scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
            slicer.vtkSlicerSegmentationsModuleLogic.ImportLabelmapToSegmentationNode(labelmap, segmentation)
            scene.RemoveNode(labelmap)
            scene.RemoveNode(segmentation)

    for method in METHODS.values():
        for refine in (False, True):
            guide = control if method.needs_control else None
            ours = seconds(_through_nodes, volume, method.name, control=guide, refine=refine)
            yardstick = seconds(by_hand, method.name, refine=refine)
            print(f"nodes, {method.name}, refine={refine}: {ours:.3f} s / {yardstick:.3f} s = {ours / yardstick:.2f}")
    scene.Clear(0)
