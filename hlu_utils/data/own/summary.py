"""What was understood of a collection, in a few lines that a user can check at a glance."""

import numpy as np

from hlu_utils.data.own.joining import Collection
from hlu_utils.data.own.votes import Table
from hlu_utils.errors import first_few


def summarise(collection: Collection, table: Table, n_unlabelled: int) -> tuple[str, ...]:
    votes, given = collection.votes, collection.annotations
    per_image = votes.sum(axis=1)
    spread = f"{per_image.min():,}"
    if per_image.max() > per_image.min():
        spread += f" to {per_image.max():,}, {per_image.mean():,.1f} on average"
    annotators = "Annotators: not named."
    if collection.has_annotator_names:
        annotators = _tally("Annotators", given.annotator_names, np.bincount(given.annotator))
    left_out = list(table.left_out)
    if repeats := sum(vote.times for vote in table.votes) - votes.sum():
        left_out.append(f"repeated labels ({repeats:,})")
    if n_unlabelled:
        left_out.append(f"images without a label ({n_unlabelled:,})")
    return (
        table.source,
        f"Labelled: {len(votes):,} images with {votes.sum():,} votes. Votes per image: {spread}.",
        _tally("Classes", collection.class_names, votes.sum(axis=0)),
        annotators,
        f"Left out: {', '.join(left_out) or 'nothing'}.",
    )


def _tally(title: str, names: tuple[str, ...], counts: np.ndarray) -> str:
    each = (f"{name[:40]} ({count:,})" for name, count in zip(names, counts, strict=True))
    return f"{title}: {len(names):,}. Their votes: {first_few(each, 20)}."
