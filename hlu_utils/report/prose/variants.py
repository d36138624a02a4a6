"""What becomes of a claim when one of our own choices is made another way."""

from collections.abc import Iterator

import pandas as pd

from hlu_utils.evaluation.variants import clusters_of
from hlu_utils.models.settings import METHODS
from hlu_utils.report.prose.claims import in_studies, sizes, tally
from hlu_utils.report.prose.comparisons import clear_sign
from hlu_utils.report.wording import TEST_SETS, listing, sentence

# The forms of artificial noise that are meant not to crowd their wrong labels into one class.
SPREAD = {
    "synthetic_noise_original": "the rule as its inventors gave it",
    "human_noise_shuffled": "the annotators' labels shuffled within each class",
}
_WORSE = {"accuracy": -1, "entropy": 1}


def harm_beside_human_noise(rows: pd.DataFrame) -> str:
    """If the clear changes agree. Certainty alone is no merit, so accuracy must be among them."""
    worse = clear_sign(rows) * rows.metric.map(_WORSE)
    if len(ways := set(worse) - {0}) != 1 or not worse[rows.metric == "accuracy"].any():
        return ""
    return (
        "So where such labels clearly differ from human noise, they do "
        f"{'more harm, not less' if ways == {1} else 'less harm'}."
    )


def _spread(rows: pd.DataFrame, about: pd.Series) -> Iterator[str]:
    names = rows.variant.unique()
    text = f"We also try {listing(SPREAD[name] for name in names)}"
    if len(shares := about.reindex([f"{name}_in_one_class" for name in names]).dropna()):
        text += f", where on average at most {shares.max():.0%} of the wrong labels go to one class"
    yield f"{text}."
    yield sentence(f"{tally(rows, 'there')}: {sizes(rows)} than under human noise")
    yield harm_beside_human_noise(rows)


def _recounted(rows: pd.DataFrame) -> Iterator[str]:
    """A mixed result says with which number and under which shift."""
    counts = rows.variant.map(clusters_of).astype(str)
    where = f"with {listing(counts.unique())} clusters"
    yield sentence(f"{tally(rows, where)}: {sizes(rows)} than under human noise")
    found = []
    for verdict, noun in (("supported", "support"), ("contradicted", "contradiction")):
        if 0 < len(some := rows[rows.verdict == verdict]) < len(rows):
            places = (
                f"on {TEST_SETS[str(shift)]} with {listing(counts[of_shift.index])}"
                for shift, of_shift in some.groupby("test_set", sort=False)
            )
            found.append(f"the {noun} is {listing(places)} clusters")
    if found:
        yield f"Among those, {', and '.join(found)}."


def _readings(rows: pd.DataFrame, own: pd.DataFrame, about: pd.Series) -> Iterator[str]:
    """Of one claim's variants in one study. `own` has the comparisons whose place they take."""
    if len(some := rows[rows.variant == "human_noise_full_penalty"]):
        yield sentence(tally(some, "with the stronger training penalty of DUQ's own authors"))
        yield "DUQ's other settings and the length of its training remain ours."
    if len(some := rows[rows.variant == "synthetic_noise_exact"]):
        where = "with the very rule of the authors' code"
        if pd.notna(share := about.get("synthetic_noise_exact_in_one_class", float("nan"))):
            where += f", which sends {share:.0%} to one class"
        yield sentence(tally(some, where))
    if len(some := rows[rows.variant.isin(SPREAD)]):
        yield from _spread(some, about)
    if len(some := rows[rows.variant == "feature_density_dilution"]):
        text = tally(some, "with a pretrained encoder's features")
        beside = f", whereas by the pixels {sizes(own)}" if len(own) else ""
        yield sentence(f"{text}: {sizes(some)} than with the paper's dilution{beside}")
    if len(some := rows[rows.variant.map(clusters_of).notna()]):
        yield from _recounted(some)


def replaced_by(rows: pd.DataFrame, verdicts: pd.DataFrame) -> pd.DataFrame:
    """The claim's own comparisons in the study, checkpoint and method of its variants."""
    keys = ["study", "checkpoint", "claim", "method"]
    return verdicts.dropna(subset="effect").merge(rows[keys].drop_duplicates())


def network(rows: pd.DataFrame) -> str:
    """The one with which a claim's variants are trained."""
    method = rows.method.iloc[0]
    return "the plain network" if method == "vanilla" else METHODS[method].title


def also_tried(
    variants: pd.DataFrame, verdicts: pd.DataFrame, studies: pd.DataFrame, several: bool
) -> Iterator[str]:
    """`variants` are those of one claim."""
    for name, rows in variants.groupby("study", sort=False):
        where = f" {in_studies([str(name)])}" if several else ""
        yield f"We vary a detail of this test{where}, for {network(rows)} only."
        about = studies[studies.study == name].iloc[0]
        yield from filter(None, _readings(rows, replaced_by(rows, verdicts), about))
