"""The random sample that measures how many labels are wrong."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import betabinom

FEWEST, MOST = 20, 400  # decided images that give an estimate, and that we ask for


class Estimate(NamedTuple):
    """Shares of all labels. The interval is a 95% one."""

    wrong: float
    low: float
    high: float


def lots(names: Iterable[str]) -> np.ndarray:
    """A random number for each name, which stays the same whatever other names there are."""
    digests = (hashlib.sha256(name.encode(errors="replace")).digest()[:8] for name in names)
    return np.frombuffer(b"".join(digests), "<u8")


def draw(seed: str, digests: np.ndarray) -> np.ndarray:
    """The pictures in a random order, in which each keeps its place if it is renamed."""
    repeats = pd.Series(digests).groupby(digests).cumcount()
    return np.argsort(lots(f"{seed} {each} {k}" for each, k in zip(digests, repeats, strict=True)))


def sampled(drawn: np.ndarray, is_decided: np.ndarray) -> np.ndarray:
    """The images in the order drawn, as far as a person has got. She may skip one in four."""
    progress = np.append(0, np.where(is_decided[drawn], 1, -3).cumsum())
    return drawn[: progress.argmax()]


def estimate(sample: np.ndarray, is_decided: np.ndarray, was_wrong: np.ndarray) -> Estimate:
    """`was_wrong` says of each decided image whether we would have erred without its decision.

    The sample alone shows how many errors lie outside it. Those that other decisions have mended
    are known exactly, and are taken off. A skipped image may be right or wrong.
    """
    n, size, errors = len(is_decided), len(sample), was_wrong[sample].sum()
    skipped, mended = (~is_decided[sample]).sum(), was_wrong.sum() - errors

    def outside(chance: float, wrong: int, right: int) -> int:
        """The exact bound for drawing without replacement."""
        if not (wrong and right):
            return n - size if wrong else 0
        chances = betabinom.pmf(np.arange(n - size + 1), n - size, wrong, right)
        return int(chances.cumsum().searchsorted(chance))

    likely = errors / (size - skipped) * (n - size + skipped)
    low = outside(0.025, errors, size - errors + 1)
    high = outside(0.975, errors + skipped + 1, size - errors - skipped) + skipped
    left = (np.array([likely, low, high]) - mended).clip(0, (~is_decided).sum())
    return Estimate(*(left / n).tolist())
