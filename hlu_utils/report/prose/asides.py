"""The findings that go beyond the paper's claims, from the table of further comparisons."""

from collections.abc import Iterator

import pandas as pd

from hlu_utils.evaluation.claims import SHIFTS
from hlu_utils.evaluation.metrics import METRICS
from hlu_utils.report import across
from hlu_utils.report.prose import claims, rivals
from hlu_utils.report.prose.claims import in_studies
from hlu_utils.report.prose.comparisons import clear_sign, is_negligible
from hlu_utils.report.wording import change, listing, sentence

_CONTROLS = {
    "nss_dilution": "Dilution starts from clean labels. The paper does not claim to beat them, "
    "and compared with just keeping them",
    "nss_copies": "If an image is copied for each of its labels, as in the paper, then compared "
    "with human noise",
    "nss_random_labels": "If the added labels are drawn at random, and not by clustering the "
    "pixels, then compared with human noise",
    "nss_equal_weight": "If every image weighs the same however many labels it has, so that added "
    "labels count for less, then compared with human noise",
}
_RIVALS = {
    "one_annotator": "training on those labels as they are",
    "relabelled": "keeping only the class that our remedy weighs most",
    "one_annotator_distilled": "training on the classifier's view alone",
    "one_annotator_smoothed": "softening all labels evenly",
    "one_annotator_gce": "an untuned way of training that resists wrong labels",
}


def _change(rows: pd.DataFrame) -> str:
    """In one metric: 'accuracy is 1.2 to 2.7 points higher', and whether that may be chance."""
    metric = rows.metric.iloc[0]
    text = f"{METRICS[metric].noun} is {change(rows.effect, metric)}"
    if (clear := (clear_sign(rows) != 0).sum()) == len(rows):
        return text
    if not clear:
        return f"{text} (which could be chance)"
    return f"{text} (beyond chance in {clear} of {len(rows)} comparisons)"


def _changes(rows: pd.DataFrame, several: bool) -> str:
    """A clause for all the metrics, led by the studies if there are others."""
    text = ", and ".join(_change(some) for _, some in rows.groupby("metric", sort=False))
    return f"{in_studies(rows.study)}, {text}" if several else text


def _telling(comparisons: pd.DataFrame) -> pd.DataFrame:
    return across.deciding(comparisons[comparisons.why_no_verdict.fillna("") == ""])


def _under_shifts(comparisons: pd.DataFrame) -> pd.DataFrame:
    return _telling(comparisons[comparisons.test_set.isin(SHIFTS)])


def explanations(comparisons: pd.DataFrame, premise: pd.DataFrame, several: bool) -> str:
    """Where one of dilution's two steps is shown not to do what it is meant to."""
    found, judged = [], claims.premise_verdicts(premise)
    if len(blind := judged.dataset[judged.verdict == "contradicted"]):
        found.append(
            "Dilution is meant to add labels where annotators err or disagree, but the quality "
            f"score does not find those images in {listing(map(claims.data_title, blind))}."
        )
    rows = _under_shifts(comparisons).query("baseline == 'nss_dilution'")
    accuracy, entropy = (clear_sign(rows[rows.metric == name]) for name in ("accuracy", "entropy"))
    if len(accuracy) and accuracy.max() > 0 <= accuracy.min():
        gain = ", but leave the network more certain" if set(entropy) == {1} else ""
        found.append(
            f"The labels that dilution adds cost more accuracy than random ones{gain}. With "
            f"random ones {_changes(rows, several)}. The labels come from our own clustering of "
            "the pixels, since the authors' is not released, and theirs may do better."
        )
    return " ".join(found)


def beside_dilution(comparisons: pd.DataFrame, several: bool) -> str:
    """What else bears on the paper's remedy, against it and for it."""
    rows = _under_shifts(comparisons).query("baseline != 'nss_dilution'")
    return " ".join(
        f"{words}{' ' if several else ', '}{_changes(some, several)}."
        for name, words in _CONTROLS.items()
        if len(some := rows[rows.scheme == name])
    )


def _per_kind_of_study(rows: pd.DataFrame) -> str:
    """Studies share a range unless their clear changes point different ways."""
    kinds = (
        clear_sign(rows).groupby(rows.study).transform(lambda signs: str(sorted({*signs} - {0})))
    )
    if kinds.nunique() == 1:
        return f"its {_change(rows)}"
    return "; ".join(
        f"{in_studies(alike.study)} its {_change(alike)}"
        for _, alike in rows.groupby(kinds, sort=False)
    )


def _weak_rival(rows: pd.DataFrame, rival: str, several: bool) -> str:
    names = [str(n) for n, some in rows.groupby("study", sort=False) if rival in rivals.weak(some)]
    if not names:
        return ""
    where = f"{in_studies(names)} " if several else ""
    return f" But {where}that way {rivals.WEAK}."


def _advice(rows: pd.DataFrame, several: bool) -> Iterator[str]:
    """As chapter 7 gives it, which counts the unshifted test images too."""
    for name, some in rows.groupby("study", sort=False):
        if best := rivals.winner(some):
            is_slight = is_negligible(some[some.baseline == best]).all()
            how = "about as well as" if is_slight else "better than"
            where = f"{in_studies([str(name)])}, " if several else ""
            yield sentence(f"{where}{_RIVALS[best]} does {how} our remedy, so we recommend that")


def our_remedy(comparisons: pd.DataFrame, several: bool) -> str:
    rows = _under_shifts(comparisons).reset_index(drop=True)
    if (graded := across.against_rivals(rows)).empty:
        return ""
    opening = (
        "We also try a remedy of our own. It takes one annotator's labels, and spreads each over "
        "the classes that another classifier finds likely for that image. The figures here are for "
        "rotated and corrupted images."
    )
    if several:
        opening += f" We test it {in_studies(graded.study)}."
    compared = [
        f"- Compared with {title}, {_per_kind_of_study(some)}.{_weak_rival(graded, name, several)}"
        for name, title in _RIVALS.items()
        if len(some := graded[graded.baseline == name])
    ]
    closing = [*_advice(across.against_rivals(_telling(comparisons)), several)]
    if len(own := rows[rows.scheme == "graded_dilution_network"]):
        closing.append(
            "Our classifier rests on a large pretrained encoder. If the study's own network takes "
            "its place, then compared with the labels as they are"
            f"{' ' if several else ', '}{_changes(own, several)}."
        )
    return "\n\n".join(filter(None, [opening, "\n".join(compared), " ".join(closing)]))
