"""A study's data, and the scores and rankings computed from it once."""

from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from tqdm import tqdm

from hlu_utils.data.dataset import Dataset, ImageSet, fingerprint
from hlu_utils.data.downloads import data_dir
from hlu_utils.data.images import read_image
from hlu_utils.data.own.collection import read_collection
from hlu_utils.data.sources.cifar10 import load_cifar10
from hlu_utils.data.sources.digits import load_digits
from hlu_utils.data.sources.own import own_dataset, read_resized
from hlu_utils.labels.assigners import nearest_classes, random_classes
from hlu_utils.labels.brisque import brisque_features, score_features
from hlu_utils.labels.selectors import random_scores, sparsity_scores
from hlu_utils.labels.semantic import doubt_scores, hybrid_scores, likeliest_classes
from hlu_utils.study.keys import key_of
from hlu_utils.study.parameters import Parameters
from hlu_utils.study.probabilities import stacked_log_probabilities
from hlu_utils.study.store import Store

Split = Literal["train", "annotated", "test"]


def files_key(root: Path, names: np.ndarray) -> str:
    """Changes when any of the files does, without reading them."""
    stats = [(root / name).stat() for name in names]
    return key_of(names.tolist(), [(stat.st_size, stat.st_mtime_ns) for stat in stats])


class Inputs:
    def __init__(self, params: Parameters) -> None:
        self.params = params
        self.store = Store(params.output_dir, params.reuse_published)

    @cached_property
    def dataset(self) -> Dataset:
        params = self.params
        if params.dataset == "cifar10":
            return load_cifar10(data_dir(), params.n_images, params.validation_fraction)
        fractions = params.test_fraction, params.validation_fraction
        if params.images is None:
            return load_digits(params.image_size, params.n_images, *fractions)
        collection = read_collection(params.images, params.annotations, params.true_label_column)
        pixels = self.store.array(
            f"pixels-{params.image_size}-{files_key(collection.root, collection.names)}",
            lambda: read_resized(collection, params.image_size),
        )
        return own_dataset(collection, pixels, *fractions)

    def images_of(self, split: Split) -> ImageSet:
        return getattr(self.dataset, split)

    def quality_features(self, split: Split, channel_order: str) -> np.ndarray:
        """BRISQUE's 36 features. A user's images are measured at their original size."""
        if split == "train":
            return self.quality_features("annotated", channel_order)[~self.dataset.is_validation]
        root, image_set = self.dataset.root, self.images_of(split)
        if root is None:
            source = self.dataset.test_fingerprint if split == "test" else self.dataset.fingerprint
            return self.store.array(
                f"quality-{key_of(source, channel_order)}",
                lambda: brisque_features(image_set.images, channel_order),
            )

        def one_file_at_a_time() -> np.ndarray:
            names = tqdm(image_set.names, "Scoring quality", unit="image", disable=None)
            images = (read_image(root / name)[None] for name in names)
            return np.concatenate([brisque_features(image, channel_order) for image in images])

        key = key_of(files_key(root, image_set.names), channel_order)
        return self.store.array(f"quality-{key}", one_file_at_a_time)

    def quality_scores(self, split: Split, channel_order: str) -> np.ndarray:
        features = self.quality_features(split, channel_order)
        return self.store.array(
            f"quality_scores-{key_of(fingerprint(features))}", lambda: score_features(features)
        )

    def log_probabilities(
        self, source: str, labels: np.ndarray, split: Split = "train"
    ) -> np.ndarray:
        """Out of fold, from a model fitted to these labels of the training images."""
        dataset = self.dataset
        stacked = stacked_log_probabilities(source, labels, dataset, self.params, self.store)
        annotated, test = np.split(stacked, [len(dataset.annotated)])
        rows = {"annotated": annotated, "train": annotated[~dataset.is_validation], "test": test}
        return rows[split]

    def scores(
        self, selector: str, labels: np.ndarray, seed: int, source: str = "", split: Split = "train"
    ) -> np.ndarray:
        """A selector's score for each image of the split, which has these labels."""
        if selector == "nss":
            return self.quality_scores(split, self.params.channel_order)
        if selector == "random":
            return random_scores(len(labels), seed)
        if selector == "density":
            images = self.images_of(split).images
            name = f"density-{key_of(fingerprint(images, labels))}"
            return self.store.array(name, lambda: sparsity_scores(images, labels))
        fitted_to = labels if split == "train" else self.dataset.train.labels
        doubt = doubt_scores(self.log_probabilities(source, fitted_to, split), labels)
        if selector == "semantic":
            return doubt
        return hybrid_scores(doubt, self.quality_scores(split, self.params.channel_order))

    def ranking(self, assigner: str, labels: np.ndarray, seed: int, source: str = "") -> np.ndarray:
        """An assigner's ranking of the classes for each training image."""
        n_classes, clusters = self.dataset.n_classes, self.params.clusters
        if assigner == "semantic":
            return likeliest_classes(self.log_probabilities(source, labels))
        if assigner == "random":
            return random_classes(len(labels), n_classes, seed)
        images = self.dataset.train.images
        return self.store.array(
            f"kmeans-{key_of(self.dataset.fingerprint, fingerprint(labels), clusters, seed)}",
            lambda: nearest_classes(
                images, labels, clusters=clusters, seed=seed, n_classes=n_classes
            ).astype(np.min_scalar_type(n_classes)),  # small enough to publish
        )
