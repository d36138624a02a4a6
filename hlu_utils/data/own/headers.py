"""The words that people head their columns with."""

import re


def _with_endings(stems: str, *endings: str) -> frozenset[str]:
    return frozenset(stem + ending for stem in stems.split() for ending in ("", *endings))


_PEOPLE = "annotator worker rater labeler labeller coder reader judge observer reviewer user"

# Whole headers, as `header_key` spells them.
IMAGE = _with_endings(
    "image img file path photo picture task item", "s", "id", "name", "file", "filename", "path"
)
IMAGE_AS_LAST_RESORT = _with_endings("id name")
ANNOTATOR = _with_endings(_PEOPLE, "s", "id", "name")
USUAL_ANNOTATOR = _with_endings("annotator worker") | {f"{who}id" for who in _PEOPLE.split()}
LABEL = _with_endings(
    "label class category annotation answer response choice rating vote", "s", "id", "name"
)
SPLIT = _with_endings("split set subset partition")

# Single words within a header.
PERSON_WORDS = _with_endings(_PEOPLE)
VERDICT_WORDS = _with_endings(
    "true truth groundtruth gt gold correct actual reference majority consensus final adjudicated "
    "clean worse worst aggre aggregate aggregated mode predicted prediction pred model"
)
METADATA_WORDS = _with_endings(
    "note comment remark description caption reason flag status time timestamp date datetime "
    "created updated duration seconds confidence conf certainty probability agreement difficulty "
    "quality count total id uuid index idx row url path file filename source batch fold split "
    "width height size weight age sex is has",
    "s",
)


def header_words(header: str) -> list[str]:
    """WorkerId_2 is worker, id and 2."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).casefold())


def header_key(header: str) -> str:
    return "".join(header_words(header))


def declares_annotator(header: str) -> bool:
    """As in rater_1, annotator Ada and label2."""
    first, *rest = header_words(header) or [""]
    return bool(rest) and (first in PERSON_WORDS or (first in LABEL and rest[0].isdigit()))
