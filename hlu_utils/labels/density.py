"""How crowded an image's neighbourhood in its own class is, in pixels or in features."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import euclidean_distances

from hlu_utils.labels.pixels import pixel_rows

# Neighbours are counted among at most this many images of a class, so time and memory stay linear.
REFERENCE_IMAGES = 5000
_BLOCK = 1000


def sparsity_scores(images: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Low density within the class scores high (after Guo et al., 2018).

    Each class falls into three subsets by density. All the sparsest subsets rank first.
    """
    scores = np.empty(len(labels))
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        density = neighbour_shares(images[members])
        scores[members] = -(2 * density_subsets(density) + density)
    return scores


def neighbour_shares(images: np.ndarray) -> np.ndarray:
    """The share of the other images that are nearer than the 60th percentile of distances."""
    n = len(images)
    sample = np.sort(np.random.default_rng(0).permutation(n)[:REFERENCE_IMAGES])
    pixels = _rows(images[sample])
    if (pixels == pixels[0]).all():
        return np.zeros(n)
    pca = PCA(min(256, *pixels.shape), svd_solver="randomized", random_state=0).fit(pixels)
    reference = pca.transform(pixels)
    pairs = euclidean_distances(reference)[np.tri(len(sample), k=-1, dtype=bool)]
    cutoff = np.percentile(pairs, 60)
    near = np.empty(n)
    for start in range(0, n, _BLOCK):
        block = pca.transform(_rows(images[start : start + _BLOCK]))
        near[start : start + _BLOCK] = (euclidean_distances(block, reference) < cutoff).sum(axis=1)
    is_reference = np.isin(np.arange(n), sample)  # these have counted themselves
    return (near - is_reference).clip(min=0) / (len(sample) - is_reference)


def density_subsets(density: np.ndarray) -> np.ndarray:
    """0 for the sparsest of up to three one-dimensional k-means clusters, 2 for the densest."""
    kmeans = KMeans(min(3, len(np.unique(density))), n_init=3, random_state=0).fit(density[:, None])
    return kmeans.cluster_centers_[:, 0].argsort().argsort()[kmeans.labels_]


def _rows(images: np.ndarray) -> np.ndarray:
    return images.astype(np.float32) if images.ndim == 2 else pixel_rows(images)
