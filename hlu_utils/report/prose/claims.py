"""The paper's claims in plain words, and how their comparisons came out."""

from collections.abc import Iterable

import pandas as pd

from hlu_utils.data.sources import SOURCES
from hlu_utils.evaluation.claims import (
    BOTH_SHIFTS,
    CLAIMS,
    MARGINS,
    NO_VERDICT,
    NOT_RUN,
    PREMISE,
    USEFUL_AUROC,
    premise_verdict,
)
from hlu_utils.evaluation.metrics import METRICS
from hlu_utils.evaluation.statistics import Interval
from hlu_utils.models.settings import METHODS
from hlu_utils.report.across import CHAPTER, STUDIES, published, tested_at_best
from hlu_utils.report.wording import (
    TEST_SETS,
    as_reason,
    auroc_strength,
    change,
    count,
    listing,
    scheme,
    sentence,
)
from hlu_utils.study.results import Results
from hlu_utils.study.study import Study

_PLAINLY = (
    "human noise makes a network less accurate than clean labels do",
    "human noise makes a network less certain than clean labels do",
    "log-likelihood and Brier score, two usual measures of a network's probabilities, do not "
    "reliably show the harm of human noise",
    "MC Dropout and DUQ, two methods for estimating uncertainty, do not repair the harm of "
    "human noise",
    "wrong labels from a random rule do not have the same effect as annotators' wrong labels",
    "dilution leaves a network more certain than human noise does",
    "dilution leaves a network more accurate than human noise does",
    "diluting the images of worst quality leaves a network more certain than diluting random ones",
    "diluting the images that are least typical of their class leaves a network more certain than "
    "diluting those of worst quality",
    "keeping every annotator's label gives higher accuracy than diluting in any of "
    "the paper's three ways: by quality, by how typical an image is, or at random",
)
STATEMENTS = {claim.text: words for claim, words in zip(CLAIMS, _PLAINLY, strict=True)}
STATEMENTS[PREMISE] = "images of low quality are the ones that annotators dispute"
JUDGED = ("supported", "contradicted", "inconclusive")
MEMORISED = 0.5  # of the wrong labels: above it, the network has learnt most of them


def answerable(study: Study, results: Results, verdicts: pd.DataFrame) -> pd.DataFrame:
    """Without the verdicts that the data cannot carry. A new column, `why`, gives each reason."""
    left_out = study.grid.left_out()

    def why(row: pd.Series) -> str:
        if row.claim == PREMISE:
            if row.verdict != NOT_RUN:
                return ""
            if study.dataset.has_several_votes or study.dataset.has_true_labels:
                return "the votes do not divide the images into disputed ones and others"
            return "each image has one label, so no disagreement can be seen"
        if row.verdict != NOT_RUN:
            return results.why_no_verdict(row.metric)
        names = [side.partition("/")[0] for side in row.comparison.split(" - ")]
        if impossible := [name for name in names if name in left_out]:
            return as_reason(left_out[impossible[0]])
        absent = [scheme(name) for name in names if name not in study.params.schemes]
        return f"the study lacks {absent[0] if absent else 'one of the methods'}"

    reasons = verdicts.apply(why, axis=1)
    stands = (reasons == "") | (verdicts.verdict == NOT_RUN)
    return verdicts.assign(verdict=verdicts.verdict.where(stands, NO_VERDICT), why=reasons)


def in_studies(names: Iterable[str]) -> str:
    """'in the short-training and pretrained studies'."""
    titles = [STUDIES.get(name, name) for name in dict.fromkeys(names)]
    return f"in the {listing(titles)} {'study' if len(titles) == 1 else 'studies'}"


def at_the_best_epoch(verdicts: pd.DataFrame, several: bool) -> str:
    """Which studies are judged at their best epoch, if any is."""
    if not (names := tested_at_best(verdicts)):
        return ""
    return sentence(
        (f"{in_studies(names)} " if several else "")
        + "we follow the authors, and judge each network at its *best* epoch: the one at which it "
        "is most accurate on images held out from training. Human noise has only noisy labels "
        "for that choice, whereas dilution has clean ones, which favours dilution"
    )


def _places(rows: pd.DataFrame, among: pd.DataFrame) -> str:
    """Which methods and shifts, where those tell the comparisons apart."""
    if among.duplicated(["method", "test_set"]).any():
        return ""
    named = [
        (f"{METHODS[method].title} " if among.method.nunique() > 1 else "")
        + f"on {listing(TEST_SETS[shift] for shift in of_method.test_set)}"
        for method, of_method in rows.groupby("method", sort=False)
    ]
    return f" ({'; '.join(named)})"


def tally(rows: pd.DataFrame, where: str = "", with_places: bool = False) -> str:
    """'of the 6 comparisons, 1 supports it, 2 contradict it and 3 are inconclusive'."""
    verbs = {
        "supported": ("supports it", "support it"),
        "contradicted": ("contradicts it", "contradict it"),
        "inconclusive": ("is inconclusive", "are inconclusive"),
    }
    if rows.verdict.nunique() == 1:
        share = {1: "the one comparison", 2: "both comparisons"}
        share.setdefault(len(rows), f"all {len(rows)} comparisons")
        clause = f"{share[len(rows)]} {verbs[rows.verdict.iloc[0]][len(rows) > 1]}"
        return f"{where}, {clause}" if where else clause
    parts = [
        f"{len(some)} {forms[len(some) > 1]}{_places(some, rows) if with_places else ''}"
        for verdict, forms in verbs.items()
        if len(some := rows[rows.verdict == verdict])
    ]
    return f"of the {len(rows)} comparisons {where}".strip() + f", {listing(parts)}"


def sizes(rows: pd.DataFrame) -> str:
    """'accuracy is 3.4 to 7.8 points lower', over all the rows."""
    by_metric = rows.groupby("metric", sort=False).effect
    return ", and ".join(f"{METRICS[str(m)].noun} is {change(e, str(m))}" for m, e in by_metric)


def cautions(rows: pd.DataFrame, studies: pd.DataFrame) -> list[str]:
    """What a reader must know so as not to read too much into one claim's verdicts."""
    found, first = [], rows.iloc[0]
    if first.test_set == BOTH_SHIFTS:
        found.append(
            "The test is whether the noise makes them look better on rotated or on corrupted "
            "images; they may still worsen on the other kind."
        )
    about = studies[studies.study.isin(rows.study)]
    rule, people = about.synthetic_noise_in_one_class.mean(), about.human_noise_in_one_class.mean()
    if first.comparison.startswith("synthetic_noise") and rule > people:
        found.append(
            f"But our form of the rule sends on average {rule:.0%} of its wrong labels to a single "
            f"class, and the annotators {people:.0%}, which alone could make a difference."
        )
    if first.comparison.startswith("density_dilution"):
        found.append("We judge what is typical by the pixels, where the paper speaks of features.")
    supporting = rows[rows.verdict == "supported"]
    slight = (supporting.effect.abs() < MARGINS[first.metric]).sum()
    if slight > len(supporting) / 2 and first.comparison.partition(" - ")[0].endswith("_dilution"):
        metric, where = METRICS[first.metric], "Where it is supported"
        if slight < len(supporting):
            where = f"In {slight} of the {len(supporting)} comparisons that support it"
        found.append(
            f"{where}, the difference is clear but small: we measure less than our "
            f"margin of {metric.scale * MARGINS[first.metric]:g}{metric.unit} for what matters."
        )
    return found + _short_of_the_opposite(rows[rows.verdict == "contradicted"])


def _short_of_the_opposite(against: pd.DataFrame) -> list[str]:
    ends = against.reindex(columns=["low", "high"])
    may_be_zero = ((ends.low <= 0) & (ends.high >= 0)).groupby(against.study, sort=False).all()
    if not may_be_zero.any():
        return []
    where = "" if may_be_zero.all() else f" {in_studies(may_be_zero.index[may_be_zero])}"
    return [
        f"Where it is contradicted{where}, we rule out an effect large enough to matter, but do "
        "not show the opposite."
    ]


def premise_verdicts(premise: pd.DataFrame) -> pd.DataFrame:
    """Per data set, BRISQUE as the paper uses it, against the first kind of hard image."""
    rows = premise[(premise.selector == "nss") & (premise.reference != "test_votes")]
    rows = rows.drop_duplicates("dataset")
    found = (Interval(row.auroc, row.low, row.high, 0) for row in rows.itertuples())
    return rows.assign(verdict=[premise_verdict(interval) for interval in found])


def data_title(dataset: str) -> str:
    source = SOURCES[dataset]
    return f"{source.title} ({source.side} pixels)" if source.side else "these images"


def forms_of_brisque(premise: pd.DataFrame) -> pd.DataFrame:
    return premise[premise.selector.str.startswith("nss") & ~premise.diagnostic]


def premise_reading(premise: pd.DataFrame) -> str:
    """From every form of BRISQUE, against every kind of hard image, on every data set."""
    judged = premise_verdicts(premise)
    found = [
        f"On {data_title(row.dataset)} it is {row.auroc:.2f}, which {auroc_strength(row)}"
        + (
            f"; within one class it is {row.auroc_within_class:.2f}."
            if row.low > 0.5 or row.high < 0.5
            else "."
        )
        for _, row in judged.iterrows()
    ]
    if len(judged) > 1:
        sets = f"We test it on {len(judged)} public sets of images with people's votes"
        scenes = ", of which LabelMe has larger photographs of scenes"
        found.insert(0, f"{sets}{scenes if 'labelme' in set(judged.dataset) else ''}.")
    forms = forms_of_brisque(premise)
    disputed = "An image counts as disputed if an annotator got it wrong"
    if "vote_entropy" in set(judged.reference):
        disputed += " or, where it has dozens of votes, if those are spread widely"
    return (
        f"{disputed}. "
        "We measure the chance that a disputed image gets a worse quality score, called BRISQUE, "
        "than an undisputed one. Guessing gives 0.50, and we ask for clearly over "
        f"{USEFUL_AUROC}. {' '.join(found)} With every form of the score and every meaning of "
        f"disputed that we tried on these images, there are {count(len(forms), 'figure')}, from "
        f"{_span(forms.auroc)}.{_refitted(premise)}"
    )


def premise_elsewhere(dataset: str) -> str:
    """So that one set's verdict is not taken for that of all."""
    if SOURCES[dataset].is_own:
        return ""
    judged = premise_verdicts(published("premise"))
    found = [
        f"{verdict} on {listing(map(data_title, rows.dataset))}"
        for verdict, rows in judged[judged.dataset != dataset].groupby("verdict")
    ]
    if not found:
        return ""
    return (
        f"[Chapter 9]({CHAPTER}.ipynb) tests the paper's claim about image quality on other "
        f"images too. It is {', and '.join(found)}."
    )


def _span(aurocs: pd.Series) -> str:
    return " to ".join(dict.fromkeys(f"{end:.2f}" for end in (aurocs.min(), aurocs.max())))


def _refitted(premise: pd.DataFrame) -> str:
    """The best that can be said for BRISQUE's measurements, beside what needs no image."""
    fitted, by_class = (
        premise[premise.selector == s] for s in ("nss_features_fitted", "class_alone")
    )
    pairs = fitted.merge(by_class, on=["dataset", "reference"], suffixes=("", "_of_class"))
    if pairs.empty:
        return ""
    within = pairs.auroc_within_class.dropna()
    beaten = pairs.auroc_of_class > pairs.auroc
    how_often = "every case" if beaten.all() else f"{beaten.sum()} of {count(len(pairs), 'case')}"
    beside = f" Over all classes together, knowing only the class does better in {how_often}."
    return (
        " If the measurements behind the score are fitted anew to the disputes, which the paper "
        f"does not do, they reach {_span(pairs.auroc)}"
        + (f", or {_span(within)} within one class." if len(within) else ".")
        + (beside if beaten.any() else "")
    )


def wrong_labels_learnt(curves: pd.DataFrame) -> pd.Series:
    """Per study, the share of human noise's wrong labels that are learnt by the last epoch."""
    noisy = curves[curves.scheme == "human_noise"]
    last = noisy[noisy.epoch == noisy.groupby("study").epoch.transform("max")]
    return last.groupby("study", sort=False).wrong_labels_learnt.mean().dropna()


def memorisation(curves: pd.DataFrame, several: bool) -> str:
    """Whether the networks have learnt their wrong labels by heart, and what follows."""
    if (learnt := wrong_labels_learnt(curves)).empty:
        return ""
    shares = listing(
        f"{share:.0%}" + (f" {in_studies([str(name)])}" if several else "")
        for name, share in learnt.items()
    )
    text = (
        "Wrong labels cost more accuracy once a network has memorised them, as it can in the "
        "paper's 200 epochs. Of the wrong labels in human noise, the share that the network "
        f"repeats by its last epoch is {shares}. "
    )
    early = _before_memorising(curves, learnt.index[learnt > MEMORISED], several)
    if (learnt > MEMORISED).all():
        return f"{text}So it has memorised most of them.{early}"
    if (learnt <= MEMORISED).all():
        return text + (
            "**So the network has not yet memorised them, and a training this short may "
            "mislead:** a verdict on dilution could reverse in a longer one."
        )
    return (
        f"{text}So the network has memorised most of them "
        f"{in_studies(learnt.index[learnt > MEMORISED])}. **It has not yet done so "
        f"{in_studies(learnt.index[learnt <= MEMORISED])}, where the verdicts may mislead** about "
        f"a longer training.{early}"
    )


def _before_memorising(curves: pd.DataFrame, memorising: pd.Index, several: bool) -> str:
    """A study that memorises by its end may not have done so at its best epoch."""
    best = curves[(curves.scheme == "human_noise") & curves.is_best & curves.study.isin(memorising)]
    shares = best.groupby("study", sort=False).wrong_labels_learnt.mean()
    return "".join(
        f" At the best epoch{f' {in_studies([str(name)])}' if several else ''} the share is only "
        f"{share:.0%}, so it is the last epoch that shows what memorising does."
        for name, share in shares[shares <= MEMORISED].items()
    )
