"""The panel shows what the task uses, says what is missing, and keeps the choices in the scene."""

import pytest
import slicer

from IBSegmentationLib.settings import METHODS, SETTINGS, Setting, resolve
from Testing.host.user import User
from Testing.panel.helpers import add_segmentation, set_number, settings_in_scene, settle


def reopened(user):
    user.module.destroy_widget()
    return User(user.module)


def test_methods_are_named_by_task(user):
    jobs = ["Tissues of a head or a body", "Update a plan during surgery"]
    assert user.options("method") == [*jobs, *(method.task for method in METHODS.values())]
    user.choose("method", "co-cluster")
    assert "Co-clustering" in user.find("method").toolTip()


@pytest.mark.parametrize("method", METHODS)
def test_only_the_controls_of_the_method_show_and_expert_ones_are_folded(user, method):
    from IBSegmentationPanel.views.controls import is_check_box

    def shown():
        return {name for name, s in SETTINGS.items() if user.sees(name if is_check_box(s) else f"{name}_mode")}

    user.choose("method", method)
    assert user.sees("control") == METHODS[method].needs_control
    assert user.sees("control_output") == (method == "co-cluster")
    assert shown() == {name for name, s in SETTINGS.items() if method in s.methods and not s.expert}
    user.click("expert")
    assert shown() == {name for name, s in SETTINGS.items() if method in s.methods}
    assert settings_in_scene() == {}


@pytest.mark.parametrize("method", METHODS)
def test_every_entry_of_every_control_gives_settings_that_the_library_takes(user, method):
    user.choose("method", method)
    user.click("expert")
    for name, setting in SETTINGS.items():
        if method in setting.methods and setting.kind is not bool:
            box, values = user.find(f"{name}_mode"), set()
            for entry in [box.itemData(row) for row in range(box.count())]:
                user.choose(f"{name}_mode", entry)
                values.add(resolve(method, settings_in_scene())[name])
            assert len(values) == box.count()


def test_a_newly_declared_setting_gets_a_control(user, monkeypatch):
    monkeypatch.setitem(SETTINGS, "polish", Setting("polish", "Polish", "", bool, ("histogram",), True, expert=False))
    user = reopened(user)
    assert user.find("polish").isChecked()
    user.click("polish")
    assert settings_in_scene() == {"polish": False}


def test_a_stop_withdraws_the_other_stops_of_its_stage_only(user):
    user.click("expert")
    set_number(user, "split_regions", 500)
    set_number(user, "classes", 12)
    assert settings_in_scene() == {"split_regions": 500, "classes": 12}
    set_number(user, "mir", 0.75)
    assert settings_in_scene() == {"split_regions": 500, "mir": 0.75}
    assert not user.sees("classes")
    assert user.reads("expert") == "Advanced (1 changed)"
    user.click("reset")
    assert (settings_in_scene(), user.reads("expert")) == ({}, "Advanced")


def test_a_typed_number_counts_without_enter(user):
    user.choose("classes_mode", "(number)")
    user.type("classes", 7, enter=False)
    assert settings_in_scene() == {"classes": 7}


def test_a_disabled_apply_says_why(user, scene):
    def obstacle():
        assert user.find("apply").isEnabled() != user.sees("status")
        return user.reads("status")

    assert "Choose a volume" in obstacle()
    first = scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode")
    assert not obstacle()
    user.choose("method", "co-cluster")
    assert "needs a second volume" in obstacle()
    user.choose("control", first)
    assert "must differ" in obstacle()
    user.choose("control", scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode"))
    labelmap = scene.AddNewNodeByClass("vtkMRMLLabelMapVolumeNode")
    user.choose("mask", labelmap)
    user.choose("output", labelmap)
    assert "overwrite the mask" in obstacle()
    user.choose("mask", None)
    user.choose("control_output", labelmap)
    assert "output of its own" in obstacle()
    user.choose("control_output", None)
    assert not obstacle()


def test_the_mask_segments_follow_the_segmentation(user, head):
    mask = add_segmentation(head.volume, brain=head.labels > 0, tumour=head.labels == 4)
    assert not user.sees("mask_segment")
    user.choose("mask", mask)
    user.choose("mask_segment", "tumour")
    mask.GetSegmentation().GetSegment("tumour").SetName("<b>Lesion")
    assert user.options("mask_segment") == ["All segments", "brain", "<b>Lesion"]
    mask.GetSegmentation().RemoveSegment("tumour")
    assert "deleted" in user.reads("status")
    user.choose("mask_segment", "")
    assert user.find("apply").isEnabled()


@pytest.mark.parametrize("role", ["mask", "output"])
def test_deleting_a_chosen_node_never_chooses_another_in_its_place(user, head, scene, role):
    chosen, _other = add_segmentation(head.volume), add_segmentation(head.volume)
    user.choose(role, chosen)
    scene.RemoveNode(chosen)
    assert user.find(role).currentNode() is None
    assert reopened(user).find(role).currentNode() is None


def test_an_open_list_of_nodes_stays_open_when_background_work_ends(guided):
    box = guided.find("volume").box
    box.showPopup()
    box.view().setCurrentIndex(box.model().index(2, 0))
    assert "Checking" in guided.reads("overlap")
    settle(guided)
    assert box.view().isVisible()


def test_choices_survive_saving_closing_and_loading(user, head, scene, tmp_path):
    user.choose("method", "co-cluster")
    user.choose("volume", head.control)
    user.choose("control", head.volume)
    user.choose("mask", add_segmentation(head.volume, brain=head.labels > 0, tumour=head.labels == 4))
    user.choose("mask_segment", "tumour")
    user.choose("classes_mode", "(pair)")
    user.type("classes_second", 6)
    user.click("expert")
    user.choose("padding_mode", "(none)")
    names = ["method", "volume", "control", "mask", "mask_segment", "classes", "classes_second", "padding_mode"]
    shown = [user.reads(name) for name in names]
    assert scene.WriteToMRB(str(tmp_path / "scene.mrb"))

    scene.Clear(0)
    assert (settings_in_scene(), user.reads("volume")) == ({}, "Select a volume")
    assert scene.ReadFromMRB(str(tmp_path / "scene.mrb"), False)
    assert [user.reads(name) for name in names] == shown
    assert settings_in_scene() == {"classes": (4, 6), "padding": None}


def test_a_scene_from_another_version_still_opens(user):
    node = slicer.util.getModuleWidget("IBSegmentation").logic.getParameterNode()
    node.SetParameter("method", "unheard-of")
    node.SetParameter("settings.histogram", '{"unheard_of": 1, "bins": -4, "classes": 3}')
    assert user.reads("method") == "Tissues of a head or a body"
    user.choose("method", "histogram")
    assert (settings_in_scene(), user.reads("classes")) == ({"classes": 3}, "3")
