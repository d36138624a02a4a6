"""Results as tables for the page, for spreadsheets and for LaTeX."""

from collections.abc import Sequence

import pandas as pd

from hlu_utils.evaluation.claims import SHIFTS
from hlu_utils.report.markup import latex
from hlu_utils.report.wording import AMOUNTS, METRIC_TITLES, TEST_SETS, number
from hlu_utils.spreadsheets import csv_bytes
from hlu_utils.study.parameters import METHODS
from hlu_utils.study.schemes import PAPER_SCHEMES, is_built_in, title_of
from hlu_utils.study.study import Study

PAPER_METRICS = ("accuracy", "log_likelihood", "brier", "entropy")
PLUS_MINUS = " ±\N{NO-BREAK SPACE}"  # a phone may break the line before the sign


def table_one_rows(results: pd.DataFrame) -> pd.DataFrame:
    """The paper's schemes and the reader's own; everything, if the study has neither."""
    kept = [
        name for name in results.scheme.unique() if name in PAPER_SCHEMES or not is_built_in(name)
    ]
    return results[results.scheme.isin(kept)] if kept else results


def mean_and_spread(values: pd.Series, metric: str) -> str:
    mean, spread = number(values.mean(), metric), number(values.std(), metric)
    return f"{mean}{PLUS_MINUS}{spread}" if spread else mean


def summary(per_seed: pd.DataFrame, columns: Sequence[tuple[str, str]]) -> pd.DataFrame:
    """A row per scheme (and method, if several) and a column per (test set, metric)."""
    several_sets = len({test_set for test_set, _ in columns}) > 1
    rows = {}
    for method in per_seed.method.unique():
        for scheme, runs in per_seed[per_seed.method == method].groupby("scheme", sort=False):
            rows[METHODS[method], title_of(str(scheme))] = {
                METRIC_TITLES[metric] + (f", {TEST_SETS[test_set]}" * several_sets): (
                    mean_and_spread(runs[metric][runs.test_set == test_set], metric)
                )
                for test_set, metric in columns
            }
    table = pd.DataFrame(list(rows.values()), index=pd.MultiIndex.from_tuples(rows))
    return table if per_seed.method.nunique() > 1 else table.droplevel(0)


def table_one(per_seed: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {
        TEST_SETS[test_set].capitalize(): summary(
            table_one_rows(per_seed), [(test_set, metric) for metric in PAPER_METRICS]
        )
        for test_set in ("rotation", "corruption", "clean")
    }


def export_table_one(study: Study, per_seed: pd.DataFrame) -> None:
    keys = ["test_set", "method", "scheme", "checkpoint"]
    groups = table_one_rows(per_seed).groupby(keys, sort=False)
    numbers = groups[list(PAPER_METRICS)].agg(["mean", "std"])
    numbers.columns = [f"{metric}_{statistic}" for metric, statistic in numbers.columns]
    study.export("table1.csv", csv_bytes(numbers.assign(seeds=groups.size()).reset_index()))
    study.export("table1.tex", latex_table(table_one(per_seed)).encode())


def latex_table(parts: dict[str, pd.DataFrame]) -> str:
    first = next(iter(parts.values()))
    names, width = first.index.nlevels, first.index.nlevels + len(first.columns)

    def line(cells: Sequence[str]) -> str:
        return " & ".join(latex(cell).replace(PLUS_MINUS, r" $\pm$ ") for cell in cells) + r" \\"

    lines = [r"% Mean and standard deviation over seeds. Needs \usepackage{booktabs}."]
    lines += [rf"\begin{{tabular}}{{{'l' * names}{'r' * len(first.columns)}}}", r"\toprule"]
    lines.append(line([*["Method", "Scheme"][-names:], *first.columns]))
    for title, part in parts.items():
        lines += [r"\midrule", rf"\multicolumn{{{width}}}{{l}}{{\textbf{{{latex(title)}}}}} \\"]
        lines += [line(row) for row in part.reset_index().to_numpy().tolist()]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def selector_title(selector: str) -> str:
    kind, _, source = selector.partition("_")
    if kind in ("semantic", "hybrid"):
        return f"{kind.capitalize()}, {'own network' if source == 'network' else source}"
    return {
        "kmeans": "k-means",
        "nss": "BRISQUE",
        "nss_rgb": "BRISQUE, true channel order",
        "nss_bgr": "BRISQUE, red and blue swapped",
        "nss_within_class": "BRISQUE, within each class",
        "nss_upscaled": "BRISQUE, image enlarged",
        "nss_features_fitted": "36 features, fitted (diagnostic)",
    }.get(selector, selector.capitalize())


def verdict_summary(claims: pd.DataFrame) -> pd.DataFrame:
    def tally(rows: pd.DataFrame, shift: str) -> str:
        rows = rows[(rows.test_set == shift) | ~rows.test_set.isin(SHIFTS)]
        counts = rows.verdict.where(rows.effect.notna(), "not run").value_counts()
        return ", ".join(f"{n} {word}" if len(counts) > 1 else word for word, n in counts.items())

    return pd.DataFrame(
        {
            claim: {TEST_SETS[shift].capitalize(): tally(rows, shift) for shift in SHIFTS}
            for claim, rows in claims.groupby("claim", sort=False)
        }
    ).T


def comparison_title(comparison: str, metric: str) -> str:
    """'human_noise/duq - human_noise' in 'brier' is 'DUQ - Vanilla: Brier score'."""
    first, _, second = comparison.partition(" - ")
    if not second:
        return "BRISQUE: AUROC"
    method = first.partition("/")[2]
    names = (METHODS[method], "Vanilla") if method else (title_of(first), title_of(second))
    return " \N{MINUS SIGN} ".join(names) + f": {AMOUNTS[metric][0]}"


def claim_details(claims: pd.DataFrame) -> pd.DataFrame:
    rows = {}
    for row in claims.itertuples():
        sign = "" if row.metric == "auroc" else "+"
        effect, low, high = (number(v, row.metric, sign) for v in (row.effect, row.low, row.high))
        interval = f"{low} to {high}".replace(" ", "\N{NO-BREAK SPACE}") if low else ""
        name = comparison_title(row.comparison, row.metric)
        rows[row.claim, name] = [effect or "not run", interval, row.verdict]
    columns = ["Effect", "95% interval", "Verdict"]
    return pd.DataFrame(list(rows.values()), pd.MultiIndex.from_tuples(rows), columns)
