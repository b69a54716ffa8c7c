import pytest

from Testing.host.application import start_application
from Testing.host.fixtures import scene  # noqa: F401


@pytest.fixture
def qt(scene):  # noqa: F811
    start_application()
    import qt

    return qt
