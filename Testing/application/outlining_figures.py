"""What `Testing.benchmarks.effect` measures inside Slicer. Each function adds lines to a file that it prints."""

import collections
import contextlib
import time
from unittest import mock

import numpy as np
import slicer

from IBSegmentationLib import Outliner
from IBSegmentationLib.nodes.inputs import read_voxels
from Testing import DATA
from Testing.benchmarks.outlining_targets import ENHANCING, NECROSIS, WHOLE, clicking
from Testing.glioma_tutorial import NAMES, outline_glioma
from Testing.panel.helpers import add_segmentation
from Testing.shapes import place_of

from .hands import Hands
from .inside import add_row
from .mouse import Mouse
from .user import segment_editor

CLICKS = 6
SHARES = ("Outliner", "Effect", "Slicer's Undo", "Slicer's writing", "Drawing")


def tutorial(user):
    add_row("Dice", *NAMES)
    for patient in ("pat0001", "pat0003", "pat0005"):
        flair, t1c, labels = (
            slicer.util.loadVolume(str(DATA / "brats2013" / patient / f"{name}.nii.gz"), {"show": name == "flair"})
            for name in ("flair", "t1c", "labels")
        )
        truths = [np.isin(slicer.util.arrayFromVolume(labels), values) for values in (WHOLE, NECROSIS, ENHANCING)]
        add_row(patient, *(f"{score:.2f}" for score in outline_glioma(user, Hands, flair, t1c, truths)))
        segment_editor().setActiveEffect(None)


def timing(user, clock=time.perf_counter):
    from Testing.benchmarks.outlining import large_ct
    from Testing.benchmarks.outlining_targets import HELD_OUT, target

    add_row("Seconds", "First click", "Slowest of the next five", "Their mean", *SHARES)
    for name, make, masked in (
        ("Glioma, 240x240x155 MR", lambda: target(*HELD_OUT["glioma 5, FLAIR"]), False),
        ("Gallbladder, 512x512x300 CT", lambda: large_ct(4), False),
        ("Liver, 512x512x300 CT", lambda: large_ct(5), False),
        ("The same, with an intensity range", None, True),
    ):
        if make:
            slicer.mrmlScene.Clear(0)
            case = make()
            volume = slicer.util.addVolumeFromArray(case.channels[0], np.diag([*case.spacing[::-1], 1]))
            slicer.util.setSliceViewerLayers(background=volume, fit=True)
        with user.editing(add_segmentation(volume), volume, ""):
            settings = segment_editor().mrmlSegmentEditorNode()
            settings.SetSourceVolumeIntensityMaskRange(-200, 1000)
            settings.SetSourceVolumeIntensityMask(masked)
            tool = _TimedClicks(volume, clock)
            collections.deque(clicking(tool, case, CLICKS))
        segment_editor().setActiveEffect(None)
        first, *later = (sum(shares.values()) for shares in tool.clicks)
        means = [np.mean([shares[share] for shares in tool.clicks[1:]]) for share in SHARES]
        add_row(name, *(f"{seconds:.3f}" for seconds in (first, max(later), np.mean(later), *means)))


def cpu(user):
    timing(user, time.process_time)


class _TimedClicks:
    """An outliner for the simulated user. Times each click, from the button's release until all views are drawn."""

    def __init__(self, volume, clock):
        self._to_ras, self._clock = read_voxels(volume, "volume").ijk_to_ras, clock
        self._presenter = segment_editor().activeEffect().self().presenter.outliner
        self.clicks, self.changed = [], None

    def add(self, index, button="Left"):
        shares, presenter = dict.fromkeys(SHARES, 0.0), self._presenter

        def timed(share, call):
            def run(*arguments):
                started = self._clock()
                answer = call(*arguments)
                shares[share] += self._clock() - started
                return answer

            return run

        def draw():
            slicer.app.processEvents()
            slicer.util.forceRenderAllViews()

        effect = presenter._effect
        mouse = Mouse(place_of(index, self._to_ras), button)
        mouse.press()
        with contextlib.ExitStack() as patches:
            for owner, name, stand_in in (
                (Outliner, "add", timed("Outliner", Outliner.add)),
                (Outliner, "remove", timed("Outliner", Outliner.remove)),
                (presenter, "_write", timed("Slicer's writing", presenter._write)),
                (presenter, "_effect", _Adaptor(effect, timed("Slicer's Undo", effect.saveStateForUndo))),
            ):
                patches.enter_context(mock.patch.object(owner, name, stand_in))
            timed("Effect", mouse.release)()
        shares["Effect"] -= sum(shares.values()) - shares["Effect"]
        timed("Drawing", draw)()
        self.clicks.append(shares)
        outliner = presenter._tracing.outliner
        self.changed = outliner.changed or self.changed
        return outliner.outline

    def remove(self, index):
        return self.add(index, "Right")


class _Adaptor:
    """Slicer's adaptor for the effect, on which no attribute can be replaced."""

    def __init__(self, effect, save_state):
        self._effect, self.saveStateForUndo = effect, save_state

    def __getattr__(self, name):
        return getattr(self._effect, name)
