"""A finished run as one JSON file of metrics and provenance."""

import json
import math
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

from hlu_utils import __version__
from hlu_utils.errors import InputError
from hlu_utils.study.store import Store, notice, writing

FORMAT_VERSION = 1
Record = dict[str, Any]


def library_versions() -> dict[str, str]:
    libraries = ("torch", "numpy", "scipy", "scikit-learn", "pillow")
    versions = {"hlu_utils": __version__, "python": platform.python_version()}
    return versions | {name: version(name) for name in libraries}


def record_path(results: Path, key: str) -> Path:
    return results / "runs" / f"{key}.json"


def write_record(store: Store, record: Record) -> None:
    content = _compact({"format_version": FORMAT_VERSION} | record)
    lines = (f"{json.dumps(k)}:{json.dumps(v, separators=(',', ':'))}" for k, v in content.items())
    with writing(record_path(store.results, record["key"])) as file:
        file.write(("{" + ",\n".join(lines) + "}\n").encode())


def read_record(path: Path) -> Record | None:
    if not path.exists():
        return None
    try:
        record = json.loads(path.read_bytes())
        is_newer = record["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError):
        notice(f"the record {path.name} is damaged, so its run is done again.")
        return None
    if is_newer:
        raise InputError(
            f"{path} has format {record['format_version']}, but this release reads up to "
            f"{FORMAT_VERSION}. Upgrade the package."
        )
    return record


def find_record(store: Store, key: str) -> Record | None:
    """The run's record from the output folder or, marked `published`, from the published ones."""
    if record := read_record(record_path(store.results, key)):
        return record
    if store.published_results and (
        record := read_record(record_path(store.published_results, key))
    ):
        return record | {"published": True}
    return None


def _compact(value: Any) -> Any:
    """Seven significant digits, and null for NaN, which JSON lacks."""
    if isinstance(value, dict):
        return {key: _compact(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_compact(entry) for entry in value]
    if isinstance(value, float):
        return float(f"{value:.7g}") if math.isfinite(value) else None
    return value
