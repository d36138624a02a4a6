"""A reader's cells. Release 3c53285 ran them here, to write `stored/` and `expected.csv`."""

import numpy as np

from hlu_utils import Study


def squared(logits, weights):
    return (logits.softmax(dim=1) - weights).square().sum(dim=1).mean()


def by_brightness(images, seed):
    return 0.05 + 0.5 * np.eye(10)[(images.sum(axis=(1, 2, 3)) + seed) % 10]


study = Study("study.yaml")
study.train(study.weights("clean") + 0.1, "nss_shuffled")  # a built-in name since then
study.train(study.weights("clean"), "squared", loss=squared)
study.add(by_brightness, "by brightness")
study.metrics().to_csv("expected.csv", index=False)
