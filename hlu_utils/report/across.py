"""The published studies side by side, from their tables alone: no data and no training."""

from collections.abc import Iterator

import pandas as pd

from hlu_utils import shipped
from hlu_utils.evaluation.claims import BOTH_SHIFTS, NOT_RUN, PREMISE
from hlu_utils.report.headlines import MAIN_CLAIMS, ONE_SHIFT_IS_ENOUGH, claim_reading, deciding
from hlu_utils.report.wording import listing

CHAPTER = "09_do_the_findings_hold"
STUDIES = ("cpu", "pretrained", "memorise", "long", "cifar100")  # of the protocol
# By whether any comparison supports the claim, any contradicts it, and any is inconclusive.
_STANDINGS = {
    (True, False, False): "Supported in every comparison",
    (True, False, True): "Supported in some comparisons, and never contradicted",
    (True, True, False): "Supported in some comparisons, and contradicted in others",
    (True, True, True): "Supported in some comparisons, and contradicted in others",
    (False, True, True): "Contradicted in some comparisons, and never supported",
    (False, True, False): "Contradicted in every comparison",
    (False, False, True): "Inconclusive in every comparison",
}


def published(name: str) -> pd.DataFrame:
    """`verdicts`, `premise` or `studies`."""
    return pd.read_csv(shipped.PUBLISHED / f"{name}.csv")


def decided(verdicts: pd.DataFrame) -> pd.DataFrame:
    """Each study's comparisons that were run, at the checkpoint that gives its verdicts."""
    rows = pd.concat(deciding(each) for _, each in verdicts.groupby("study", sort=False))
    return rows[rows.verdict != NOT_RUN]


def standings(verdicts: pd.DataFrame) -> Iterator[str]:
    """The claims about training, grouped by all their verdicts in all the studies."""
    rows = decided(verdicts[verdicts.claim != PREMISE])
    names = rows.claim.where(rows.test_set != BOTH_SHIFTS, rows.claim + f" ({ONE_SHIFT_IS_ENOUGH})")
    standing = rows.groupby(names, sort=False).verdict.agg(
        lambda found: _STANDINGS[
            "supported" in set(found), "contradicted" in set(found), "inconclusive" in set(found)
        ]
    )
    for title in dict.fromkeys(_STANDINGS.values()):
        if len(claims := standing.index[standing == title]):
            yield f"**{title}:** {'; '.join(claims)}."


def main_claims(verdicts: pd.DataFrame, studies: pd.DataFrame) -> Iterator[str]:
    rows = decided(verdicts)
    for claim, question in MAIN_CLAIMS.items():
        readings = [
            claim_reading(rows[(rows.claim == claim) & (rows.study == study)], scale)
            for study, scale in zip(studies.study, studies.scale, strict=True)
        ]
        if any(readings):
            yield f"**{question}** {' '.join(filter(None, readings))}"


def untested(studies: pd.DataFrame) -> str:
    waiting = [f"`{name}`" for name in STUDIES if name not in set(studies.study)]
    unfinished = (
        f"These studies of the protocol are not finished: {listing(waiting)}. " if waiting else ""
    )
    return (
        f"{unfinished}No study has the paper's own scale: width 64, for 200 epochs on all images."
    )
