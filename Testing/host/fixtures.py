"""Fixtures for tests that need MRML."""

import pytest

from Testing.host.scene import recorded_faults, start_scene


@pytest.fixture
def scene():
    """An empty `slicer.mrmlScene`. The test fails on a VTK error or an exception in an observer or slot.

    A test that expects one catches it in a `recorded_faults()` block of its own.
    """
    scene = start_scene()
    scene.Clear(0)
    scene.GetSubjectHierarchyNode()  # made on first use; in Slicer it is always there
    with recorded_faults() as faults:
        yield scene
        scene.Clear(0)
    if faults:
        pytest.fail("\n\n".join(["Slicer would have logged:", *faults]), pytrace=False)
