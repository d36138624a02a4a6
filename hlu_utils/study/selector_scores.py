"""Every selector and assigner of a study, scored against what the annotators did."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from hlu_utils.data.dataset import Dataset
from hlu_utils.evaluation import premise
from hlu_utils.evaluation.statistics import Interval, auroc_interval
from hlu_utils.labels.agreement import wrong_votes
from hlu_utils.labels.assigners import ASSIGNERS, Ranker
from hlu_utils.labels.brisque import brisque_scores
from hlu_utils.labels.labelling import Labelling
from hlu_utils.labels.material import Material
from hlu_utils.labels.selectors import SELECTORS
from hlu_utils.study.inputs import Inputs, Split
from hlu_utils.study.plan import filled_in, labelling_of

REFERENCES: dict[str, Split] = {"annotator_errors": "annotated", "test_votes": "test"}
COLUMNS = ["selector", "reference", "diagnostic", "auroc", "low", "high"]
COLUMNS += ["pool_precision", "base_rate"]
UPSCALED_SIDE = 128


def hard_images(dataset: Dataset) -> dict[str, np.ndarray]:
    """Per reference that the data can supply, which images people found hard."""
    found = {
        "annotator_errors": wrong_votes(dataset.annotated.votes, dataset.annotated.labels) > 0,
        "test_votes": premise.is_uncertain(dataset.test.votes),
    }
    return {name: is_hard for name, is_hard in found.items() if is_hard.any() and not is_hard.all()}


def brisque_auroc(inputs: Inputs) -> Interval:
    if (is_hard := hard_images(inputs.dataset).get("annotator_errors")) is None:
        return Interval(np.nan, np.nan, np.nan, 0)
    return auroc_interval(inputs.quality_scores("annotated", inputs.params.channel_order), is_hard)


def class_alone(dataset: Dataset) -> Interval:
    """The AUROC for annotators' errors of knowing only the class."""
    is_hard = hard_images(dataset)["annotator_errors"]
    return auroc_interval(premise.class_alone_scores(dataset.annotated.labels, is_hard), is_hard)


def _labellings(inputs: Inputs) -> list[Labelling]:
    return [labelling_of(scheme, inputs.params, inputs.dataset) for scheme in inputs.params.schemes]


def probability_sources(inputs: Inputs) -> list[str]:
    """The models that the study's schemes take probabilities from."""
    return sorted({labelling.source for labelling in _labellings(inputs) if labelling.source})


def clean_material(
    inputs: Inputs, labelling: Labelling, seed: int, split: Split = "train", source: str = ""
) -> Material:
    """What the labelling's pieces get to see of the split and its clean labels."""
    params = inputs.params.model_copy(update={"probability_source": source} if source else {})
    labelling = filled_in(labelling, params, inputs.dataset)
    return inputs.material(labelling, inputs.dataset.train.labels, seed, split)


def _audited(inputs: Inputs, table: Mapping[str, Any], used: set) -> list[tuple[str, str, str]]:
    """Row name, piece and source: the pieces in use, then those that rest on each source."""
    on_source = [name for name, piece in table.items() if "probabilities" in piece.needs]
    # These would need the encoder for images on which no run uses it.
    on_features = [name for name, piece in table.items() if "features" in piece.needs]
    plain = [(name, name, "") for name in table if name in used - {*on_source, *on_features}]
    sources = probability_sources(inputs)
    return plain + [(f"{name}_{source}", name, source) for source in sources for name in on_source]


def _upscaled_scores(images: np.ndarray, channel_order: str) -> np.ndarray:
    size = (UPSCALED_SIDE, UPSCALED_SIDE)
    scores = []
    for chunk in np.array_split(images, 1 + len(images) // 256):
        larger = [Image.fromarray(image).resize(size, Image.Resampling.BICUBIC) for image in chunk]
        scores.append(brisque_scores(np.array(larger), channel_order))
    return np.concatenate(scores)


def brisque_variants(inputs: Inputs, split: Split) -> Iterator[tuple[str, np.ndarray]]:
    """BRISQUE as the study uses it, then in the forms that might serve it better."""
    order, image_set = inputs.params.channel_order, inputs.images_of(split)
    scores = inputs.quality_scores(split, order)
    yield "nss", scores
    other = "rgb" if order == "bgr" else "bgr"
    yield f"nss_{other}", inputs.quality_scores(split, other)
    yield "nss_within_class", premise.within_class_ranks(scores, image_set.labels)
    if inputs.dataset.root is None:  # image files are scored at their full size already
        yield (
            "nss_upscaled",
            inputs.store.keep("upscaled", _upscaled_scores, image_set.images, order),
        )


def pool_selectors(inputs: Inputs, split: Split) -> Iterator[tuple[str, np.ndarray]]:
    used = {"density", "random", *(each.selector for each in _labellings(inputs))} - {"nss"}
    for row, name, source in _audited(inputs, SELECTORS, used):
        material = clean_material(inputs, Labelling("clean", name), 0, split, source)
        yield row, SELECTORS[name].score(material)


def premise_rows(
    inputs: Inputs,
    split: Split,
    reference: str,
    is_hard: np.ndarray,
    strata: np.ndarray | None = None,
    brisque_only: bool = False,
    diagnostics: Mapping[str, np.ndarray] | None = None,
    among: np.ndarray | slice = slice(None),
) -> list[dict[str, Any]]:
    """Each score against one reference, on the images `among`, with the class alone beside them."""
    labels, is_hard = inputs.images_of(split).labels[among], is_hard[among]
    strata = None if strata is None else strata[among]
    scores = {name: values[among] for name, values in brisque_variants(inputs, split)}
    features = inputs.quality_features(split, inputs.params.channel_order)[among]
    if (fitted := premise.fitted_scores(features, is_hard)) is not None:
        scores["nss_features_fitted"] = fitted
    if not brisque_only:
        scores |= {name: values[among] for name, values in pool_selectors(inputs, split)}
    scores |= (given := {name: values[among] for name, values in (diagnostics or {}).items()})
    scores["class_alone"] = premise.class_alone_scores(labels, is_hard)
    rows = []
    for selector, values in scores.items():
        row: dict[str, Any] = {"selector": selector, "reference": reference}
        row["diagnostic"] = selector in ("nss_features_fitted", "class_alone", *given)
        row |= premise.audit(values, is_hard, inputs.params.pool_fraction, strata)
        if selector != "class_alone":
            within = premise.auroc_within_classes(values, is_hard, labels, strata)
            row["auroc_within_class"] = within
        rows.append(row)
    return rows


def premise_table(inputs: Inputs, brisque_only: bool = False) -> pd.DataFrame:
    rows = [
        row
        for name, is_hard in hard_images(inputs.dataset).items()
        for row in premise_rows(inputs, REFERENCES[name], name, is_hard, brisque_only=brisque_only)
    ]
    return pd.DataFrame(rows, columns=[*COLUMNS, "auroc_within_class"])


def selector_table(inputs: Inputs, brisque_only: bool = False) -> pd.DataFrame:
    table = premise_table(inputs, brisque_only)
    return table.loc[table.selector != "class_alone", COLUMNS].reset_index(drop=True)


def assigner_table(inputs: Inputs) -> pd.Series:
    """Per assigner, the share of wrong votes on training images that its added label names."""
    train, seed = inputs.dataset.train, inputs.params.seeds[0]
    rankers = {name: each for name, each in ASSIGNERS.items() if isinstance(each, Ranker)}
    used = {"random", "kmeans", *(each.assigner for each in _labellings(inputs))}
    rankings = {
        row: rankers[name].rank(
            clean_material(inputs, Labelling("clean", assigner=name), seed, source=source)
        )
        for row, name, source in _audited(inputs, rankers, used)
    }
    rankings["commonest_confusion"] = premise.commonest_confusions(train.labels, train.votes)
    total = wrong_votes(train.votes, train.labels).sum()
    matches = {
        name: premise.added_label_matches(ranking, train.labels, train.votes).sum() / total
        for name, ranking in rankings.items()
    }
    return pd.Series({"chance": 1 / (inputs.dataset.n_classes - 1)} | matches)


def crowding(inputs: Inputs, scheme: str) -> pd.Series:
    """Per seed, the share of a noisy scheme's wrong training labels in their commonest class."""
    truth = inputs.dataset.train.labels
    labelling = labelling_of(scheme, inputs.params, inputs.dataset)
    given = (inputs.starting_labels(labelling, seed)[0] for seed in inputs.params.seeds)
    return pd.Series([pd.Series(each[each != truth]).value_counts(True).max() for each in given])
