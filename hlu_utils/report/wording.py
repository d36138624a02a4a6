"""Sentences whose words depend on the data or on the results."""

import numpy as np
import pandas as pd

from hlu_utils.data.dataset import Dataset
from hlu_utils.evaluation.claims import USEFUL_AUROC
from hlu_utils.evaluation.statistics import Interval, paired_difference
from hlu_utils.report.markup import plain
from hlu_utils.study.conditions import evaluation_of
from hlu_utils.study.runs import left_out
from hlu_utils.study.schemes import title_of
from hlu_utils.study.study import Study

DEMONSTRATION = (
    "This is a demonstration on simulated labels. It is no evidence for or against the paper."
)
TEST_SETS = {"clean": "unshifted images", "rotation": "rotations", "corruption": "corruptions"}
METRIC_TITLES = {
    "accuracy": "Accuracy (%)",
    "log_likelihood": "Log-likelihood (nats)",
    "brier": "Brier score",
    "entropy": "Entropy (bits)",
    "ece": "Calibration error (%)",
    "error_auroc": "AUROC for own errors",
    "human_cross_entropy": "Cross-entropy to votes (nats)",
    "human_total_variation": "Total variation",
    "human_entropy_gap": "Entropy gap (bits)",
    "human_entropy_correlation": "Entropy rank correlation",
}
AMOUNTS = {
    "accuracy": ("accuracy", " points"),
    "entropy": ("entropy", " bits"),
    "log_likelihood": ("log-likelihood", " nats"),
    "brier": ("Brier score", ""),
    "human_cross_entropy": ("cross-entropy to the votes", " nats"),
    "error_auroc": ("AUROC for its own errors", ""),
}


def scale_of(metric: str) -> int:
    return 100 if metric in ("accuracy", "ece") else 1


def number(value: float, metric: str, sign: str = "") -> str:
    digits = 1 if scale_of(metric) == 100 else 3
    return "" if np.isnan(value) else f"{scale_of(metric) * value:{sign}.{digits}f}"


def count(n: int, noun: str, plural: str = "") -> str:
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def percent(share: float) -> str:
    return "none" if np.isnan(share) else f"{share:.1%}"


def scale_note(study: Study) -> str:
    dataset, params = study.dataset, study.params
    opening = {
        "digits": f"**{DEMONSTRATION}** Handwritten digits",
        "cifar10": "**CIFAR-10**, with the annotations of CIFAR-10N",
        "own": "**Your images and labels**",
    }[dataset.kind]
    return (
        f"{opening}: {len(dataset.train):,} to train, {len(dataset.validation):,} to validate, "
        f"{dataset.n_classes} classes. ResNet-18 at width {params.width} (the paper's is 64), "
        f"{count(params.epochs, 'epoch')}, {count(len(params.seeds), 'seed')}."
    )


def label_sources(dataset: Dataset) -> str:
    if dataset.kind == "digits":
        return (
            "The images are the handwritten digits of {cite:t}`alpaydin1998` (CC BY 4.0), which "
            "come with scikit-learn. No person gave the votes: each of three simulated annotators "
            "draws a class by how near the image is to that class's mean. Wherever the book says "
            '"human", it means this simulation.'
        )
    if dataset.kind == "cifar10":
        return (
            "The images and their clean labels are CIFAR-10 {cite:p}`krizhevsky2009`, which "
            "states no licence and asks for a citation. In CIFAR-10N {cite:p}`wei2022` (CC BY-NC "
            "4.0), workers on Mechanical Turk labelled each training image three times. Many "
            'workers shared the task, so an "annotator" here is the first, second or third label '
            "of every image, not one person. In CIFAR-10H {cite:p}`peterson2019` (CC BY-NC-SA "
            "4.0), about fifty participants labelled each test image."
        )
    if dataset.has_true_labels:
        return 'The labels are your table\'s, and "clean" means its column of true labels.'
    if dataset.clean_is_majority:
        return (
            'No true labels were named, so **"clean" means the majority vote**, with ties broken '
            "by a seeded draw. A vote counts as wrong when it differs from the majority, and "
            "accuracy is agreement with the majority."
        )
    return 'Each image has one label, and "clean" means that label.'


def reference_titles(dataset: Dataset) -> dict[str, str]:
    errors, votes = (" (CIFAR-10N)", " (CIFAR-10H)") if dataset.kind == "cifar10" else ("", "")
    return {
        "annotator_errors": f"An annotator erred{errors}",
        "test_votes": f"Test votes are split{votes}",
    }


def needs_annotators(dataset: Dataset, what: str) -> str:
    if dataset.has_several_votes:
        erred = (dataset.worst_labels != dataset.annotated.labels).any()
        which = "every image, which leaves none to compare with" if erred else "no image"
        return f"**Left out:** {what}. Some vote differs from the clean label on {which}."
    image = "training image" if dataset.test.has_several_votes else "image"
    return f"**Left out:** {what}. That needs several annotators, and each {image} has one label."


def majority_caveat(dataset: Dataset) -> str:
    if dataset.has_true_labels or not dataset.has_several_votes:
        return ""
    return (
        "With no true labels, each selector and assigner starts from the majority of the very "
        "votes that it is scored against. That can flatter those that use the label, above all "
        "the semantic ones."
    )


def left_out_schemes(study: Study) -> str:
    by_reason: dict[str, list[str]] = {}
    for scheme, reason in left_out(study.params, study.dataset).items():
        by_reason.setdefault(reason, []).append(f"*{title_of(scheme)}*")
    return " ".join(f"**Left out**, as {why}: {', '.join(n)}." for why, n in by_reason.items())


def shift_sources(study: Study) -> str:
    tested = evaluation_of(study.params, study.dataset)
    source = "generated here from the published definitions"
    if tested.corruption_source == "official":
        source = "read from the official CIFAR-10-C files"
    elif study.dataset.kind == "cifar10":
        source += ", not read from the official CIFAR-10-C"
    sentences = [
        f"Each network is tested on {tested.test_images:,} unshifted images, and on "
        f"{tested.shift_images:,} under each of {count(sum(map(bool, tested.angles)), 'rotation')} "
        f"and {count(len(tested.corruptions), 'corruption')} at "
        f"{count(len(tested.severities), 'severity', 'severities')}. The corruptions are {source}."
    ]
    if "frost" not in tested.corruptions:
        sentences.append("Frost, which needs a download, is not among them.")
    if study.params.image_size != 32:
        sentences.append(
            f"Their constants were set for 32 pixels, and are applied unchanged at "
            f"{study.params.image_size}."
        )
    return " ".join(sentences)


def effect(difference: Interval, metric: str) -> str:
    """'accuracy is 8.1 points lower (95% interval 7.0 to 9.2)', or that it is unclear."""
    name, unit = AMOUNTS[metric]
    size = difference if difference.estimate >= 0 else difference.times(-1)
    way = "higher" if difference.estimate >= 0 else "lower"
    if difference.n < 2:
        return f"{name} is {number(size.estimate, metric)}{unit} {way} (one seed, so no interval)"
    if size.low > 0:
        span = f"{number(size.low, metric)} to {number(size.high, metric)}"
        return f"{name} is {number(size.estimate, metric)}{unit} {way} (95% interval {span})"
    middle, low, high = (
        number(value, metric, "+")
        for value in (difference.estimate, difference.low, difference.high)
    )
    return f"{name} does not clearly differ ({middle}{unit}, 95% interval {low} to {high})"


def comparison(
    per_seed: pd.DataFrame,
    first: str,
    second: str,
    test_set: str = "corruption",
    metrics: tuple[str, ...] = ("accuracy", "entropy"),
) -> str:
    """One scheme against another with the study's first method; empty unless both were run."""
    method = per_seed.method.iloc[0]
    differences = {
        metric: paired_difference(per_seed, metric, test_set, (first, method), (second, method))
        for metric in metrics
    }
    effects = [effect(value, metric) for metric, value in differences.items() if value.n]
    if not effects:
        return ""
    pair = f"*{plain(title_of(first))}* against *{plain(title_of(second))}*"
    return f"{pair}, on {TEST_SETS[test_set]}: {'; '.join(effects)}."


def auroc_reading(row: pd.Series) -> str:
    strength = "cannot be told from chance on so few images"
    if row.high < 0.5:
        strength = "points the wrong way"
    elif row.low > 0.5:
        strength = "beats chance" + ", but not by a clear margin" * int(row.low <= USEFUL_AUROC)
    elif row.high < USEFUL_AUROC:
        strength = "is no better than chance"
    return f"{strength} (AUROC {row.auroc:.3f}, 95% interval {row.low:.3f} to {row.high:.3f})"
