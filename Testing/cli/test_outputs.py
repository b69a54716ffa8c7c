import os
import signal
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from Testing.cli.files import RAMP, load, save_series

ALL_OUTPUTS = "one-sided t1.nrrd --control t2.nrrd -o out.nrrd --report r.json --preview p.png --overwrite"


@pytest.fixture
def earlier(head):
    for name in ("out.nrrd", "p.png"):
        Path(name).write_text("earlier work")


def test_an_existing_file_is_replaced_only_on_request(earlier, ibseg, refused):
    Path("out.nrrd").chmod(0o600)
    assert "--overwrite" in refused("histogram t1.nrrd -o out.nrrd")
    ibseg("histogram t1.nrrd -o out.nrrd --classes 3 --overwrite")
    assert load("out.nrrd")[0].max() == 3
    assert Path("out.nrrd").stat().st_mode & 0o777 == 0o600
    assert sorted(os.listdir()) == ["out.nrrd", "p.png", "t1.nrrd", "t2.nrrd"]


@pytest.mark.parametrize("output", ["t1.nrrd", "sub/../t2.nrrd", "soft.nrrd", "hard.nrrd"])
def test_an_input_is_never_replaced(head, refused, output):
    Path("sub").mkdir()
    Path("soft.nrrd").symlink_to("t1.nrrd")
    Path("hard.nrrd").hardlink_to("t2.nrrd")
    assert "also an input" in refused(f"one-sided t1.nrrd --control t2.nrrd -o {output} --overwrite")


@pytest.mark.parametrize(
    ("outputs", "cause"),
    [
        ("-o absent/out.nrrd", "folder absent does not exist"),
        ("-o out.nrrd --report absent/r.json", "folder absent does not exist"),
        ("-o out.png --preview out.png", "two outputs"),
        ("-o folder.nrrd --overwrite", "is a folder"),
        ("-o out.nrrd --preview p.jpg", "must end in .png"),
    ],
)
def test_outputs_are_checked_before_anything_is_read(head, refused, outputs, cause):
    Path("folder.nrrd").mkdir()
    assert cause in refused(f"histogram unread.nrrd {outputs}")


@pytest.mark.parametrize(
    "command", [ALL_OUTPUTS, *(f"histogram t1.nrrd -o out{suffix}" for suffix in (".seg.nrrd", ".nii.gz", ".mha"))]
)
def test_no_room_leaves_no_part(earlier, refused, command):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    # With all outputs, the labels and the report fit, and the picture does not.
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000 if command == ALL_OUTPUTS else 1_000, limits[1]))
    try:
        line = refused(command)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "Cannot write" in line


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("moves_done", [1, 2, 3])
def test_an_interruption_while_files_move_puts_everything_back(earlier, refused, monkeypatch, stop, moves_done):
    move, moves = os.replace, []

    def interrupted(*paths):
        moves.append(move(*paths))
        assert {"out.nrrd", "p.png"} <= set(os.listdir()), "a kill here would leave a name without its file"
        if len(moves) == moves_done:
            signal.raise_signal(stop)

    monkeypatch.setattr(os, "replace", interrupted)
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
    try:
        assert "Interrupted" in refused(ALL_OUTPUTS)
    finally:
        signal.signal(signal.SIGINT, usual)


def test_no_file_that_is_read_from_a_folder_is_replaced(head, ibseg, refused):
    save_series(Path("study"), RAMP)[0].rename("study/first.dcm")
    Path("pictures").mkdir()
    for k, pixels in enumerate(RAMP):
        Image.fromarray(pixels.astype(np.uint8)).save(f"pictures/{k}.png")
    assert "also an input" in refused("histogram study -o study/first.dcm --overwrite")
    assert "also an input" in refused("histogram pictures -o a.nrrd --preview pictures/1.png --overwrite")
    for _ in range(2):
        ibseg("histogram study --classes 2 -o study/classes.dcm --overwrite")
    assert "also an input" in refused("histogram study --mask study --mask-segment 1 -o study/classes.dcm --overwrite")
