"""Apply, Cancel, and everything else that can end a run."""

import threading
import time

import numpy as np
import pytest
import slicer
from PySide6 import QtCore

from IBSegmentationLib import nodes
from IBSegmentationLib.notes import Note
from IBSegmentationLib.settings import METHODS
from Testing.host.application import ModulePanel
from Testing.host.scene import recorded_faults
from Testing.panel.helpers import add_segmentation, labels_in, node_ids, output_of, presenter, set_number


def workers():
    return [thread for thread in threading.enumerate() if thread.name == "IBSegmentation"]


def start_held_run(user, head):
    user.choose("method", "one-sided")
    user.choose("control", head.control)
    user.click("apply")
    user.wait_until(lambda: user.reads("status") == "Held")


@pytest.mark.parametrize("method", METHODS)
def test_apply_gives_what_the_console_gives(user, head, method):
    control = head.control if METHODS[method].needs_control else None
    user.choose("method", method)
    if control:
        user.choose("control", control)
    set_number(user, METHODS[method].count, 3)
    user.apply()

    expected = nodes.segment(head.volume, method, control=control, **{METHODS[method].count: 3})
    results = expected if method == "co-cluster" else [expected]
    for result, volume, role in zip(results, (head.volume, control), ("output", "control_output"), strict=False):
        labels = labels_in(output_of(user, role), volume)
        np.testing.assert_array_equal(labels, labels_in(result.segmentation, volume))
        assert labels.max() == 3
        assert result.notes
        for note in result.notes:
            assert note in user.find("doubts" if note.kind == "doubt" else "details").text()
    assert user.reads("report").endswith(": 3 segments.")
    assert not user.sees("details")
    user.click("folded")
    assert "not whether they are right" in user.reads("details")


def test_the_slice_views_show_the_first_volume_and_its_result_alone(user, head, scene):
    view = scene.AddNewNodeByClass("vtkMRMLSliceCompositeNode")
    user.choose("method", "co-cluster")
    user.choose("control", head.control)
    user.apply()
    assert view.GetBackgroundVolumeID() == head.volume.GetID()
    assert [output_of(user, role).GetDisplayVisibility() for role in ("output", "control_output")] == [1, 0]
    assert "is hidden" in user.reads("notes")
    scene.RemoveNode(view)


def test_only_the_chosen_segment_is_segmented(user, head):
    inner = head.labels >= 3
    user.choose("mask", add_segmentation(head.volume, brain=head.labels > 0, inner=inner))
    user.choose("mask_segment", "inner")
    set_number(user, "classes", 2)
    user.apply()
    labels = labels_in(output_of(user), head.volume)
    np.testing.assert_array_equal(labels > 0, inner)
    assert np.mean(labels[inner] == head.labels[inner] - 2) > 0.98


def test_a_labelmap_can_be_the_output(user, head):
    labelmap = user.find("output").addNode("vtkMRMLLabelMapVolumeNode")
    user.choose("method", "one-sided")
    user.choose("control", head.control)
    set_number(user, "classes", 4)
    user.apply()
    assert np.mean(slicer.util.arrayFromVolume(labelmap) == head.labels) > 0.98


def test_a_second_run_replaces_the_first_but_keeps_the_users_edits(user, head):
    set_number(user, "classes", 4)
    user.apply()
    output = output_of(user)
    edited = np.zeros(head.labels.shape, np.uint8)
    edited[0, :2, :3] = 1
    slicer.util.updateSegmentBinaryLabelmapFromArray(
        edited, output, output.GetSegmentation().GetNthSegmentID(0), head.volume
    )
    user.type("count_box", 2)
    user.apply()
    assert output_of(user) is output
    ids = output.GetSegmentation().GetSegmentIDs()
    segments = [slicer.util.arrayFromSegmentBinaryLabelmap(output, each, head.volume) > 0 for each in ids]
    assert len(segments) == 3
    assert any(np.array_equal(segment, edited) for segment in segments)


@pytest.mark.parametrize("role", ["volume", "mask"])
def test_a_result_is_not_replaced_by_a_run_on_another_volume_or_inside_itself(user, head, role):
    user.apply()
    first = output_of(user)
    labels = labels_in(first, head.volume)
    user.choose(role, head.control if role == "volume" else first)
    user.apply()
    assert output_of(user) not in (first, None)
    np.testing.assert_array_equal(labels_in(first, head.volume), labels)


def test_a_run_shows_progress_and_locks_the_choices(user, head, gate):
    start_held_run(user, head)
    assert user.find("progress").value() == 50
    assert not any(user.find(name).isEnabled() for name in ("apply", "volume", "method", "bins_mode"))
    gate.set()
    user.wait_until(lambda: output_of(user))
    assert all(user.find(name).isEnabled() for name in ("apply", "volume", "method", "bins_mode"))
    assert not user.sees("progress")


def test_the_main_thread_waits_for_the_worker_in_a_timer_with_no_delay(user, head, gate):
    """In Slicer the worker only runs while the main thread blocks. PySide would hide the lack of that."""
    module_widget = slicer.util.getModuleWidget("IBSegmentation")
    timer = module_widget.view._timer
    user.wait_until(lambda: not timer.active)
    start_held_run(user, head)
    assert (timer.active, timer.interval) == (True, 0)
    started = time.monotonic()
    module_widget.presenter.poll()
    assert time.monotonic() - started >= 0.009
    user.click("cancel")
    assert timer.active, "a cancelled worker needs turns too, to reach its end"
    user.wait_until(lambda: not timer.active)
    assert not workers()


def test_the_result_is_dropped_if_an_input_moves_during_the_run(user, head, gate):
    before = node_ids()
    start_held_run(user, head)
    head.control.SetOrigin(1, 2, 3)
    gate.set()
    user.wait()
    assert '"Phantom T2" has changed or moved' in user.reads("report")
    assert node_ids() == before


INTERRUPTIONS = {
    "Cancelled": lambda user, head: user.click("cancel"),
    "left the module": lambda user, head: user.window.exit(),
    "Phantom T1 was deleted": lambda user, head: slicer.mrmlScene.RemoveNode(head.volume),
    "Phantom T2 was deleted": lambda user, head: slicer.mrmlScene.RemoveNode(head.control),
    "Drawn was deleted": lambda user, head: slicer.mrmlScene.RemoveNode(output_of(user)),
    "": lambda user, head: slicer.mrmlScene.Clear(0),
}


@pytest.mark.parametrize("reason", INTERRUPTIONS, ids=lambda reason: reason or "scene closed")
def test_an_interrupted_run_stops_and_leaves_nothing(user, head, gate, reason):
    output = add_segmentation(head.volume, mine=head.labels == 4)
    user.choose("output", output)
    start_held_run(user, head)
    INTERRUPTIONS[reason](user, head)
    before = node_ids()
    user.window.enter()
    assert not user.sees("progress")
    assert reason in user.reads("report")
    user.wait_until(lambda: not workers())
    slicer.app.processEvents()
    assert node_ids() == before
    assert output.GetSegmentation().GetSegmentIDs() == ("mine",)


def test_a_result_that_is_ready_is_dropped_by_cancel(user, head):
    presenter, before = slicer.util.getModuleWidget("IBSegmentation").presenter, node_ids()
    presenter.apply()
    for worker in workers():
        worker.join()
    presenter.cancel()
    user.wait_until(lambda: not presenter.needs_polling)
    assert node_ids() == before


def test_apply_works_straight_after_cancel(user, head, gate):
    start_held_run(user, head)
    user.click("cancel")
    gate.set()
    user.apply()
    assert slicer.util.getNodesByClass("vtkMRMLSegmentationNode") == [output_of(user)]


def test_quitting_ends_the_worker(user, head, gate):
    start_held_run(user, head)
    user.module.destroy_widget()
    assert not workers()


@pytest.mark.parametrize("voxels", [None, np.ones((4, 5, 6), np.int16)], ids=["no voxels", "constant"])
def test_bad_input_is_explained_in_the_panel_and_leaves_nothing(user, scene, voxels):
    volume = scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode")
    if voxels is not None:
        slicer.util.updateVolumeFromArray(volume, voxels)
    before = node_ids()
    user.apply()
    assert user.reads("report")
    assert "Unexpected" not in user.reads("report")
    assert node_ids() == before
    assert user.find("apply").isEnabled()


def test_names_stay_plain_text(user, head):
    head.volume.SetName("<b>Müller</b> {0} 脑")
    user.apply()
    assert "<b>Müller</b> {0} 脑" in user.reads("report")
    for name in ("status", "report", "doubts", "notes", "details"):
        assert user.find(name).textFormat() == QtCore.Qt.TextFormat.PlainText


def test_the_self_test_passes_and_restores_the_users_scene(user, head):
    user.choose("method", "split-merge")
    user.choose("volume", head.control)
    set_number(user, "regions", 7)
    user.apply()
    output = output_of(user)
    user.choose("output", None)
    before = node_ids()
    user.module.source.IBSegmentationTest().runTest()
    assert user.reads("report").startswith("The self-test passed")
    assert node_ids() == before
    assert output.GetDisplayVisibility()
    assert (user.reads("volume"), user.reads("regions"), output_of(user)) == ("Phantom T2", "7", None)


def test_an_unexpected_error_in_the_worker_is_shown_and_logged(user, head, gate, monkeypatch):
    def run_out_of_memory(_seconds):
        raise MemoryError

    monkeypatch.setattr(gate, "wait", run_out_of_memory)
    with recorded_faults() as faults:
        user.apply()
    assert "MemoryError" in user.reads("report")
    assert "run_out_of_memory" in faults[0]
    assert user.find("apply").isEnabled()


@pytest.mark.parametrize("reload", [False, True])
def test_long_notes_do_not_crush_the_rows_of_a_module_that_is_opened_again(user, reload):
    from IBSegmentationPanel.fitting.reports import Report

    panel = ModulePanel()
    panel.add(user.window)
    panel.remove(user.window)
    panel.add(user.window)
    if reload:
        user.module.reload_widget()
    heights = []
    for count in (0, 12, 1):
        presenter().report = Report("Done.", tuple(Note(f"Long note {n}. " * 30, "kept") for n in range(count)))
        presenter().on_change()
        for _ in range(10):
            notes = user.find("notes")
        heights.append(user.window.height())
        assert user.window.height() >= user.window.heightForWidth(user.window.width())
        assert not count or notes.height() >= notes.heightForWidth(notes.width())
    panel.remove(user.window)
    assert heights[0] < heights[2] < heights[1]
