"""What chapter 3 says about pools and the labels that they gain."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from hlu_utils.data.dataset import Dataset
from hlu_utils.evaluation.premise import auroc_ceiling
from hlu_utils.labels.agreement import wrong_votes
from hlu_utils.labels.schemes import title_of
from hlu_utils.report.markup import term
from hlu_utils.report.prose.disagreement import FEW_IMAGES, annotators, class_name, selection
from hlu_utils.report.prose.quality import TARGETS, audit_table, caveats_of, finds
from hlu_utils.report.tables import selector_title
from hlu_utils.report.wording import count, listing, percent

YOURS = "Your labels"


def _wrong_share(dataset: Dataset, weights: np.ndarray) -> float:
    return float(wrong_votes(weights, dataset.train.labels).sum() / weights.sum())


def tiers(dataset: Dataset, pool: np.ndarray, weights: np.ndarray) -> str:
    text = (
        f"The {len(pool):,} training images now carry {weights.sum():,.0f} labels: "
        f"{(pool == 2).sum():,} images are in the top tier and {(pool == 1).sum():,} in the rest "
        "of the pool. Every added label differs from the clean one, so "
        f"**{_wrong_share(dataset, weights):.1%} of the labels are wrong**, though no image has "
        "lost its clean one."
    )
    if dataset.n_classes == 2:
        text += " With two classes there is only one label to gain, in either tier."
    return text


def sizes(dataset: Dataset) -> str:
    text = "The built-in selectors coincide here, since they fill tiers of the same sizes."
    if dataset.has_several_votes:
        text += " The marker for human dilution shows how near those sizes are to the annotators'."
    return text


def balance(dataset: Dataset, shares: Mapping[str, np.ndarray], shown: np.ndarray) -> list[str]:
    ranges = [
        f"- *{title_of(scheme)}* gives several labels to between {np.nanmin(rates):.0%} of "
        f"{class_name(dataset, int(np.nanargmin(rates)))} and {np.nanmax(rates):.0%} of "
        f"{class_name(dataset, int(np.nanargmax(rates)))}."
        for scheme, rates in shares.items()
        if np.nanmax(rates) > np.nanmin(rates)
    ]
    return [
        "A selector that favours no class has its markers in one vertical line. Where they "
        "scatter, some classes are taught to be more ambiguous than others."
        + selection(dataset, shown, "largest"),
        "\n".join(ranges),
    ]


def selectors(audit: pd.DataFrame) -> list[str]:
    """For each reference, the selectors grouped by what their intervals allow one to say."""
    paragraphs = ["A selector helps only if its whole line lies to the right of the dotted one."]
    if audit.selector.str.startswith(("semantic", "hybrid")).any():
        paragraphs.append(
            f"The {term('semantic', 'Semantic dilution')} selector picks the images whose label a "
            f"trained model doubts most, and the {term('hybrid', 'Hybrid dilution')} one mixes "
            "that doubt with BRISQUE. The name in brackets is the model: the study's "
            f"{term('own network')}, or an {term('encoder')} that others trained on other images. "
            "Neither selector is in the paper; [chapter 7](07_beyond_the_paper.ipynb) uses them."
        )
    for reference, rows in audit.groupby("reference"):
        readings = rows.apply(finds, axis=1, target=TARGETS[reference])
        items = []
        for reading, alike in rows.selector.groupby(readings, sort=False):
            names = listing(f"*{selector_title(name)}*" for name in alike)
            items.append(f"- {'Each of ' if len(alike) > 1 else ''}{names} {reading}.")
        paragraphs.append("\n".join(items))
    return paragraphs


def tenths(rates: Mapping[str, pd.DataFrame], base_rate: float, target: str) -> str:
    last = pd.Series({name: rate["mean"].iloc[-1] for name, rate in rates.items()})
    return (
        "The right-hand end is what a selector picks first, so a useful line climbs there. The "
        f"{target} make up {last['nss']:.0%} of BRISQUE's last tenth, against {base_rate:.0%} "
        f"overall. The highest line ends at {last.max():.0%} (*{selector_title(last.idxmax())}*)."
    )


def selector_table(audit: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    rows = audit[audit.reference == "annotator_errors"].set_index("selector")
    return (
        audit_table(rows).rename(index=selector_title),
        f"Selectors against the disputed images, which are {rows.base_rate.iloc[0]:.1%} of the "
        "training and validation images.",
    )


def ceiling(dataset: Dataset) -> str:
    votes = dataset.annotated.votes
    best = auroc_ceiling(wrong_votes(votes, dataset.annotated.labels), votes.sum(axis=1))
    if not dataset.has_true_labels or np.isnan(best):
        return ""
    return (
        "No selector could reach an AUROC of 1, since an annotator may slip on an easy image and "
        "get a hard one right. For finding the images with a wrong vote, knowing each image's "
        f"error rate exactly would give about {best:.2f}. That estimate assumes that the votes are "
        "independent, and that the rates follow a beta distribution, the usual curve for "
        "quantities between 0 and 1."
    )


def assigner_table(matches: pd.Series) -> pd.DataFrame:
    named = matches.map("{:.1%}".format).rename(index=selector_title)
    return named.to_frame("Wrong votes that match the added label")


def assigners(audit: pd.DataFrame) -> str:
    text = (
        "Set k-means against two yardsticks. *Chance* is what a label drawn at random matches on "
        "average, and *Random* is one such draw. *The class's commonest confusion* never sees the "
        "image: it adds the wrong label that annotators most often give to that class. As it has "
        "seen their votes, it is a diagnostic and never builds a scheme."
    )
    if audit.selector.str.startswith("semantic").any():
        text += " A *semantic* assigner adds the other class that its model finds likeliest."
    return text


def _pool_verdict(found: Mapping[str, float], name: str) -> str:
    return (
        f"**{name} {finds(found)}.** They make up {percent(found['pool_precision'])} of its pool, "
        f"and {found['base_rate']:.1%} of all images."
    )


def answer(
    dataset: Dataset,
    weights: np.ndarray,
    shares: Mapping[str, np.ndarray],
    found: Mapping[str, float],
    hits: np.ndarray,
    audit: pd.DataFrame,
) -> list[str]:
    yours, train = YOURS in shares, dataset.train
    spreads = (
        f"{100 * (np.nanmax(shares[scheme]) - np.nanmin(shares[scheme])):.0f} under "
        f"*{title_of(scheme)}*"
        for scheme in (YOURS, "nss_dilution", "density_dilution")
        if scheme in shares
    )
    effect = (
        f"Dilution makes {_wrong_share(dataset, weights):.0%} of the labels wrong, and removes no "
        "clean one. In percentage points, the gap between the most and the least diluted class is "
        f"{listing(spreads)}. Whether any of this helps a network is for the next two chapters."
    )
    if np.isnan(found["auroc"]):
        return [
            "**This data cannot say whether dilution imitates annotators.** That needs some "
            "training images with a wrong vote and some without.",
            effect,
        ]
    built_in = audit[audit.reference == "annotator_errors"].set_index("selector")
    images = _pool_verdict(built_in.loc["nss"], "BRISQUE")
    if yours:
        images = f"{_pool_verdict(found, 'The selector of your four lines')} {images}"
    images += f" Density {finds(built_in.loc['density'])}. {caveats_of(dataset)}"
    wrong = wrong_votes(train.votes, train.labels)
    matched, chance = hits.sum() / wrong.sum(), 1 / (dataset.n_classes - 1)
    labels = (
        f"**The first added label matches {matched:.1%} of {annotators(dataset)}' wrong votes**, "
        f"where a label drawn at random would match {chance:.1%}."
    )
    if dataset.n_classes == 2:
        labels = "With two classes there is only one label to add, so every assigner is alike."
    elif (n_disputed := int((wrong > 0).sum())) < FEW_IMAGES:
        labels += f" That rests on {count(n_disputed, 'image')}, too few to judge the assigner."
    return [images, labels, effect]
