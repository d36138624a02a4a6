"""The named label schemes, and the one path from labels to training weights."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from hlu_utils.errors import Named
from hlu_utils.labels.assigners import ASSIGNERS
from hlu_utils.labels.base_labels import partly_shuffled_rows
from hlu_utils.labels.dilution import one_hot, select_pool, shares, smooth
from hlu_utils.labels.selectors import SELECTORS, Need, SelectorInputs


@dataclass(frozen=True)
class Labelling:
    """How label weights are made. Part of a run's key, so what a scheme ignores stays unset."""

    start: str  # the labels before any dilution
    selector: str | None = None  # without one, an assigner has every image
    assigner: str | None = None
    pool_fraction: float | None = None
    top_fraction: float | None = None
    clusters: int | None = None
    channel_order: str | None = None
    originals: str | None = None  # the fingerprint of a user's files, which BRISQUE reads
    copies: bool = False
    equal_weight: bool = False
    shuffled: bool = False  # the finished rows, among the images that start with the same label
    shuffled_share: float = 1  # of each label's rows
    smoothing: float | None = None  # the share of the label that the other classes get
    source: str | None = None  # of class probabilities: network or encoder
    source_recipe: Any = None  # how that network is trained
    grading: tuple[float, float] | None = None  # sharpness and trust
    content: str | None = None  # the fingerprint of a reader's own weights
    validation: str | None = None  # and of their validation labels

    @property
    def needs(self) -> set[Need]:
        of_selector = SELECTORS[self.selector].needs if self.selector else ()
        return {*of_selector, *(ASSIGNERS[self.assigner].needs if self.assigner else ())}


class Labelled(NamedTuple):
    weights: np.ndarray  # (n_images, n_classes)
    scores: np.ndarray  # the selector's
    pool: np.ndarray  # each image's tier


def label(labelling: Labelling, inputs: SelectorInputs) -> Labelled:
    """Select the pool and assign the labels, as the labelling says."""
    labels, n_classes = inputs.labels, inputs.n_classes
    scores, pool = np.zeros(len(labels)), np.ones(len(labels), dtype=int)
    if labelling.selector:
        scores = SELECTORS[labelling.selector].score(inputs)
        pool = select_pool(scores, labelling.pool_fraction or 0, labelling.top_fraction)
    if labelling.assigner:
        weights = ASSIGNERS[labelling.assigner].assign(inputs, pool)
    elif labelling.smoothing is not None:
        weights = smooth(labels, n_classes, labelling.smoothing)
    else:
        weights = one_hot(labels, n_classes)
    if labelling.shuffled:
        rows = partly_shuffled_rows(labels, labelling.shuffled_share, inputs.seed)
        weights, scores, pool = weights[rows], scores[rows], pool[rows]
    return Labelled(shares(weights) if labelling.equal_weight else weights, scores, pool)


@dataclass(frozen=True)
class Scheme:
    title: str
    labelling: Labelling  # a study fills in the settings that it needs
    settings: Mapping[str, Any] = field(default_factory=dict)  # in place of the study's
    method: str | None = None  # the only one that it is trained with
    loss: str = "cross_entropy"
    # The wrong classes' share, from the labels that dilution adds per image and the class count.
    smoothing: Callable[[float, int], float] | None = None
    parent: str | None = None  # the scheme that it is a variant of


def _variant(scheme: Scheme, name: str, detail: str, **settings: Any) -> Scheme:
    return replace(scheme, title=f"{scheme.title} ({detail})", settings=settings, parent=name)


_CLEAN, _NOISE, _ONE = Labelling("clean"), Labelling("worst_case"), Labelling("one_annotator")
_NSS = Labelling("clean", "nss", "kmeans")
PAPER_SCHEMES = {
    "clean": Scheme("Clean", _CLEAN),
    "human_noise": Scheme("Human noise", _NOISE),
    "synthetic_noise": Scheme("Synthetic noise", Labelling("synthetic")),
    "human_dilution": Scheme("Human dilution", Labelling("distinct_votes")),
    "random_dilution": Scheme("Random dilution", replace(_NSS, selector="random")),
    "density_dilution": Scheme("Density dilution", replace(_NSS, selector="density")),
    "nss_dilution": Scheme("NSS dilution", _NSS),
}
_CONTROLS = {
    "label_smoothing": Scheme(
        "Label smoothing", _CLEAN, smoothing=lambda added, _: added / (1 + added)
    ),
    "nss_equal_weight": Scheme("NSS (no extra weight)", replace(_NSS, equal_weight=True)),
    "nss_copies": Scheme("NSS (as copies)", replace(_NSS, copies=True)),
    "nss_random_labels": Scheme("NSS (random labels)", replace(_NSS, assigner="random")),
    "majority_vote": Scheme("Majority vote", Labelling("majority")),
    "vote_shares": Scheme("Vote shares", Labelling("vote_shares")),
    "one_annotator": Scheme("One annotator", _ONE),
    "one_annotator_nss": Scheme("One annotator (NSS)", replace(_NSS, start="one_annotator")),
}
_FROM_PROBABILITIES = {
    "semantic_dilution": Scheme("Semantic dilution", Labelling("clean", "semantic", "semantic")),
    "hybrid_dilution": Scheme("Hybrid dilution", Labelling("clean", "hybrid", "semantic")),
    "graded_dilution": Scheme("Graded dilution", replace(_ONE, assigner="graded")),
    "relabelled": Scheme("Relabelled", replace(_ONE, assigner="relabel")),
}
# A study that uses the encoder can show the project's own network beside it.
MODEL_LABELLED = _FROM_PROBABILITIES | {
    f"{name}_network": _variant(scheme, name, "own network", probability_source="network")
    for name, scheme in _FROM_PROBABILITIES.items()
}
BASELINES = {
    "one_annotator_distilled": Scheme("Distilled", replace(_ONE, assigner="distil")),
    "one_annotator_smoothed": Scheme(
        "One annotator (smoothed)", _ONE, smoothing=lambda _, classes: 0.1 * (1 - 1 / classes)
    ),
    "one_annotator_gce": Scheme("One annotator (robust loss)", _ONE, loss="generalised"),
}
VARIANTS = {
    "synthetic_noise_exact": Scheme("Synthetic noise (exact)", Labelling("synthetic_exact")),
    "synthetic_noise_original": Scheme(
        "Synthetic noise (original)", Labelling("synthetic_original")
    ),
    "human_noise_shuffled": Scheme("Human noise (shuffled)", Labelling("worst_case_shuffled")),
    "nss_shuffled": Scheme("NSS (shuffled)", replace(_NSS, shuffled=True)),
    "human_noise_full_penalty": Scheme(
        "Human noise (full penalty)", _NOISE, {"duq_penalty": 0.5, "duq_penalty_every": 1}, "duq"
    ),
}
# The authors validate outside their pool, so 20,105 of their 45,000 training images are diluted.
_AUTHORS = {"clusters": 10, "pool_fraction": 0.447, "top_fraction": 0.1}
AUTHORS_SCHEMES = {
    "nss_release": Scheme("NSS (authors' settings)", _NSS, _AUTHORS | {"dilution_form": "copies"}),
    "nss_release_soft": Scheme(
        "NSS (authors' settings, soft)", _NSS, _AUTHORS | {"dilution_form": "soft"}
    ),
}
VARIANTS |= AUTHORS_SCHEMES
# The forecast of the entropy was frozen before any of these was trained.
FORECAST_SCHEMES = {
    "nss_shuffled25": Scheme(
        "NSS (25% shuffled)", replace(_NSS, shuffled=True, shuffled_share=0.25)
    ),
    "nss_shuffled75": Scheme(
        "NSS (75% shuffled)", replace(_NSS, shuffled=True, shuffled_share=0.75)
    ),
    "nss_feature_labels": Scheme("NSS (feature labels)", replace(_NSS, assigner="feature_kmeans")),
    "bright_noise": Scheme("Brightness noise", Labelling("bright")),
}
_OF_EVERY_SELECTOR = {
    f"{name}_dilution": Scheme(f"{selector.title} dilution", replace(_NSS, selector=name))
    for name, selector in SELECTORS.items()
    if f"{name}_dilution" not in PAPER_SCHEMES | MODEL_LABELLED
}
SCHEMES = Named(
    "scheme",
    PAPER_SCHEMES
    | _CONTROLS
    | MODEL_LABELLED
    | BASELINES
    | VARIANTS
    | FORECAST_SCHEMES
    | _OF_EVERY_SELECTOR,
)
DEFAULT_SCHEMES = (
    *PAPER_SCHEMES,
    "nss_dilution_pool10",
    "nss_dilution_pool70",
    *_CONTROLS,
    *_FROM_PROBABILITIES,
)

# The one place where a name is read for its parts.
_NUMBERED = re.compile(
    r"((?:random|density|nss)_dilution)_(?:pool(100|[1-9][0-9]?)|clusters([1-9][0-9]{0,3}))"
)


def scheme_named(name: str) -> Scheme:
    """`nss_dilution_pool70` is `nss_dilution` with a pool of 0.7; `_clusters30` is alike."""
    if not (match := _NUMBERED.fullmatch(str(name))):
        return SCHEMES[name]
    parent, percent, clusters = match.groups()
    if percent:
        return _variant(
            SCHEMES[parent], parent, f"{percent}% pool", pool_fraction=int(percent) / 100
        )
    return _variant(SCHEMES[parent], parent, f"{clusters} clusters", clusters=int(clusters))


def is_built_in(name: str) -> bool:
    return name in SCHEMES or _NUMBERED.fullmatch(name) is not None


def title_of(name: str) -> str:
    return scheme_named(name).title if is_built_in(name) else name
