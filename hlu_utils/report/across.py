"""Studies side by side, as a few small tables. The published ones need no data and no training."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from hlu_utils import shipped
from hlu_utils.data.dataset import Dataset
from hlu_utils.evaluation.claims import NOT_RUN
from hlu_utils.evaluation.variants import judge_variants, variants_among
from hlu_utils.labels.schemes import BASELINES
from hlu_utils.labels.semantic import TEACHERS
from hlu_utils.report.wording import TEST_SETS, training_scale
from hlu_utils.study import selector_scores
from hlu_utils.study.results import Results
from hlu_utils.study.study import Study

CHAPTER = "09_do_the_findings_hold"


class Plan(NamedTuple):
    """One of the protocol's studies, in words."""

    title: str  # as in "the short-training study"
    setting: str
    question: str


PLANS = {
    "cpu": Plan(
        "short-training",
        "a brief training on all the images",
        "What happens in a training that two processor cores can afford?",
    ),
    "pretrained": Plan(
        "pretrained",
        "a network that others have pretrained",
        "What about a model that people would use?",
    ),
    "memorise": Plan(
        "memorising",
        "a training long enough to memorise a tenth of the images",
        "What happens once the network memorises its labels?",
    ),
    "long": Plan(
        "long-training",
        "a long training on all the images",
        "Does that carry over to all the images?",
    ),
    "full_width": Plan(
        "full-width",
        "a long training of the paper's own network",
        "Does it carry over to the paper's own network, which is four times as wide?",
    ),
    "cifar100": Plan(
        "CIFAR-100",
        "another set of images, with 100 classes",
        "Does it repeat on data that we had not seen?",
    ),
}
STUDIES = {name: plan.title for name, plan in PLANS.items()}
MEANT_TO_MEMORISE_ALL = ("long", "full_width")
RIVALS = ("relabelled", *BASELINES)  # of graded dilution
_ACCURACY, _BOTH = ["accuracy"], ["accuracy", "entropy"]
# Beyond the paper's claims: each baseline, with the schemes set against it and their metrics.
_FURTHER = {
    "clean": (["nss_dilution"], _ACCURACY),
    "human_noise": (["nss_copies", "nss_random_labels", "nss_equal_weight"], _BOTH),
    "nss_dilution": (["nss_random_labels"], _BOTH),
} | dict.fromkeys(RIVALS, (["graded_dilution"], _ACCURACY))
_NOISES = ["synthetic_noise", "human_noise"]
_NOISES += ["synthetic_noise_exact", "synthetic_noise_original", "human_noise_shuffled"]
_WATCHED = ["clean", "human_noise", "random_dilution", "nss_dilution"]
_CURVES = ["scheme", "seed", "epoch", "true_validation_accuracy", "wrong_labels_learnt", "is_best"]


class Tables(NamedTuple):
    """Each has a column `study`, and is published as a file of its name."""

    studies: pd.DataFrame
    verdicts: pd.DataFrame
    comparisons: pd.DataFrame
    curves: pd.DataFrame
    variants: pd.DataFrame


def published(name: str) -> pd.DataFrame:
    """One of the `Tables`, or `premise`."""
    # A column of text that is empty throughout would be read as numbers.
    return pd.read_csv(shipped.PUBLISHED / f"{name}.csv", dtype={"why_no_verdict": str})


def published_tables() -> Tables:
    return Tables(*map(published, Tables._fields))


def as_given(dataset: Dataset) -> str:
    """The scheme that trains on one annotator's labels as they are."""
    if dataset.has_several_votes:
        return "one_annotator"
    return "human_noise" if dataset.has_true_labels else "clean"


def tables_of(study: Study, results: Results, verdicts: pd.DataFrame) -> Tables:
    params, present = study.params, set(results.per_seed.scheme)
    about: dict[str, object] = {"scale": training_scale(params, len(study.data))}
    about |= {"dataset": params.dataset, "seeds": len(params.seeds)}
    for scheme in _NOISES:
        is_telling = scheme in present and study.dataset.n_classes > 2
        crowding = selector_scores.crowding(study.inputs, scheme).mean() if is_telling else np.nan
        about[f"{scheme}_in_one_class"] = crowding
    about["backbone"] = params.backbone
    comparisons, variants = [], []
    sides = variants_among(params.schemes, params.clusters)
    # Beside the encoder, the study's own network shows what the gain owes to pretraining.
    graded = ["graded_dilution"]
    if TEACHERS[params.probability_source].is_pretrained:
        graded.append("graded_dilution_network")
    for checkpoint in sorted(params.checkpoints):
        tested = Results(results.records, study.inputs, checkpoint)
        gain = tested.against(as_given(study.dataset), graded, _ACCURACY, TEST_SETS)
        comparisons.append(gain.assign(baseline="one_annotator", checkpoint=checkpoint))
        comparisons += [
            tested.against(baseline, *others, TEST_SETS).assign(checkpoint=checkpoint)
            for baseline, others in _FURTHER.items()
        ]
        varied = judge_variants(tested.difference, sides, tested.method)
        has_verdict = varied.metric.map(tested.why_no_verdict) == ""
        variants.append(varied[has_verdict].assign(checkpoint=checkpoint))
    frames = (pd.DataFrame([about]), verdicts, pd.concat(comparisons), learning_curves(results))
    return Tables(*(_named(f, verdicts.study.iloc[0]) for f in (*frames, pd.concat(variants))))


def _named(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    columns = ["study", *frame.columns.drop("study", errors="ignore")]
    return frame.assign(study=name)[columns].reset_index(drop=True)


def learning_curves(results: Results) -> pd.DataFrame:
    """Of the first method. A record of version 1 has no rows."""
    curves = results.curves()
    watched = curves[curves.scheme.isin(_WATCHED) & (curves.method == results.method)]
    return watched.reindex(columns=_CURVES).dropna(subset="true_validation_accuracy").round(4)


def against_rivals(comparisons: pd.DataFrame) -> pd.DataFrame:
    """Graded dilution against each simpler way, of which one is to leave the labels as they are."""
    return comparisons[comparisons.scheme == "graded_dilution"]


def tested_at_best(rows: pd.DataFrame) -> list[str]:
    """The studies that have rows at their best epoch."""
    return list(rows.study[rows.checkpoint == "best"].unique())


def deciding(rows: pd.DataFrame) -> pd.DataFrame:
    """Each study's rows at its best epoch where that was tested, since the authors test it."""
    return rows[~rows.study.isin(tested_at_best(rows)) | (rows.checkpoint == "best")]


def decided(verdicts: pd.DataFrame) -> pd.DataFrame:
    """The comparisons that were run, at the checkpoint that gives the verdicts."""
    return deciding(verdicts[verdicts.verdict != NOT_RUN])


def titles(studies: pd.DataFrame) -> Mapping[str, str]:
    """The protocol's studies, finished or not, then any other that is in the table."""
    return STUDIES | {name: name for name in studies.study if name not in STUDIES}
