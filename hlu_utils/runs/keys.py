"""Keys that name a result by exactly what it depends on, the same on every machine."""

import dataclasses
import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from hlu_utils import shipped
from hlu_utils.data.dataset import fingerprint

# Raise this before `make seal` if a change to the code alters the numbers of existing runs.
NUMERICS_VERSION = 1
# The code that computes what is stored.
_COMPUTING = (
    "data/images.py", "data/depths.py", "data/sources/own.py", "labels/*.py", "models/*.py",
    "evaluation/corruptions/*.py", "evaluation/rotation.py", "evaluation/memorisation.py",
    "evaluation/scores.py", "evaluation/statistics.py", "evaluation/premise.py",
    "runs/conditions.py", "runs/records.py", "study/inputs.py", "study/perform.py",
    "study/selector_scores.py",
)  # fmt: skip


def code_digest() -> str:
    """Line ends, blank lines and comments on lines of their own do not count."""
    paths = (path for pattern in _COMPUTING for path in shipped.PACKAGE.glob(pattern))
    texts = (path.read_text("utf-8") for path in sorted(paths, key=Path.as_posix))
    code = [line for text in texts for line in text.splitlines() if line.strip()[:1] not in "#"]
    return hashlib.sha256("\n".join(code).encode()).hexdigest()[:16]


# Empty for the release's code, so that all that it stored is found. An edit moves every key.
EDITS = sorted({code_digest()} - {shipped.RELEASE["code"]})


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
    text = json.dumps([NUMERICS_VERSION, *EDITS, *map(plain, parts)], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
