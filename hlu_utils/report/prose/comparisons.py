"""A table from `Results.against` as a figure and as sentences. Its intervals stay in the figure."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from hlu_utils.evaluation.claims import MARGINS
from hlu_utils.evaluation.metrics import METRICS
from hlu_utils.labels.labelling import why_impossible
from hlu_utils.labels.schemes import title_of
from hlu_utils.models.settings import METHODS
from hlu_utils.report import page
from hlu_utils.report.figures.results import differences
from hlu_utils.report.wording import (
    TEST_SETS,
    as_reason,
    change,
    listing,
    number,
    scheme,
    sentence,
    size,
    training_scale,
)
from hlu_utils.study.plan import labelling_of
from hlu_utils.study.study import Study

_PAIR = ["scheme", "method", "baseline", "baseline_method"]


def clear_sign(rows: pd.DataFrame) -> pd.Series:
    """1 or -1 where the interval lies wholly on that side of zero, and otherwise 0."""
    return (rows.low > 0).astype(int) - (rows.high < 0).astype(int)


def is_negligible(rows: pd.DataFrame) -> pd.Series:
    """Whether the whole interval lies within the margin of zero."""
    return rows[["low", "high"]].abs().max(axis=1) < rows.metric.map(MARGINS)


def _in_one_metric(rows: pd.DataFrame, name: str) -> str:
    """'lowers accuracy by 3.4 points on rotations and by 7.8 on corruptions'."""
    metric, places = METRICS[name], rows.test_set.map(TEST_SETS)
    if reasons_for_no_verdict(rows):
        seen = (f"{change(rows.effect[places == at], name)} on {at}" for at in places)
        return f"leaves {metric.noun} {listing(seen)}"
    signs, clauses = clear_sign(rows), list[str]()
    units = [metric.unit] + [""] * len(rows)
    if not signs.any():
        found = zip(rows.effect, units, places, strict=False)
        seen = (f"{number(effect, name, '+z')}{unit} on {at}" for effect, unit, at in found)
        return f"makes no clear difference to {metric.noun} (we measure {listing(seen)})"
    for sign in dict.fromkeys(signs[signs != 0]):
        found = zip(rows.effect[signs == sign], units, places[signs == sign], strict=False)
        sizes = listing(f"by {size(effect, name)}{unit} on {at}" for effect, unit, at in found)
        verb = "raises" if sign > 0 else "lowers"
        clauses.append(f"{verb} {'it' if clauses else metric.noun} {sizes}")
    text = ", but ".join(clauses)
    unclear = " or ".join(places[signs == 0])
    return f"{text}, with no clear difference on {unclear}" if unclear else text


def reasons_for_no_verdict(rows: pd.DataFrame) -> list[str]:
    return list(filter(None, rows.why_no_verdict.fillna("").unique()))


def _reading(rows: pd.DataFrame) -> tuple[str, str]:
    """For one scheme against one baseline: the baseline, and a sentence for each metric."""
    pair = rows.iloc[0]
    first, second = scheme(pair.scheme), scheme(pair.baseline)
    if pair.method != pair.baseline_method:
        method, other = (METHODS[name].title for name in (pair.method, pair.baseline_method))
        first = method if pair.scheme == pair.baseline else f"{method} on {first}"
        second = f"{other} on {second}"
    clauses = [_in_one_metric(each, str(name)) for name, each in rows.groupby("metric", sort=False)]
    return f"Compared with {second}", f"{first} {'. It '.join(clauses)}."


def _readings(compared: pd.DataFrame) -> list[tuple[str, str]]:
    return [_reading(rows) for _, rows in compared.groupby(_PAIR, sort=False)]


def _caveat(rows: pd.DataFrame) -> str:
    reasons = reasons_for_no_verdict(rows)
    return f"These figures only describe the runs, because {listing(reasons)}." if reasons else ""


def read(compared: pd.DataFrame) -> None:
    readings = _readings(compared)
    if len(readings) == 1:
        page.say(", ".join(readings[0]))
    elif len({opening for opening, _ in readings}) == 1:
        page.say(f"{readings[0][0]}:")
        page.bullets(*(text for _, text in readings))
    else:
        page.bullets(*map(", ".join, readings))
    page.say(_caveat(compared))


def lacking(study: Study, *names: str) -> str:
    """Which of these built-in schemes the study lacks, and whether it could have them."""
    params, dataset = study.params, study.dataset
    reasons = {n: why_impossible(labelling_of(n, params, dataset), dataset) for n in names}
    reasons |= {n: why for n, why in study.grid.left_out().items() if n in names}
    sentences = [
        f"This study cannot have {' or '.join(scheme(n) for n in names if reasons[n] == why)}, "
        f"because {as_reason(why)}."
        for why in filter(None, dict.fromkeys(reasons.values()))
    ]
    if absent := [name for name in names if not reasons[name] and name not in params.schemes]:
        sentences.append(
            f"This study has not trained {' or '.join(map(scheme, absent))}. "
            f"For that, add {listing(f'`{name}`' for name in absent)} to `schemes`."
        )
    return " ".join(sentences)


def draw(compared: pd.DataFrame, where: str = "") -> None:
    nouns = listing(METRICS[name].noun for name in compared.metric.unique())
    first, second = (
        f"'{title_of(names.iloc[0])}'" if names.nunique() == 1 else ""
        for names in (compared.scheme, compared.baseline)
    )
    pair = f"{first or 'each scheme'} against {second or 'the baseline of its row'}"
    method = METHODS[compared.baseline_method.iloc[0]].title
    if (compared.method != compared.baseline_method).any():
        pair = f"each row against {second or 'its baseline'} with the {method} method"
    else:
        pair += f", with the {method} method"
    caption = f"The change in {nouns} for {pair}{where}."
    if compared.low.notna().any():
        caption += " Lines are 95% intervals, and one that crosses zero means no clear difference."
    if (compared.interval_over[compared.low.notna()] == "seeds").any():
        caption += (
            " A dashed interval allows for the seeds alone, and not for the choice of test images."
        )
    page.figure(differences(compared), caption)


def show(compared: pd.DataFrame, lacks: str = "") -> None:
    """The figure and what to see in it, then what the study lacks for the rest."""
    if len(compared):
        draw(compared)
        read(compared)
    page.say(lacks or ("" if len(compared) else "This study lacks the runs for this comparison."))


def pick(compared: pd.DataFrame, name: str, baseline: str = "", metric: str = "") -> pd.DataFrame:
    rows = compared[compared.scheme == name]
    rows = rows[rows.baseline == baseline] if baseline else rows
    return rows[rows.metric == metric] if metric else rows


def answer(question: str, rows: pd.DataFrame, yes_if: Mapping[str, int]) -> str:
    """`yes_if` has each metric to read, with the sign that means yes, or 0 if it has no say."""
    shown = rows[rows.metric.isin(yes_if)]
    if (rows := shown[shown.metric.map(yes_if) != 0]).empty:
        return ""
    if reasons := reasons_for_no_verdict(rows):
        return f"**{question}** This study cannot tell, because {listing(reasons)}."
    agreement = np.array(clear_sign(rows) * rows.metric.map(yes_if))
    if (agreement > 0).any():
        word = "Yes." if (agreement > 0).all() else "In part."
        if is_negligible(rows).all():
            word = word.removesuffix(".") + ", but by too little to matter."
        elif (rows.effect.abs() < rows.metric.map(MARGINS)).all():
            word = word.removesuffix(".") + ", though only slightly."
    else:
        word = "No." if agreement.any() else "Not clearly."
    return f"**{question}** {word} {' '.join(map(', '.join, _readings(shown)))}"


def conclude(study: Study, answers: Iterable[str], method: str) -> None:
    """A chapter's answers, under the scale at which they hold."""
    if not (answers := list(filter(None, answers))):
        page.say("This study has none of the pairs of schemes that would answer the question.")
        return
    scale = training_scale(study.params, len(study.data))
    page.say(
        sentence(f"these answers are for the {METHODS[method].title} method, {scale}")
        + " They need not hold at another scale."
    )
    page.bullets(*answers)
    page.say(study.dataset.source.caveat)
