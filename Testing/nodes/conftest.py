import pytest

from Testing.host.fixtures import scene  # noqa: F401
from Testing.host.scene import data_module_open, freed_on_close
from Testing.nodes.building import CONTROL, IMAGE, add_volume


@pytest.fixture(autouse=True)
def watched(scene):  # noqa: F811
    with data_module_open(), freed_on_close():
        yield


@pytest.fixture
def image(scene):  # noqa: F811
    return add_volume(IMAGE, name="image")


@pytest.fixture
def control(scene):  # noqa: F811
    return add_volume(CONTROL, name="control")


@pytest.fixture
def output(scene):  # noqa: F811
    node = scene.AddNewNodeByClass("vtkMRMLSegmentationNode", "output")
    node.CreateDefaultDisplayNodes()
    return node
