"""The demonstration: scikit-learn's handwritten digits, with simulated annotators."""

import numpy as np
from PIL import Image
from scipy.special import softmax
from sklearn import datasets

from hlu_utils.data.dataset import Annotations, Dataset, ImageSet
from hlu_utils.data.splits import hold_out
from hlu_utils.data.votes import worst_case_labels

N_DIGITS = 1797
# Chosen so that a simulated annotator errs about as often as one of CIFAR-10N's.
_TEMPERATURE = 190.0
_VOTES_PER_TEST_IMAGE = 50


def load_digits(
    size: int, n_images: int | None, test_fraction: float, validation_fraction: float
) -> Dataset:
    pixels, labels = datasets.load_digits(return_X_y=True)
    grey = (pixels * 255 / 16).round().astype(np.uint8).reshape(-1, 8, 8)
    enlarged = [Image.fromarray(g).resize((size, size), Image.Resampling.BICUBIC) for g in grey]
    images = np.stack([np.asarray(image.convert("RGB")) for image in enlarged])

    # A simulated annotator picks a class by how near the image is to that class's mean.
    means = np.stack([pixels[labels == label].mean(axis=0) for label in range(10)])
    odds = softmax(-np.square(pixels[:, None] - means).sum(axis=2) / _TEMPERATURE, axis=1)
    rng = np.random.RandomState(0)
    draws = rng.random_sample((N_DIGITS, _VOTES_PER_TEST_IMAGE, 1))
    simulated = (draws > odds.cumsum(axis=1)[:, None, :-1]).sum(axis=2)

    order = rng.permutation(N_DIGITS)
    is_test = hold_out(labels[order], test_fraction)
    test, rest = order[is_test], order[~is_test][:n_images]
    names = tuple(f"simulated annotator {k}" for k in (1, 2, 3))
    annotations = Annotations.from_columns(simulated[rest, :3], names)
    votes = annotations.votes(len(rest), 10)
    test_votes = (simulated[test, :, None] == np.arange(10)).sum(axis=1)
    return Dataset(
        kind="digits",
        class_names=tuple("0123456789"),
        annotated=ImageSet(images[rest], labels[rest], votes, rest.astype(str)),
        annotations=annotations,
        worst_labels=worst_case_labels(votes, labels[rest]),
        is_validation=hold_out(labels[rest], validation_fraction),
        test=ImageSet(images[test], labels[test], test_votes, test.astype(str)),
    )
