"""What `Testing.benchmarks.jobs` measures inside Slicer: each job in the panel, beside its array call."""

import time

import SimpleITK as sitk
import slicer

import IBSegmentationLib as ib
from Testing import DATA
from Testing.benchmarks.operations import TUMOUR, Recipe, operate
from Testing.benchmarks.workloads import workloads
from Testing.panel.helpers import presenter, settle

from .inside import SCRATCH, add_row

CANCEL_AT = (0.1, 0.3, 0.5, 0.7)
TITLES = ("Array call", "Panel", "Its longest stall", "Cancel, until the worker ends")


def timing(user, clock=time.perf_counter, stall_clock=time.perf_counter):
    add_row("Seconds", *TITLES)
    for name, set_up in (
        ("Tissues of a head, `aomic`", lambda: _tissues(user, "aomic/t1", "brain")),
        ("Tissues of a body, `body_ct`", lambda: _tissues(user, "body_ct/ct", "body")),
        ("Plan update, 240x240x155", lambda: _update(user)),
    ):
        slicer.mrmlScene.Clear(0)
        array_call = set_up()
        settle(user)
        slicer.util.forceRenderAllViews()
        array = _timed(array_call, clock)
        panel, stall = _waiting(user.find("apply").click, clock, stall_clock)
        assert user.sees("undo"), user.reads("report")
        slicer.util.forceRenderAllViews()
        cancel = max(_cancelling(user, clock, share * array) for share in CANCEL_AT)
        add_row(name, *(f"{each:.2f}" for each in (array, panel, stall, cancel)))

    slicer.mrmlScene.Clear(0)
    slicer.util.loadVolume(str(DATA / "aomic" / "t1.nii.gz"))
    user.choose("method", "split-merge")
    user.press("preview")
    times = _waiting(lambda: user.find("count_box").setValue(1000), clock, stall_clock)
    add_row("Typing 1,000 regions, `aomic`", "", *(f"{each:.2f}" for each in times), "")


def cpu(user):
    timing(user, time.process_time, time.thread_time)


def interfaces(user):
    """Every workload from the click to its segments and table, with no surfaces."""
    add_row("Seconds", "Array", "Slicer's import", "Panel", "Against array and import")
    for each in workloads(SCRATCH):
        slicer.mrmlScene.Clear(0)
        button = _set_up(user, each)
        volume = user.find("volume").currentNode()
        array, importing = each.array_seconds(volume)
        times = []
        while len(times) < 3 and sum(times) < 5:
            settle(user)
            slicer.util.forceRenderAllViews()
            click, started = user.find(button).click, time.perf_counter()
            click()
            user.wait_until(lambda: not presenter().locked)
            times.append(time.perf_counter() - started)
            presenter().cancel()  # or the next click would reuse the fit
            if button == "apply" or user.sees("undo_alignment"):
                user.click("undo" if button == "apply" else "undo_alignment")
        add_row(str(each), *(f"{x:.2f}" for x in (array, importing, min(times), min(times) / (array + importing))))


def _set_up(user, workload):
    """Load and choose the inputs, and return the name of the button that runs it."""
    task, (image, *others) = workload.task, map(str, workload.files)
    user.choose("method", {"register": "one-sided", "brain": "tissues", "body": "tissues"}.get(task, task))
    presenter().choices.set_option("show_3d", False)
    user.choose("volume", slicer.util.loadVolume(image, {"singleFile": True}))
    if others:
        user.choose(
            "preoperative" if task == "update-plan" else "control",
            slicer.util.loadVolume(others[0], {"singleFile": True, "show": False}),
        )
    if task == "update-plan":
        user.choose("plan", slicer.util.loadSegmentation(others[1]))
        user.choose("tumour", user.find("plan").currentNode().GetSegmentation().GetNthSegmentID(TUMOUR - 1))
    return "align" if task == "register" else "apply"


def _tissues(user, path, anatomy):
    volume = slicer.util.loadVolume(str(DATA / f"{path}.nii.gz"))
    return lambda: ib.find_tissues(slicer.util.arrayFromVolume(volume), anatomy, spacing=volume.GetSpacing()[::-1])


def _update(user):
    truth = operate(Recipe("pat0005", "t1c", "t1c", 100))
    user.choose("method", "update-plan")
    for role, image in (("volume", truth.new), ("preoperative", truth.preoperative), ("plan", truth.plan)):
        path = str(SCRATCH / f"{role}.nrrd")
        sitk.WriteImage(image, path)
        user.choose(role, (slicer.util.loadSegmentation if role == "plan" else slicer.util.loadVolume)(path))
    user.choose("tumour", user.find("plan").currentNode().GetSegmentation().GetNthSegmentID(TUMOUR - 1))
    return lambda: ib.update_plan(truth.new, truth.preoperative, truth.plan, TUMOUR)


def _waiting(action, clock, stall_clock):
    """How long the panel is busy after the action, and the longest turn of the event loop meanwhile."""
    started, turns = clock(), [_timed(action, stall_clock)]
    while presenter().busy:
        turns.append(_timed(slicer.app.processEvents, stall_clock))
    return clock() - started, max(turns)


def _cancelling(user, clock, after):
    due = clock() + after
    user.click("apply")
    user.wait_until(lambda: clock() > due or not presenter().busy)
    return _timed(lambda: (presenter().cancel(), settle(user)), clock)


def _timed(call, clock):
    started = clock()
    call()
    return clock() - started
