import threading
import types

import pytest
import slicer

from IBSegmentationLib.phantom import head_pair
from Testing.host.application import load_module, start_application
from Testing.host.fixtures import scene  # noqa: F401
from Testing.host.scene import views
from Testing.host.user import User


@pytest.fixture
def qt(scene, monkeypatch):  # noqa: F811
    monkeypatch.setattr(User, "patience_seconds", 60)
    start_application()
    import qt

    return qt


@pytest.fixture
def user(qt):
    """A user who has opened the module in an empty scene, and chosen to make classes of one volume."""
    module = load_module()
    user = User(module)
    user.choose("method", "histogram")
    yield user
    module.destroy_widget()


@pytest.fixture
def window(scene):  # noqa: F811
    """The slice view's `layers` and the `layout`. List it before `user`."""
    with views() as made:
        yield made


@pytest.fixture
def head(user):
    """The generated head in the scene: its two volume nodes, and the true `labels`."""
    pair = head_pair(size=32)
    volume, control = (
        slicer.util.addVolumeFromArray(scan.voxels, scan.ijk_to_ras, scan.name) for scan in (pair.image, pair.control)
    )
    return types.SimpleNamespace(volume=volume, control=control, labels=pair.labels)


@pytest.fixture
def guided(user, head):
    """The user, having chosen to guide the head's classes by its second scan."""
    user.choose("method", "one-sided")
    user.choose("control", head.control)
    return user


@pytest.fixture
def gate(monkeypatch):
    """Holds each run at half-way, reporting progress, until `gate.set()`. The real computation then follows."""
    from IBSegmentationPanel.state.presenter import Presenter

    opened, start_job = threading.Event(), Presenter._start

    def start_held_job(presenter, job, work, take):
        def held_work(progress):
            while not opened.wait(0.001):
                progress(0.5, "Held")
            return work(progress)

        start_job(presenter, job, held_work, take)

    monkeypatch.setattr(Presenter, "_start", start_held_job)
    return opened
