"""Choices that version 0.1.0 stored, in its own words, after a real save and load."""

import pytest
import slicer

from Testing.panel.helpers import add_segmentation, output_of, segments_in, settings_in_scene


@pytest.fixture
def load_old(user, scene, tmp_path):
    def load(references, **parameters):
        user.module.destroy_widget()
        node = user.module.source.IBSegmentationLogic().getParameterNode()
        node.UnsetAllParameters()
        for name, value in (parameters | {"format": "1"}).items():
            node.SetParameter(name.replace("_", ".", 1).replace("_", "-"), value)
        for role, each in references.items():
            node.SetNodeReferenceID(role, each.GetID())
        assert scene.WriteToMRB(str(tmp_path / "old.mrb"))
        scene.Clear(0)
        user.__init__(user.module)
        assert scene.ReadFromMRB(str(tmp_path / "old.mrb"), False)

    return load


def test_the_old_default_task_is_still_the_one_chosen(user, head, load_old):
    load_old({"volume": head.volume}, settings_histogram='{"classes": 5}')
    assert (user.reads("method"), user.reads("classes")) == ("Tissue classes of one volume", "5")


def test_the_old_intraoperative_task_gives_its_classes_and_its_change(user, head, load_old):
    load_old(
        {"volume": head.volume, "control": head.control},
        method="intraoperative",
        settings_intraoperative='{"classes": 4, "bins": 64}',
        options_intraoperative='{"plot": "joint"}',
        settings_one_sided='{"classes": 7}',
    )
    assert (user.reads("method"), user.reads("control")) == ("Classes guided by a second volume", "Phantom T2")
    assert (settings_in_scene(), user.reads("plot")) == ({"classes": 4, "bins": 64}, "Joint histogram")
    assert user.reads("overlay").startswith("Change") and user.find("change_segment").isChecked()
    user.apply()
    assert "Marked as changed" in user.reads("report")
    assert len(segments_in(output_of(user), output_of(user, "volume"))) == 4
    user.choose("method", "update-plan")
    assert (user.reads("volume"), user.reads("preoperative")) == ("Phantom T1", "Phantom T2")


def test_a_preoperative_segmentation_is_also_the_plan(user, head, load_old):
    drawn = add_segmentation(head.volume, Tumour=head.labels == 4)
    load_old({"volume": head.volume, "control": drawn}, method="intraoperative")
    assert user.reads("control") == "Drawn"
    user.choose("method", "update-plan")
    assert output_of(user, "plan") is slicer.util.getNode("Drawn")


@pytest.mark.parametrize("own", [{}, {"settings_one_sided": '{"classes": 7}'}])
def test_its_settings_do_not_displace_those_of_guided_classes_unless_it_was_chosen(user, head, load_old, own):
    load_old({"volume": head.volume}, method="split-merge", settings_intraoperative='{"classes": 4}', **own)
    assert user.reads("method") == "Regions of one volume"
    user.choose("method", "one-sided")
    assert settings_in_scene() == {"classes": 7 if own else 4}
