"""A reader's functions, as a worker gets them. This module's name is part of their keys."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from hlu_utils.models.batches import Augment
from hlu_utils.models.losses import Loss
from hlu_utils.models.network import MakeModel
from hlu_utils.models.training import MakeOptimizer


@dataclass(frozen=True)
class OwnCode:
    loss: Loss | None = None
    augment: Augment | None = None
    keeps_state: bool = False  # calling it changes it
    model: MakeModel | None = None
    optimizer: MakeOptimizer | None = None

    def __getstate__(self) -> dict[str, Any]:
        """The later fields stay out of the key unless they are used."""
        return {k: v for k, v in vars(self).items() if v or k not in ("model", "optimizer")}


@contextmanager
def seeded_globals(seed: int | None) -> Iterator[None]:
    """Her function may draw from the libraries' global generators, and must repeat all the same."""
    if seed is None:
        yield
        return
    states = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        with torch.random.fork_rng(devices=[]):
            random.seed(seed)
            np.random.seed(seed)  # noqa: NPY002
            torch.manual_seed(seed)
            yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002
