"""The file names inside the addresses that annotation tools write. Nothing is fetched."""

import re
from collections.abc import Container
from urllib.parse import parse_qsl, unquote

from hlu_utils.data.images import has_image_suffix

_ADDRESS = re.compile(r"[a-z][a-z0-9+.-]+://|/?(data/)?(?=upload/|local-files/?\?)", re.IGNORECASE)
_UPLOAD_HASH = re.compile(r"upload/(?:\d+/)?[0-9a-f]{8}-([^/]+)$")  # Label Studio adds it.


def address_paths(text: str, folders: Container[str] = ()) -> list[str]:
    """The paths that an address may stand for, longest first; none if it is no address."""
    if not (start := _ADDRESS.match(text)):
        return []
    path, _, query = text[start.end() :].partition("?")
    path = unquote(path)
    if not has_image_suffix(path):
        path = next((value for _, value in parse_qsl(query) if has_image_suffix(value)), path)
    parts = path.replace("\\", "/").split("/")
    # Where dogs is one of the user's folders, an address of dogs/1.png must not find cats/1.png.
    starts = range(len(parts) - (len(parts) > 1 and parts[-2] in folders))
    return ["/".join(parts[at:]) for at in starts] + _UPLOAD_HASH.findall(path)


def names_image(text: str) -> bool:
    return has_image_suffix(text) or any(map(has_image_suffix, address_paths(text)))


def file_stem(text: str) -> str:
    """'a' for cats/a.png, and for an address of it."""
    name = re.split(r"[/\\]", (address_paths(text) or [text])[-1])[-1]
    return name.rpartition(".")[0] if has_image_suffix(name) else name
