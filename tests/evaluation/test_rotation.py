import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from hlu_utils import InputError, rotate


def random_images(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8)


def rotate_each(images, degrees):
    return np.stack([ndimage.rotate(x, degrees, reshape=False, mode="nearest") for x in images])


@pytest.mark.parametrize("degrees", range(0, 181, 12))
def test_a_stack_turns_like_each_of_its_images_at_the_angles_of_the_paper(degrees):
    images = random_images(3, 32, 32, 3)
    np.testing.assert_array_equal(rotate(images, degrees), rotate_each(images, degrees))


@given(
    height=st.integers(1, 90),
    width=st.integers(5, 90),
    channels=st.sampled_from([(), (3,)]),
    degrees=st.floats(-720, 720),
)
def test_it_does_so_at_any_size_and_angle(height, width, channels, degrees):
    images = random_images(2, height, width, *channels)
    difference = np.abs(rotate(images, degrees).astype(int) - rotate_each(images, degrees))
    # A value of exactly one half may round either way.
    assert difference.max() <= 1
    assert difference.sum() <= 1 + images.size // 100


@pytest.mark.parametrize("turns", [0, 1, 2, -1, 4])
def test_quarter_turns_are_anticlockwise_and_lossless(turns):
    images = random_images(2, 9, 9, 3)
    np.testing.assert_array_equal(rotate(images, 90 * turns), np.rot90(images, turns, (1, 2)))


def test_corners_are_filled_from_the_edges():
    assert (rotate(np.full((1, 8, 40), 200, np.uint8), 45) == 200).all()


def test_returns_a_copy_and_leaves_the_input_alone():
    images = random_images(2, 8, 8)
    images.flags.writeable = False
    rotated = rotate(images, 0)
    assert rotated.dtype == np.uint8
    assert not np.shares_memory(rotated, images)


def test_no_images():
    assert rotate(random_images(0, 8, 9, 3), 30).shape == (0, 8, 9, 3)


@pytest.mark.parametrize(
    ("images", "degrees", "message"),
    [
        (np.zeros((1, 8, 8)), 30, "uint8.*float64"),
        (random_images(8, 8), 30, r"shape.*\(8, 8\)"),
        (random_images(1, 3, 8, 8), 30, r"\(n, h, w, 3\)"),
        (random_images(1, 0, 8), 30, "shape"),
        (random_images(1, 8, 8), float("nan"), "finite number"),
        (random_images(1, 8, 8), "30", "finite number"),
    ],
)
def test_bad_input_is_explained(images, degrees, message):
    with pytest.raises(InputError, match=message):
        rotate(images, degrees)
