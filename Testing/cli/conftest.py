import pytest

from IBSegmentationLib.cli import main
from IBSegmentationLib.phantom import head_pair
from Testing.cli.files import save


@pytest.fixture
def head(tmp_path, monkeypatch):
    """The phantom, as t1.nrrd and t2.nrrd on an oblique grid in the current folder."""
    monkeypatch.chdir(tmp_path)
    pair = head_pair(32)
    save("t1.nrrd", pair.image.voxels)
    save("t2.nrrd", pair.control.voxels)
    return pair


@pytest.fixture
def ibseg(capfd):
    """Runs a command that must succeed with nothing on the error stream, and returns what it printed."""

    def run(command, *more):
        capfd.readouterr()
        status = main([*command.split(), *map(str, more)])
        printed = capfd.readouterr()
        assert (status, printed.err) == (0, "")
        return printed.out

    return run


@pytest.fixture
def refused(capfd, tmp_path):
    """Runs a command that must fail with one line and leave every file as it was, and returns the line."""

    def files():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    def run(command, *more):
        before = files()
        capfd.readouterr()
        try:
            status = main([*command.split(), *map(str, more)])
        except SystemExit as stop:
            status = stop.code
        printed = capfd.readouterr()
        assert status != 0
        assert printed.out == ""
        assert len(printed.err.splitlines()) == 1
        assert files() == before
        return printed.err

    return run
