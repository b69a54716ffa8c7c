"""Make the manual's pictures and the sample data's thumbnails, by working the module in the test host.

Only generated scans and CC BY data may be shown.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import slicer
from PIL import Image

from Testing import CHECKOUT, DATA
from Testing.host import sample_data
from Testing.host.application import load_module
from Testing.host.editor import SegmentEditor
from Testing.host.plot_view import chart_picture, shown_chart
from Testing.host.scene import load_volume, recorded_faults, views
from Testing.host.slice_view import slice_picture
from Testing.host.user import User

IMAGES = CHECKOUT / "docs" / "images"
ICONS = CHECKOUT / "IBSegmentation" / "Resources" / "Icons"
LARGEST_BYTES = 250_000


def patient_19(*names):
    return [load_volume(DATA / "ms_ljubljana" / "patient19" / f"{name}.nii.gz") for name in names]


def beside(*pictures):
    height = max(map(len, pictures))
    return np.hstack([np.pad(each, [(0, height - len(each)), (0, 0), (0, 0)], mode="edge") for each in pictures])


def with_slice_and_plot(user, volume, **view):
    panel = user.picture()
    side = round(0.6 * len(panel))
    plot = chart_picture(shown_chart(), side, len(panel) - side)
    return beside(panel, np.vstack([slice_picture(volume, size=side, **view), plot[:, :side]]))


def panel(user):
    t1, t2 = patient_19("t1", "t2")
    user.choose("method", "one-sided")
    user.choose("control", t2)
    user.press("preview")
    user.drag("count_slider", 3)
    user.wait()
    picture = user.picture()
    return beside(picture, slice_picture(t1, size=len(picture), offset_mm=8, zoom=1.2))


def interactive(user):
    (t1,) = patient_19("t1")
    user.choose("plot", "curve")
    user.press("preview")
    user.drag("count_slider", 4)
    user.wait()
    return with_slice_and_plot(user, t1, offset_mm=8, zoom=1.2)


def effect(user):
    sample_data.press_button("IBPhantom")
    volume = slicer.util.getNode("Phantom T1")
    segmentation = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    segmentation.CreateDefaultDisplayNodes()
    editor = SegmentEditor("IB Segmentation", segmentation, volume)
    editor.node.SetSelectedSegmentID(segmentation.GetSegmentation().AddEmptySegment("", "Tumour", (1, 0.1, 0.1)))
    user.window.exit()
    editing = User(user.module, editor)
    editing.choose("method", "split-merge")
    editing.press("preview")
    editor.click_at((30, 24, 14))
    options = editing.picture()
    picture = beside(options, slice_picture(volume, size=len(options), offset_mm=14))
    editor.destroy_widget()
    return picture


def intraoperative(user):
    sample_data.press_button("IBResection")
    user.choose("method", "intraoperative")
    user.choose("control", slicer.util.getNode("Preoperative T2"))
    user.press("align")
    user.choose("plot", "joint")
    user.press("preview")
    user.wait_until(lambda: "%" in user.reads("overlap"))
    return with_slice_and_plot(user, slicer.util.getNode("Intraoperative T1"), offset_mm=14)


def console(_user):
    from IBSegmentationLib import nodes

    flair, t1 = patient_19("flair", "t1")
    pictures = [slice_picture(flair, size=330, offset_mm=8, zoom=1.15)]
    result = nodes.segment(flair, "one-sided", control=t1, classes=3)
    for count in (3, 5):
        result = result.recut(count)
        pictures.append(slice_picture(flair, size=330, offset_mm=8, zoom=1.15))
    return beside(*pictures)


def thumbnail(sample):
    def draw(user):
        sample_data.press_button(sample)
        return slice_picture(user.find("volume").currentNode(), size=128, offset_mm=14)

    return draw


PICTURES = {IMAGES / f"{draw.__name__}.png": draw for draw in (panel, interactive, effect, intraoperative, console)}
PICTURES |= {ICONS / f"{sample}.png": thumbnail(sample) for sample in ("IBPhantom", "IBResection")}


def save(picture, path):
    image = Image.fromarray(picture)
    image.save(path, optimize=True)
    if path.stat().st_size > LARGEST_BYTES:
        image.quantize(256, dither=Image.Dither.NONE).save(path, optimize=True)
    print(f"{path}: {path.stat().st_size // 1000} kB")


def main():
    paths = {path.stem: path for path in PICTURES}
    parser = argparse.ArgumentParser(prog="python -m Testing.pictures", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(paths)}")
    parser.add_argument("--into", type=Path, metavar="FOLDER", help="default: their places in the checkout")
    arguments = parser.parse_args()
    module = load_module()
    with recorded_faults() as faults:
        for name in arguments.names or paths:
            with views():
                picture = PICTURES[paths[name]](User(module))
                module.destroy_widget()
            slicer.mrmlScene.Clear(0)
            if faults:
                break
            save(picture, (arguments.into or paths[name].parent) / paths[name].name)
    return "\n\n".join(faults) or 0


if __name__ == "__main__":
    sys.exit(main())
