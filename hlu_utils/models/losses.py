"""Losses, from logits and label weights of shape (batch, classes) to a scalar.

A row of weights adds up to the image's weight, and its shares are the soft target.
"""

from collections.abc import Callable

from torch import Tensor

from hlu_utils.named import Named

Loss = Callable[[Tensor, Tensor], Tensor]


def weighted_cross_entropy(logits: Tensor, weights: Tensor) -> Tensor:
    return -(weights * logits.log_softmax(dim=1)).sum(dim=1).mean()


def generalised_cross_entropy(logits: Tensor, weights: Tensor, q: float = 0.7) -> Tensor:
    """(1 - p^q) / q, of Zhang and Sabuncu (2018). Through the log, so that p = 0 has a gradient."""
    return (weights * (1 - (q * logits.log_softmax(dim=1)).exp()) / q).sum(dim=1).mean()


LOSSES: Named[Loss] = Named(
    "loss", {"cross_entropy": weighted_cross_entropy, "generalised": generalised_cross_entropy}
)
