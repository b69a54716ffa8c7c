"""The effect's outlining task, on Slicer's own masking and Undo."""

import types

import numpy as np
import pytest
import slicer

import IBSegmentationLib as ib
from IBSegmentationLib.metrics import dice
from IBSegmentationLib.nodes.geometry import voxels_of
from Testing.host.editor import SegmentEditor
from Testing.host.user import User
from Testing.nodes.building import OBLIQUE, add_grid_transform, add_linear, add_volume, matrix, paint, under
from Testing.panel.helpers import add_segmentation, preview_node, voxels_in
from Testing.shapes import BLOCKS, CENTRES, SCAN, place_of

Node = slicer.vtkMRMLSegmentationNode
equal = np.testing.assert_array_equal
STRAIGHT = matrix((1, 1, 1.5), (-12, 7, 30))
FIRST, SECOND, THIRD = (place_of(centre, STRAIGHT) for centre in CENTRES.values())
EMPTY = np.zeros(SCAN.shape, bool)


@pytest.fixture
def open_on(user):
    """Gives the effect as it first appears, on a segmentation with these segments, of which the last is selected."""
    editors = []

    def opened(volume=None, grid=None, **segments):
        user.window.exit()
        volume = volume or add_volume(SCAN, STRAIGHT, "scan")
        node = add_segmentation(grid or volume, **segments)
        editor = SegmentEditor("IB Segmentation", node, volume)
        editors.append(editor)
        editor.node.SetSelectedSegmentID(next(reversed(segments), None))
        editing = User(user.module, editor)
        return types.SimpleNamespace(
            user=editing,
            editor=editor,
            settings=editor.node,
            node=node,
            volume=volume,
            held=lambda key=None: voxels_in(node, key or editor.node.GetSelectedSegmentID(), grid or volume),
            told=lambda: editing.reads("outline_report"),
        )

    yield opened
    for editor in editors:
        editor.destroy_widget()


def test_the_first_click_makes_a_segment_and_one_undo_takes_it_away(open_on):
    at = open_on()
    assert at.user.reads("method") == at.user.options("method")[0] == "Outline one structure"
    assert at.user.sees("outline_hint")
    assert not at.user.sees("preview")
    assert at.editor.click_at(FIRST)
    equal(at.held(), ib.Outliner(SCAN, (1.5, 1, 1)).add(CENTRES[1]))
    assert at.told() == f"Added {at.held().sum() * 1.5 / 1000:.3g} mL to Segment_1."
    at.editor.logic.Undo()
    assert at.node.GetSegmentation().GetNumberOfSegments() == 0
    assert at.told() == ""
    at.editor.click_at(THIRD)
    assert dice(at.held(), BLOCKS == 3) > 0.9


@pytest.mark.parametrize("how", [{"control": True}, {"button": "Right"}])
def test_each_click_is_the_librarys_and_one_undo_step(open_on, how):
    at, twin, states = open_on(A=EMPTY), ib.Outliner(SCAN, (1.5, 1, 1)), [EMPTY]
    for block, adding in ((1, True), (3, True), (1, False)):
        assert at.editor.click_at(place_of(CENTRES[block], STRAIGHT), **({} if adding else how))
        states.append((twin.add if adding else twin.remove)(CENTRES[block]))
        equal(at.held(), states[-1])
    assert dice(at.held(), BLOCKS == 3) > 0.9
    assert at.told().startswith("Removed")
    assert not at.editor.view_events
    for state in states[-2::-1]:
        at.editor.logic.Undo()
        equal(at.held(), state)


def test_it_goes_on_from_what_the_segment_holds_now(open_on):
    at = open_on(B=BLOCKS == 2, A=EMPTY)
    at.editor.click_at(FIRST)
    first = at.held()
    at.editor.logic.Undo()
    at.editor.click_at(FIRST)
    equal(at.held(), first)
    paint(at.node, "A", BLOCKS == 3, at.volume)
    at.editor.click_at(FIRST)
    assert dice(at.held(), np.isin(BLOCKS, (1, 3))) > 0.9
    at.settings.SetSelectedSegmentID("B")
    at.editor.click_at(SECOND, control=True)
    equal(at.held("B"), ib.Outliner(SCAN, (1.5, 1, 1), outline=BLOCKS == 2).remove(CENTRES[2]))
    assert dice(at.held("A"), np.isin(BLOCKS, (1, 3))) > 0.9


@pytest.mark.parametrize("enter", [True, False])
def test_a_typed_name_starts_a_segment_or_selects_the_one_of_that_name(open_on, enter):
    at = open_on(A=BLOCKS == 2)
    at.user.type("outline_name", " <b>Cyst ", enter)
    at.editor.click_at(FIRST)
    assert at.told().endswith("mL to <b>Cyst.")
    assert dice(at.held(), BLOCKS == 1) > 0.9
    assert at.user.reads("outline_name") == ""
    at.user.type("outline_name", "A", enter)
    at.editor.click_at(THIRD)
    assert dice(at.held("A"), np.isin(BLOCKS, (2, 3))) > 0.9
    assert at.node.GetSegmentation().GetNumberOfSegments() == 2


def test_a_stroke_shows_while_it_is_drawn_and_is_one_step(open_on):
    at = open_on(A=EMPTY)
    at.editor.mouse("LeftButtonPressEvent", FIRST, look_at=True)
    at.editor.mouse("MouseMoveEvent", SECOND)
    (trail,) = at.editor.effect.actors
    trail.GetMapper().Update()
    np.testing.assert_allclose(
        np.diff(np.reshape(trail.GetMapper().GetInput().GetBounds(), (3, 2))).ravel(), (0, 32, 0)
    )
    assert not at.held().any()
    at.editor.mouse("LeftButtonReleaseEvent", SECOND)
    assert not at.editor.effect.actors
    assert at.held()[9, 10:27, 11].all()
    at.editor.drag_through([FIRST, SECOND], control=True)
    assert not at.held()[9, 10:27, 11].any()
    at.editor.logic.Undo()
    at.editor.logic.Undo()
    assert not at.held().any()


def test_leaving_the_effect_drops_a_stroke(open_on):
    at = open_on(A=EMPTY)
    at.editor.mouse("LeftButtonPressEvent", FIRST, look_at=True)
    at.editor.mouse("MouseMoveEvent", SECOND)
    at.editor.exit()
    at.editor.enter()
    assert not at.editor.mouse("LeftButtonReleaseEvent", SECOND)
    assert not (at.editor.effect.actors or at.held().any())


def test_the_views_keep_panning_zooming_and_scrolling(open_on):
    at = open_on(A=BLOCKS == 1)
    at.editor.drag_through([FIRST, SECOND], button="Right")
    at.editor.drag_through([THIRD, SECOND], button="Middle")
    at.editor.drag_through([THIRD, SECOND], shift=True)
    at.editor.mouse("MouseWheelForwardEvent", THIRD)
    drags = [(f"{b}ButtonPressEvent", "MouseMoveEvent", f"{b}ButtonReleaseEvent") for b in ("Right", "Middle", "Left")]
    assert at.editor.view_events == [*sum(drags, ()), "MouseWheelForwardEvent"]
    equal(at.held(), BLOCKS == 1)


@pytest.mark.parametrize("limited", [False, True])
@pytest.mark.parametrize("mode", range(Node.EditAllowed_Last))
def test_the_editable_area_is_slicers_own_whatever_has_changed(open_on, mode, limited):
    from IBSegmentationPanel.scene.editor import EditableArea

    from IBSegmentationLib.nodes.grids import SegmentGrid

    at, area = open_on(hidden=BLOCKS == 3, B=BLOCKS == 2, A=BLOCKS == 1), EditableArea()
    at.node.GetDisplayNode().SetSegmentVisibility("hidden", False)
    at.settings.SetMaskSegmentID("B")
    at.settings.SetMaskMode(mode)
    at.settings.SetSourceVolumeIntensityMaskRange(100, 600)
    at.settings.SetSourceVolumeIntensityMask(limited)
    grid = SegmentGrid.of(at.node)
    for moved in (BLOCKS == 2, np.roll(BLOCKS == 2, 25, axis=2), EMPTY):
        paint(at.node, "B", moved, at.volume)
        barred = slicer.vtkOrientedImageData()
        at.node.GenerateEditMask(barred, mode, grid.image, "A", "B")
        expected = (voxels_of(barred) == 0) | ((BLOCKS == 1) & (mode == Node.EditAllowedInsideSingleSegment))
        allowed = area.on(grid, SCAN, at.settings)
        equal(~EMPTY if allowed is None else allowed, expected & ((SCAN >= 100) & (SCAN <= 600) if limited else True))


@pytest.mark.parametrize("overlap", [False, True])
def test_inside_another_segment_voxels_are_taken_and_given_back_as_the_editor_says(open_on, overlap):
    outer = np.broadcast_to(np.arange(48) < 14, SCAN.shape)
    at = open_on(B=outer, A=EMPTY)
    at.settings.SetMaskSegmentID("B")
    at.settings.SetMaskMode(Node.EditAllowedInsideSingleSegment)
    at.settings.SetOverwriteMode(at.settings.OverwriteNone if overlap else at.settings.OverwriteAllSegments)
    at.editor.click_at(FIRST)
    assert dice(at.held(), (BLOCKS == 1) & outer) > 0.9
    assert not at.held()[~outer].any()
    equal(at.held("B"), outer if overlap else outer & ~at.held())
    at.editor.click_at(THIRD)
    assert "outside the editable area" in at.told()
    at.editor.click_at(SECOND)
    at.editor.click_at(FIRST, control=True)
    twin = ib.Outliner(SCAN, (1.5, 1, 1), mask=outer)
    twin.add(CENTRES[1])
    twin.add(CENTRES[2])
    equal(at.held(), twin.remove(CENTRES[1]))
    equal(at.held("B"), outer if overlap else outer & ~at.held())
    assert (at.settings.GetMaskMode(), at.settings.GetMaskSegmentID()) == (Node.EditAllowedInsideSingleSegment, "B")


def test_a_further_volume_counts_until_it_is_deleted(open_on):
    at = open_on(add_volume(np.random.default_rng(1).normal(100, 10, SCAN.shape), STRAIGHT), A=EMPTY)
    assert not at.user.sees("outline_volume_2")
    at.user.choose("outline_volume_1", further := add_volume(SCAN, STRAIGHT))
    assert at.user.sees("outline_volume_2")
    at.editor.click_at(FIRST)
    both = [slicer.util.arrayFromVolume(at.volume), SCAN]
    equal(at.held(), ib.Outliner(both, (1.5, 1, 1), channel_axis=0).add(CENTRES[1]))
    slicer.mrmlScene.RemoveNode(further)
    assert (at.user.reads("outline_volume_1"), at.user.sees("outline_volume_2")) == ("No other volume", False)
    at.editor.click_at(THIRD)
    assert at.held()[CENTRES[3]]


@pytest.mark.parametrize("case", ["oblique", "both moved", "volume moved", "volume warped", "finer grid", "2-D"])
def test_the_outline_is_where_the_structure_is_seen(open_on, case):
    to_ras = OBLIQUE if case == "oblique" else STRAIGHT
    volume, truth = add_volume(SCAN[9:10] if case == "2-D" else SCAN, to_ras), BLOCKS == 1
    grid, point = add_volume(slicer.util.arrayFromVolume(volume), to_ras), place_of(CENTRES[1], to_ras)
    if case == "finer grid":
        truth = truth.repeat(2, 2)
        grid = add_volume(truth.astype(np.uint8), to_ras @ matrix((0.5, 1, 1), (-0.25, 0, 0)))
    elif case == "2-D":
        truth, point = truth[9:10], place_of((0, 10, 11), to_ras)
    at = open_on(volume, grid)
    if case == "both moved":
        turn = add_linear(matrix(origin=(20, 0, 0), degrees=40))
        for node in (volume, grid, at.node):
            under(node, turn)
        point = place_of(CENTRES[1], matrix(origin=(20, 0, 0), degrees=40) @ to_ras)
    elif case.startswith("volume"):
        under(volume, add_linear(matrix(origin=(9, 0, 0))) if case == "volume moved" else add_grid_transform((9, 0, 0)))
        truth, point = np.roll(truth, 9, 2), np.add(point, (9, 0, 0))
    at.editor.click_at(point)
    assert dice(at.held(), truth) > 0.85


def hide(at):
    at.node.GetDisplayNode().SetSegmentVisibility("A", False)


def limit(at):
    at.settings.SetSourceVolumeIntensityMaskRange(0, 300)
    at.settings.SetSourceVolumeIntensityMask(True)


@pytest.mark.parametrize(
    ("prepare", "point", "removing", "words"),
    [
        (None, (-90, 0, 40), False, "outside the grid"),
        (None, THIRD, True, "not in A"),
        (hide, THIRD, False, "A is hidden"),
        (limit, THIRD, False, "intensity range"),
        (lambda at: at.settings.SetSelectedSegmentID(None), FIRST, True, "Select the segment"),
        (lambda at: under(at.volume, add_linear(matrix(origin=(20, 0, 0)))), SECOND, False, '"scan" has no data'),
        (lambda at: at.settings.SetAndObserveSourceVolumeNode(None), THIRD, False, "source volume"),
    ],
)
def test_a_click_that_cannot_be_obeyed_says_why_and_is_no_undo_step(open_on, prepare, point, removing, words):
    at = open_on(A=BLOCKS == 1)
    if prepare:
        prepare(at)
    assert at.editor.click_at(point, control=removing)
    assert words in at.told()
    assert not at.editor.logic.CanUndo()


@pytest.mark.parametrize("masked", [False, True])
def test_a_later_click_neither_reads_nor_writes_the_whole_grid(open_on, monkeypatch, masked):
    from IBSegmentationLib.nodes.grids import SegmentGrid

    far = np.pad(EMPTY, ((0, 20), (0, 60), (0, 60)))
    far[0, 0, 0] = far[-1, -1, -1] = True
    at = open_on(add_volume(np.pad(SCAN, ((0, 20), (0, 60), (0, 60)), "edge"), STRAIGHT), B=far, A=far & False)
    at.settings.SetMaskMode(Node.EditAllowedOutsideAllSegments if masked else Node.EditAllowedEverywhere)
    at.editor.click_at(FIRST)
    boxes = []
    for name in ("read", "labelmap"):
        real = getattr(SegmentGrid, name)
        monkeypatch.setattr(
            SegmentGrid, name, lambda grid, what, box, real=real: boxes.append(box) or real(grid, what, box)
        )
    at.editor.click_at(THIRD)
    assert boxes
    assert max(far[box].size for box in boxes) < 2 * np.sum(BLOCKS == 3)
    assert at.editor.logic.GetModifierLabelmap().IsEmpty()
    assert at.editor.logic.GetMaskLabelmap().IsEmpty()


def test_choosing_outlining_ends_a_preview(open_on):
    at = open_on()
    at.user.choose("method", "histogram")
    assert not (at.user.sees("outline_hint") or at.editor.click_at(FIRST))
    at.user.press("preview")
    assert preview_node()
    at.user.choose("method", "outline")
    assert preview_node() is None
    assert at.editor.click_at(FIRST)


@pytest.mark.parametrize(
    ("stored", "task"),
    [
        ({"format": "1", "method": "split-merge"}, "Regions of one volume"),
        ({"format": "1", "settings.histogram": '{"classes": 3}'}, "Tissue classes of one volume"),
        ({"format": "1", "method": "outline"}, "Outline one structure"),
    ],
)
def test_a_stored_scene_keeps_its_task(open_on, stored, task):
    from IBSegmentationPanel.state.effect import IBSegmentationEffectLogic

    for name, value in stored.items():
        IBSegmentationEffectLogic().getParameterNode().SetParameter(name, value)
    assert open_on().user.reads("method") == task
