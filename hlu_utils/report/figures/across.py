"""Plots of several studies at once."""

import textwrap
from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes

from hlu_utils.evaluation.metrics import METRICS
from hlu_utils.report.figures.colours import NEUTRAL

SIGNS = {"supported": "\N{CHECK MARK}", "contradicted": "\N{BALLOT X}", "inconclusive": "?"}
_SHADES = {"supported": "#CDE8D0", "contradicted": "#F6CFC7", "inconclusive": "#E8E8E8"}


def verdict_map(ax: Axes, verdicts: pd.DataFrame, studies: Sequence[str]) -> Axes:
    """Claims down and studies across. A cell counts the verdicts, and is shaded if they agree."""
    claims = list(verdicts.claim.unique())
    for y, claim in enumerate(claims):
        for x, study in enumerate(studies):
            found = verdicts.verdict[(verdicts.claim == claim) & (verdicts.study == study)]
            counts = [f"{n}{sign}" for word, sign in SIGNS.items() if (n := (found == word).sum())]
            shade = _SHADES[found.iloc[0]] if len(counts) == 1 else "#FFF3C9" if counts else "white"
            ax.fill_between([x - 0.5, x + 0.5], y - 0.5, y + 0.5, color=shade, edgecolor="#BBBBBB")
            colour = "black" if counts else NEUTRAL
            ax.text(x, y, " ".join(counts) or "not run", ha="center", va="center", color=colour)
    ax.set_xticks(range(len(studies)), studies)
    ax.set_yticks(range(len(claims)), [textwrap.fill(claim, 30) for claim in claims])
    ax.set(xlim=(-0.5, len(studies) - 0.5), ylim=(len(claims) - 0.5, -0.5))
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[:].set_visible(False)
    return ax


def effects_by_study(ax: Axes, rows: pd.DataFrame) -> Axes:
    """One comparison in each study and at each of its checkpoints."""
    metric = METRICS[rows.metric.iloc[0]]
    has_both = rows.study.duplicated(keep=False)
    names = rows.study.where(~has_both, rows.study + ", " + rows.checkpoint + " epoch")
    for place, row in enumerate(rows.itertuples()):
        ax.plot([metric.scale * row.low, metric.scale * row.high], [place, place], color="black")
        ax.plot(metric.scale * row.effect, place, "o", color="black")
    ax.locator_params(axis="x", nbins=4)
    ax.axvline(0, color=NEUTRAL, linestyle=":")
    ax.set_yticks(range(len(rows)), names)
    ax.set(xlabel=f"Change in {metric.noun} ({metric.unit.strip()})", ylim=(len(rows) - 0.5, -0.5))
    return ax
