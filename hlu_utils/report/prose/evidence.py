"""Where each claim stands over all the studies, and the comparisons that put it there."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from hlu_utils.evaluation.claims import PREMISE
from hlu_utils.report import across
from hlu_utils.report.across import Tables
from hlu_utils.report.prose import claims
from hlu_utils.report.prose.claims import JUDGED, STATEMENTS, in_studies, tally
from hlu_utils.report.prose.variants import also_tried
from hlu_utils.report.wording import sentence

HOLDS, PARTLY, FAILS, DOUBTFUL, OPEN = range(5)


class Evidence(NamedTuple):
    standing: int
    bullet: str  # Markdown
    is_usual: bool = False  # it holds within most of the studies that test it
    against: tuple[str, ...] = ()  # the studies that contradict it
    only_late: tuple[tuple[str, str], ...] = ()  # (study, verdict) that only a last epoch gives


def standing(rows: pd.DataFrame, by: str = "study") -> int:
    """A claim holds if nothing contradicts it and each study, or each data set, supports it."""
    supports, contradicts = (
        (rows.verdict == word).groupby(rows[by]).any() for word in ("supported", "contradicted")
    )
    if supports.any():
        return HOLDS if supports.all() and not contradicts.any() else PARTLY
    return FAILS if contradicts.all() else DOUBTFUL if contradicts.any() else OPEN


def _per_study(rows: pd.DataFrame) -> pd.Series:
    return pd.Series({name: standing(some) for name, some in rows.groupby("study")})


def _outcome(rows: pd.DataFrame, where: str = "") -> str:
    size = f": {claims.sizes(rows)}" if rows.metric.nunique() == 1 else ""
    return tally(rows, where) + size


def _worth_telling(last: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """The last epochs that are of accuracy, or change a standing or an effect's sign or size."""

    def is_news(late: pd.DataFrame) -> bool:
        best = rows[rows.study == late.name]
        turns = set(late.effect > 0) != set(best.effect > 0)
        smaller, larger = sorted(some.effect.abs().mean() for some in (late, best))
        differs = turns or larger > 2 * smaller or standing(late) != standing(best)
        return set(late.metric) == {"accuracy"} or differs

    return last.groupby("study", sort=False).filter(is_news)


def _only_late(last: pd.DataFrame, rows: pd.DataFrame) -> tuple[tuple[str, str], ...]:
    known = set(zip(rows.study, rows.verdict, strict=True))
    return tuple(pair for pair in zip(last.study, last.verdict, strict=True) if pair not in known)


def _at_the_last_epoch(last: pd.DataFrame, where: str = "") -> str:
    if last.empty:
        return ""
    return sentence(
        f"if the last epoch is tested instead {where}".strip() + f", then {_outcome(last)}"
    )


def _together(rows: pd.DataFrame, last: pd.DataFrame, n_studies: int) -> Iterator[str]:
    """For a claim that holds, whose studies need not be told apart."""
    if rows.metric.nunique() == 1:
        yield sentence(claims.sizes(rows))
    if rows.verdict.nunique() > 1:
        yield sentence(tally(rows))
    if rows.study.nunique() < n_studies:
        yield f"It is tested only {in_studies(rows.study)}."
    # A study that no longer supports the claim must not hide among those that do.
    for _, alike in last.groupby(last.study.map(_per_study(last)), sort=False):
        yield _at_the_last_epoch(alike, in_studies(alike.study) if n_studies > 1 else "")


def _by_study(rows: pd.DataFrame, last: pd.DataFrame, several: bool) -> Iterator[str]:
    """Studies share a line only if they fare alike, and have no size or last epoch to give."""
    kinds = rows.groupby("study").verdict.transform(lambda found: str(sorted(set(found))))
    is_alone = rows.study.isin(last.study) | (rows.metric.nunique() == 1)
    for _, alike in rows.groupby(kinds.mask(is_alone, rows.study), sort=False):
        outcome = sentence(_outcome(alike, in_studies(alike.study) if several else ""))
        yield f"{outcome} {_at_the_last_epoch(last[last.study.isin(alike.study)])}".strip()


def _bullet(claim: str, key: int, beside: list[str], below: list[str]) -> str:
    """Only a claim that holds is stated as a fact."""
    words = STATEMENTS[claim] if key == HOLDS else f"the paper says that {STATEMENTS[claim]}"
    first = " ".join([f"- **{sentence(words)}**", *beside])
    return "\n  - ".join(filter(None, [first, *below]))


def weigh(tables: Tables, premise: pd.DataFrame) -> dict[str, Evidence]:
    """For each claim that can be judged."""
    found, n_studies = {}, len(tables.studies)
    judged = tables.verdicts[tables.verdicts.verdict.isin(JUDGED)].reset_index(drop=True)
    deciding, varied = across.deciding(judged), across.deciding(tables.variants)
    for claim, rows in deciding[deciding.claim != PREMISE].groupby("claim", sort=False):
        last = _worth_telling(judged[judged.claim == claim].drop(rows.index), rows)
        key, cautions = standing(rows), claims.cautions(rows, tables.studies)
        below: list[str]
        if key == HOLDS:
            beside, below = [*_together(rows, last, n_studies), *cautions], []
        elif n_studies == 1:
            beside, below = [*_by_study(rows, last, several=False), *cautions], []
        else:
            beside, below = [], [*_by_study(rows, last, several=True), " ".join(cautions)]
        tried = also_tried(varied[varied.claim == claim], rows, tables.studies, n_studies > 1)
        bullet = _bullet(str(claim), key, beside, [*below, " ".join(tried)])
        is_usual = (_per_study(rows) == HOLDS).mean() > 0.5
        against = tuple(rows.query("verdict == 'contradicted'").study)
        found[str(claim)] = Evidence(key, bullet, is_usual, against, _only_late(last, rows))
    if len(on_data := claims.premise_verdicts(premise)):
        key = standing(on_data, by="dataset")
        found[PREMISE] = Evidence(key, _bullet(PREMISE, key, [claims.premise_reading(premise)], []))
    return found
