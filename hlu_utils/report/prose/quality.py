"""What chapter 2 says about BRISQUE, and how a score's test against the votes is put into words."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from hlu_utils.data.dataset import Dataset
from hlu_utils.errors import first_few
from hlu_utils.evaluation.claims import USEFUL_AUROC
from hlu_utils.report.markup import plain, term
from hlu_utils.report.prose.disagreement import annotators, class_name, selection
from hlu_utils.report.tables import selector_title
from hlu_utils.report.wording import count, listing, percent
from hlu_utils.study import selector_scores

TARGETS = {"annotator_errors": "disputed images", "test_votes": "test images with divided votes"}
AXIS_LABELS = {"annotator_errors": "Disputed images (%)", "test_votes": "Divided votes (%)"}


def finds(row: Mapping[str, float], target: str = TARGETS["annotator_errors"]) -> str:
    """What a score's AUROC and its interval allow one to say, after the score's name."""
    if row["high"] < 0.5:
        return f"does worse than chance at finding the {target}"
    if row["low"] > USEFUL_AUROC:
        return f"finds the {target} better than chance"
    if row["low"] > 0.5:
        return f"finds the {target} better than chance, but not by a clear margin"
    if row["high"] < USEFUL_AUROC:
        return f"finds the {target} no better than chance"
    return f"may or may not find the {target}: there are too few images to tell"


def panel_titles(dataset: Dataset) -> dict[str, str]:
    sources = (f" ({title})" if title else "" for title in dataset.source.vote_titles)
    pairs = zip(TARGETS.items(), sources, strict=True)
    return {name: target.capitalize() + source for (name, target), source in pairs}


def audit_table(rows: pd.DataFrame) -> pd.DataFrame:
    """From one `premise.audit` per row."""
    columns = {
        "AUROC": rows.auroc.map("{:.3f}".format),
        "95% interval": [f"{row.low:.3f} to {row.high:.3f}" for row in rows.itertuples()],
        "Disputed, of its pool": rows.pool_precision.map(percent),
    }
    return pd.DataFrame(columns)


def one_image(dataset: Dataset, score: float, stored: float, n_values: int) -> list[str]:
    at_full_size = f", and {stored:.1f} at its original size" if dataset.root else ""
    small = (
        ", whereas the model was fitted to photographs with hundreds of thousands of pixels"
        if n_values < 100_000
        else ""
    )
    return [
        dataset.source.why_no_pictures
        or "The coefficients keep the image's edges and texture, and lose its colour and light. "
        "Red ones are positive, which means brighter than their surroundings.",
        "The left histogram is that of the coefficients. A shape below 2 means a sharper peak than "
        "a bell curve's, and one above 2 a flatter top. The right one shows whether neighbours "
        f"tend to have the same sign. This image scores **{score:.1f}** at the size used for "
        f"training{at_full_size}. The curves rest on {n_values:,} values, and those at half the "
        f"size on {n_values // 4:,}{small}.",
    ]


def all_scores(dataset: Dataset, scores: np.ndarray, channel_order: str) -> list[str]:
    spread = (
        "The blue images are those that the paper's remedy would treat as hard to label. The "
        f"median score is {np.nanmedian(scores):.1f}. Cutting scores off would tie "
        f"{count((scores <= 0).sum(), 'image')} at 0 and {(scores >= 100).sum():,} at 100."
    )
    if dataset.root:
        spread += " The files were scored at their original size, before any resizing for training."
    paragraphs = [spread]
    if channel_order == "bgr":
        paragraphs.append(
            "These scores swap the red and blue channels, as the paper's code does: it hands "
            "red-green-blue (RGB) images to OpenCV, which expects blue-green-red (BGR). That "
            "reproduces the authors' scores, and the test below covers both orders."
        )
    if (is_flat := np.isnan(scores)).any():
        paragraphs.append(
            "An image that is flat, or too smooth for the curves to be fitted, has no score and "
            f"ranks last for the pool. That concerns {count(is_flat.sum(), 'image')}: "
            f"{plain(first_few(dataset.annotated.names[is_flat]))}."
        )
    return paragraphs


def _rises(damaged: Mapping[str, Sequence[np.ndarray]]) -> dict[str, float]:
    return {
        name.replace("_", " "): float((by_level[-1] > by_level[0]).mean())
        for name, by_level in damaged.items()
    }


def _response(damaged: Mapping[str, Sequence[np.ndarray]]) -> str:
    shares = (f"{share:.0%} of the images under {name}" for name, share in _rises(damaged).items())
    return f"At the highest severity, the score rises for {listing(shares)}."


def damage(damaged: Mapping[str, Sequence[np.ndarray]]) -> str:
    n_images = len(next(iter(damaged.values()))[0])
    return (
        f"A line that climbs is a kind of damage that BRISQUE notices. {_response(damaged)} "
        f"That is on {n_images:,} images, at the size used for training."
    )


def the_premise(name: str, found: Mapping[str, float]) -> str:
    return (
        "If the premise holds, the line climbs to the right; a score that knows nothing follows "
        f"the dotted line. Here {plain(name)} {finds(found)}. They make up "
        f"{percent(found['pool_precision'])} of its pool, and {found['base_rate']:.1%} of all "
        "images."
    )


def forms(audit: pd.DataFrame) -> list[str]:
    paragraphs = [
        "A form helps only if its whole line lies to the right of the dotted one, and we call the "
        f"margin clear if it all lies above {USEFUL_AUROC}."
    ]
    for reference, rows in audit.groupby("reference"):
        rows = rows.set_index("selector")
        usable, fitted = rows.auroc[~rows.diagnostic], rows.auroc[rows.diagnostic]
        text = (
            f"For the {TARGETS[reference]}, the forms range from {usable.min():.3f} to "
            f"{usable.max():.3f}."
        )
        if len(fitted):
            text += f" The diagnostic, which has seen the answers, reaches {fitted.iloc[0]:.3f}."
        if reference == "test_votes":
            text += (
                f" Such images make up {percent(rows.pool_precision['nss'])} of BRISQUE's pool, "
                f"and {rows.base_rate['nss']:.1%} of all test images."
            )
        paragraphs.append(text)
    return paragraphs


def classes(dataset: Dataset, by_class: pd.DataFrame, shown: np.ndarray, name: str) -> str:
    hardest, worst = by_class.disputed.idxmax(), by_class.score.idxmax()
    above = (by_class > by_class.loc[hardest]).score.sum()
    more = (by_class > by_class.loc[worst]).disputed.sum()
    found = "and that class also has the worst mean score."
    if hardest != worst:
        found = (
            f"yet the mean score is worse for {count(above, 'other class', 'other classes')}. The "
            f"worst belongs to {class_name(dataset, worst)}, which is less often disputed than "
            f"{count(more, 'other class', 'other classes')}."
        )
    return (
        f"If {plain(name)} explained the errors, its dots would move left as the bars shorten. "
        f"{annotators(dataset).capitalize()} err most on {class_name(dataset, hardest)}, {found}"
        + selection(dataset, shown, "most often disputed")
    )


def _in_every_form(audit: pd.DataFrame, reference: str) -> str:
    rows = audit[(audit.reference == reference) & ~audit.diagnostic].set_index("selector")
    within = f"Ranked within each class, BRISQUE has {rows.auroc['nss_within_class']:.3f}."
    if (best := rows.auroc.idxmax()) == "nss":
        return f"{within} No other form of it does better than the plain one."
    tried = f"{within} The best of the forms that we tried, *{selector_title(best)}*, reaches"
    reading = finds(rows.loc[best], TARGETS[reference])
    if reading == finds(rows.loc["nss"], TARGETS[reference]):
        return f"{tried} {rows.auroc[best]:.3f}, and gets the same verdict."
    return f"{tried} {rows.auroc[best]:.3f}: it {reading}."


def caveats_of(dataset: Dataset) -> str:
    caveats = {
        "The annotators are simulated, so this says nothing about people.": (
            dataset.source.is_simulated
        ),
        "With no true labels, an image counts as disputed whenever its votes are split.": (
            dataset.clean_is_majority
        ),
        "The images have unequal numbers of votes, and more votes make a wrong one likelier.": (
            np.ptp(dataset.annotated.votes.sum(axis=1)) > 0
        ),
    }
    return " ".join(caveat for caveat, applies in caveats.items() if applies)


def answer(
    dataset: Dataset,
    damaged: Mapping[str, Sequence[np.ndarray]],
    name: str,
    found: Mapping[str, float],
    audit: pd.DataFrame,
) -> list[str]:
    if np.isnan(found["auroc"]):
        paragraphs = [
            "**This data cannot say whether BRISQUE finds disputed images.** The test needs some "
            "training or validation images with a wrong vote, and some without."
        ]
    else:
        side = dataset.annotated.images.shape[1]
        size = "at their original size" if dataset.root else f"of {side} by {side} pixels"
        paragraphs = [
            f"**On these {len(dataset.annotated):,} images {size}, {plain(name)} {finds(found)}.** "
            f"Its {term('AUROC')} is {found['auroc']:.3f}, where guessing gives 0.5. "
            f"{_in_every_form(audit, 'annotator_errors')} Knowing nothing of an image but its "
            f"class's error rate, another diagnostic, gives "
            f"{selector_scores.class_alone(dataset).effect:.3f}. {caveats_of(dataset)}"
        ]
    paragraphs += [
        f"BRISQUE {finds(row, TARGETS['test_votes'])} (AUROC {row.auroc:.3f}). "
        + _in_every_form(audit, "test_votes")
        for _, row in audit.query("selector == 'nss' and reference == 'test_votes'").iterrows()
    ]
    noticed = "mostly notices" if min(_rises(damaged).values()) > 0.75 else "often misses"
    response = f"At the size used for training, BRISQUE {noticed} damage that we do on purpose."
    if dataset.root:
        response += " It may do otherwise on the original files, whose scores choose the pool."
    return [*paragraphs, f"{response} {_response(damaged)}"]
