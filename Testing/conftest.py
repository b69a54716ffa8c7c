import pytest

from Testing import DATA


@pytest.fixture(scope="session")
def data():
    """The folder of public evaluation images, which is not part of the repository."""
    if not DATA.is_dir():
        pytest.skip("the evaluation data is absent")
    return DATA
