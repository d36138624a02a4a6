"""Keys that name a result by exactly what it depends on, the same on every machine."""

import dataclasses
import hashlib
import json
from typing import Any

import numpy as np

from hlu_utils.data.dataset import fingerprint

# Raise this when a change to labels, probabilities, training or testing alters a run's numbers.
NUMERICS_VERSION = 1


def plain(value: Any) -> Any:
    """Settings as JSON values. Fields at their default are left out, so new ones move no key."""
    if isinstance(value, np.ndarray):
        return fingerprint(value)
    if not dataclasses.is_dataclass(value):
        return value
    return {
        field.name: plain(getattr(value, field.name))
        for field in dataclasses.fields(value)
        if getattr(value, field.name) != field.default
    }


def key_of(*parts: Any) -> str:
    text = json.dumps([NUMERICS_VERSION, *map(plain, parts)], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
