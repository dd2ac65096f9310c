import numpy as np
import pytest
from PIL import Image

from curbside.checking import geometry
from tests.checking.changes import above, beside, in_a_chat, in_a_circle, in_a_viewer


def textured(seed, size=(300, 300)):
    coarse = np.random.default_rng(seed).integers(60, 250, (12, 12), dtype=np.uint8)
    return Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC)


@pytest.mark.parametrize(("frame", "corner"), [(in_a_viewer, (390, 234)), (in_a_chat, (88, 180))])
@pytest.mark.parametrize("error", [-20, 20])
def test_a_screenshot_is_cut_to_the_pixel_from_rough_corners(frame, corner, error):
    picture = textured(0)
    screen = frame(picture)
    corners = (np.array([(0, 0), (300, 0), (300, 300), (0, 300)]) + corner + error) / screen.size
    assert geometry.out_of_its_frame(screen, corners).convert("L") == picture


def test_corners_leave_a_thumbnail_out():
    shares = np.zeros((14, 14))
    shares[2:12, 4:11] = shares[1:3, :2] = 1
    assert geometry.corners_of(shares) * 14 == pytest.approx(np.array([(4, 2), (11, 2), (11, 12), (4, 12)]), abs=0.2)
    assert geometry.corners_of(np.zeros((14, 14))) is None


@pytest.mark.parametrize(("join", "size"), [(beside, (300, 300)), (above, (300, 300)), (above, (300, 150))])
def test_a_pair_comes_apart_exactly(join, size):
    pair = [textured(1, size), textured(2, size)]
    assert geometry.split_pair(join(*pair)) == pair


def test_only_a_round_field_is_cut_to_a_square():
    photo = textured(3).convert("RGB")
    square = geometry.out_of_its_circle(in_a_circle(photo))
    assert square.width > 190
    assert np.asarray(square).min() > 0
    assert geometry.out_of_its_circle(photo) is None
    assert geometry.out_of_its_circle(photo.crop((-40, -40, 340, 340))) is None
