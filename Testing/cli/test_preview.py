import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from IBSegmentationLib.cli.reading import FileVolume
from IBSegmentationLib.cli.writing.overlays import Picture
from IBSegmentationLib.cli.writing.preview import TILE, TITLE_HEIGHT, write_preview
from Testing.cli.files import OBLIQUE, TILTED

SAGITTAL_SLICES = np.array([[0, 0, -3, 0], [1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])
SEGMENTS = [{"name": "", "colour": colour, "volume_ml": 1} for colour in ("#0000ff", "#ff0000")]


def drawn(tmp_path, labels, ijk_to_ras):
    write_preview([Picture("", FileVolume(100 * labels, ijk_to_ras), labels, SEGMENTS)], tmp_path / "p.png")
    return np.asarray(Image.open(tmp_path / "p.png"), int)[TITLE_HEIGHT:]


@pytest.mark.parametrize("grid", [np.diag([1, 1, 3, 1.0]), np.diag([-1, -1, 2, 1.0]), SAGITTAL_SLICES, OBLIQUE, TILTED])
def test_a_ball_is_round_and_its_right_front_top_is_shown_there(tmp_path, grid):
    shape = (50, 130, 150)
    ijk = np.moveaxis(np.indices(shape)[::-1], 0, -1) - np.array(shape[::-1]) / 2
    ras = ijk @ grid[:3, :3].T
    labels = (np.linalg.norm(ras, axis=-1) < 45) * (1 + (ras.sum(axis=-1) > 25)).astype(np.uint8)
    picture = drawn(tmp_path, labels, grid)
    for column in range(3):
        plain, tinted = (picture[row * TILE : (row + 1) * TILE, column * TILE : (column + 1) * TILE] for row in (0, 1))
        redness = tinted[..., 0] - tinted[..., 2]
        assert_allclose(np.ptp(np.argwhere(redness), axis=0), np.ptp(np.argwhere(redness)[:, 0]), rtol=0.06)
        # Right, front and top are to the left of the screen or at its top in all three views.
        assert (np.argwhere(redness > 0).mean(axis=0) < 0.42 * TILE).all()
        assert np.ptp(plain, axis=-1).max() == 0
        assert plain[redness > 0].mean() > plain[redness < 0].mean() + 100


def test_a_picture_is_shown_once_and_upright(tmp_path):
    labels = np.ones((1, 40, 60), np.uint8)
    labels[0, :10, :10] = 2
    tinted = drawn(tmp_path, labels, np.diag([-1, -1, 1, 1.0]))[TILE:]
    redness = tinted[..., 0] - tinted[..., 2]
    assert np.argwhere(redness > 0).max() < TILE / 2
    assert np.argwhere(redness).max() < TILE
