import pytest

from Testing.host.fixtures import scene  # noqa: F401
from Testing.nodes.building import CONTROL, IMAGE, add_volume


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
