"""One file over HTTP, from hosts that may be busy and on connections that may break."""

from http import HTTPStatus
from pathlib import Path

import requests
from requests.adapters import HTTPAdapter
from tqdm import tqdm
from urllib3 import Retry
from urllib3.exceptions import HTTPError

# Zenodo and LabelMe's host refuse the default agents of some libraries.
USER_AGENT = "hlu-companion (research data download)"
# The pauses double, unless the host names one. With no network at all, waiting is of no use.
RETRY = Retry(total=5, connect=1, backoff_factor=2, status_forcelist=[429, *range(500, 600)])
_SILENCE = 60  # seconds
_CHUNK = 2**17


def complete(url: str, partial: Path) -> None:
    """Add what `partial` lacks, connecting again for as long as that gets further."""
    partial.touch()
    with requests.Session() as session:
        session.headers["User-Agent"] = USER_AGENT
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=RETRY))
        while True:
            before = partial.stat().st_size
            try:
                return _append(url, partial, session)
            except HTTPError as error:  # urllib3's own: the transfer broke off
                if partial.stat().st_size <= before:
                    raise ConnectionError("the transfer keeps breaking off") from error


def _append(url: str, partial: Path, session: requests.Session) -> None:
    kept = partial.stat().st_size
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={kept}-"} if kept else {})
    with (
        session.get(url, headers=headers, stream=True, timeout=_SILENCE) as remote,
        partial.open("ab") as file,
    ):
        if remote.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:  # it lacks nothing
            return
        remote.raise_for_status()
        # Some hosts send only whole files.
        start = file.truncate(kept if remote.status_code == HTTPStatus.PARTIAL_CONTENT else 0)
        length = remote.headers.get("Content-Length")
        total = start + int(length) if length else None
        with tqdm(desc=partial.stem, total=total, initial=start, unit="B", unit_scale=True) as bar:
            while chunk := remote.raw.read(_CHUNK):
                bar.update(file.write(chunk))
