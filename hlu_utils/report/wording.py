"""Sentences whose words depend on the data or on the results."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from hlu_utils.data.dataset import Dataset
from hlu_utils.evaluation.claims import USEFUL_AUROC
from hlu_utils.evaluation.metrics import METRICS
from hlu_utils.labels.schemes import title_of
from hlu_utils.models.settings import BACKBONES
from hlu_utils.report.markup import plain
from hlu_utils.study.parameters import Parameters
from hlu_utils.study.plan import evaluation_of
from hlu_utils.study.study import Study

TEST_SETS = {"clean": "unshifted images", "rotation": "rotations", "corruption": "corruptions"}


def number(value: float, metric: str, sign: str = "") -> str:
    scale = 1 if metric == "auroc" else METRICS[metric].scale
    return "" if np.isnan(value) else f"{scale * value:{sign}.{1 if scale == 100 else 3}f}"


def count(n: int, noun: str, plural: str = "") -> str:
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def percent(share: float) -> str:
    return "none" if np.isnan(share) else f"{share:.1%}"


def listing(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def training_scale(params: Parameters, n_images: int) -> str:
    """'after 6 epochs of ResNet-18 at width 16 on 45,000 images'."""
    network = BACKBONES[params.backbone].title.format(**dict(params))
    return f"after {count(params.epochs, 'epoch')} of {network} on {n_images:,} images"


def scale_note(study: Study) -> str:
    dataset, params, tested = study.dataset, study.params, ""
    if params.checkpoints[0] == "best":
        tested = (
            " Unless we say otherwise, each network is tested at its best epoch, the one at which "
            "it is most accurate on the validation images."
        )
    elif "best" in params.checkpoints:
        tested = (
            " The figures show each network at its last epoch, but the verdicts on the paper's "
            "claims test the epoch at which it is most accurate on the validation images."
        )
    return (
        f"{dataset.source.heading}: {len(dataset.train):,} to train, {len(dataset.validation):,} "
        f"to validate, {dataset.n_classes} classes. We train "
        f"{BACKBONES[params.backbone].title.format(**dict(params))} for "
        f"{count(params.epochs, 'epoch')}, with {count(len(params.seeds), 'seed')}. The paper "
        f"trains ResNet-18 at width 64 for 200 epochs.{tested}"
    )


def reference_titles(dataset: Dataset) -> dict[str, str]:
    errors, votes = (f" ({title})" if title else "" for title in dataset.source.vote_titles)
    return {
        "annotator_errors": f"An annotator erred{errors}",
        "test_votes": f"Test votes are divided{votes}",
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
    for name, reason in study.grid.left_out().items():
        by_reason.setdefault(reason, []).append(scheme(name))
    return " ".join(f"**Left out**, as {why}: {', '.join(n)}." for why, n in by_reason.items())


def shift_sources(study: Study) -> str:
    tested = evaluation_of(study.params, study.dataset)
    source = "generated here from the published definitions"
    if tested.corruption_source == "official":
        source = "read from the official CIFAR-10-C files"
    elif study.dataset.source.official_corruption:
        source += ", not read from the official CIFAR-10-C"
    sentences = [
        f"Each network is tested on {tested.test_images:,} unshifted images, and on "
        f"{tested.shift_images:,} under each of {count(sum(map(bool, tested.angles)), 'rotation')} "
        f"and {count(len(tested.corruptions), 'corruption')} at "
        f"{count(len(tested.severities), 'severity', 'severities')}. The corruptions are {source}."
    ]
    if "frost" not in tested.corruptions:
        sentences.append("Frost, which needs a download, is not among them.")
    if (side := study.dataset.test.images.shape[1]) != 32:
        sentences.append(
            f"Their constants were set for 32 pixels, and are applied unchanged at {side}."
        )
    return " ".join(sentences)


def scheme(name: str) -> str:
    return f"*{plain(title_of(name))}*"


def sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."


def as_reason(why_left_out: str) -> str:
    """To follow 'because', where the subject is no longer the scheme."""
    return why_left_out.replace("it needs", "that needs")


def size(value: float, metric: str) -> str:
    """Of a difference, with no sign and no unit."""
    scaled = abs(METRICS[metric].scale * value)
    return f"{scaled:.{1 if METRICS[metric].scale == 100 else 2 if scaled >= 0.1 else 3}f}"


def change(effects: pd.Series, metric: str) -> str:
    """'2.3 points lower', '2.3 to 4.0 points lower', or 'between 2.3 points lower and ...'."""
    low, high = effects.min(), effects.max()
    ways = [f"{METRICS[metric].unit} {'lower' if end < 0 else 'higher'}" for end in (low, high)]
    if ways[0] != ways[1]:
        return f"between {size(low, metric)}{ways[0]} and {size(high, metric)}{ways[1]}"
    sizes = dict.fromkeys(size(end, metric) for end in sorted([low, high], key=abs))
    return " to ".join(sizes) + ways[0]


def auroc_strength(row: pd.Series) -> str:
    if row.high < 0.5:
        return "is below chance"
    if row.low > USEFUL_AUROC:
        return "beats chance"
    if row.low > 0.5:
        return "beats chance, but not by a clear margin"
    if row.high < USEFUL_AUROC:
        return "is no better than chance"
    return "cannot be told from chance on so few images"


def auroc_reading(row: pd.Series) -> str:
    interval = f"95% interval {row.low:.3f} to {row.high:.3f}"
    return f"{auroc_strength(row)} (AUROC {row.auroc:.3f}, {interval})"
