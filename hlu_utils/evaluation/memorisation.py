"""How far a network has learnt the wrong labels that it is trained on."""

import numpy as np

WATCHED_IMAGES = 500


def _is_label(weights: np.ndarray) -> np.ndarray:
    """An image's labels are the classes with at least half of its heaviest weight."""
    return (2 * weights >= weights.max(axis=1, keepdims=True)) & (weights > 0)


def wrong_labels(weights: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return _is_label(weights) & (np.arange(weights.shape[1]) != truth[:, None])


def watched_rows(weights: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """An even sample of the images that have a wrong label."""
    rows = np.flatnonzero(wrong_labels(weights, truth).any(axis=1))
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), WATCHED_IMAGES)).astype(int)]


def share_learnt(log_p: np.ndarray, weights: np.ndarray, truth: np.ndarray) -> float:
    """An image with k labels has learnt those that are among its k likeliest classes."""
    n_labels = _is_label(weights).sum(axis=1, keepdims=True)
    ranks = np.argsort(-log_p, axis=1).argsort(axis=1)
    return float((ranks < n_labels)[wrong_labels(weights, truth)].mean())
