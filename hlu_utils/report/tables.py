"""Results as tables for the page, for spreadsheets and for LaTeX."""

from collections.abc import Sequence

import pandas as pd

from hlu_utils.evaluation.metrics import METRICS, PAPER_METRICS
from hlu_utils.labels.assigners import ASSIGNERS
from hlu_utils.labels.schemes import PAPER_SCHEMES, title_of
from hlu_utils.labels.selectors import SELECTORS
from hlu_utils.labels.semantic import TEACHERS
from hlu_utils.models.settings import METHODS
from hlu_utils.report.markup import latex
from hlu_utils.report.wording import TEST_SETS, number
from hlu_utils.study.results import Results

PLUS_MINUS = " ±\N{NO-BREAK SPACE}"  # a phone may break the line before the sign
_AUDIT_ROWS = {
    "nss_rgb": "BRISQUE, true channel order",
    "nss_bgr": "BRISQUE, red and blue swapped",
    "nss_within_class": "BRISQUE, within each class",
    "nss_upscaled": "BRISQUE, image enlarged",
    "nss_features_fitted": "36 features, fitted (diagnostic)",
    "class_alone": "The class alone (diagnostic)",
    "jpeg_compression": "Heavy JPEG compression (diagnostic)",
    "chance": "Chance",
    "commonest_confusion": "The class's commonest confusion (diagnostic)",
}


def table_one_rows(table: pd.DataFrame, results: Results) -> pd.DataFrame:
    """The paper's schemes and the reader's own; everything, if the study has neither."""
    is_kept = ~table.scheme.isin(set(results.inputs.params.schemes) - set(PAPER_SCHEMES))
    return table[is_kept] if is_kept.any() else table


def mean_and_spread(values: pd.Series, metric: str) -> str:
    mean, spread = number(values.mean(), metric), number(values.std(), metric)
    return f"{mean}{PLUS_MINUS}{spread}" if spread else mean


def summary(per_seed: pd.DataFrame, columns: Sequence[tuple[str, str]]) -> pd.DataFrame:
    """A row per scheme (and method, if several) and a column per (test set, metric)."""
    several_sets = len({test_set for test_set, _ in columns}) > 1
    rows = {}
    for method in per_seed.method.unique():
        for scheme, runs in per_seed[per_seed.method == method].groupby("scheme", sort=False):
            rows[METHODS[method].title, title_of(str(scheme))] = {
                METRICS[metric].title + (f", {TEST_SETS[test_set]}" * several_sets): (
                    mean_and_spread(runs[metric][runs.test_set == test_set], metric)
                )
                for test_set, metric in columns
            }
    table = pd.DataFrame(list(rows.values()), index=pd.MultiIndex.from_tuples(rows))
    return table if per_seed.method.nunique() > 1 else table.droplevel(0)


def table_one(results: Results) -> dict[str, pd.DataFrame]:
    return {
        TEST_SETS[test_set].capitalize(): summary(
            table_one_rows(results.per_seed, results),
            [(test_set, metric) for metric in PAPER_METRICS],
        )
        for test_set in ("rotation", "corruption", "clean")
    }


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


def selector_title(row: str) -> str:
    """Of a row of an audit: a selector or assigner, perhaps with its source, or a diagnostic."""
    titles = {
        name: piece.title for table in (ASSIGNERS, SELECTORS) for name, piece in table.items()
    }
    titles |= {
        f"{name}_{source}": f"{title} ({teacher.title})"
        for name, title in titles.items()
        for source, teacher in TEACHERS.items()
    }
    return (titles | _AUDIT_ROWS)[row]


def comparison_title(comparison: str, metric: str, method: str) -> str:
    """'human_noise/duq - human_noise' in 'brier' is 'DUQ against Vanilla: Brier score'."""
    first, _, second = comparison.partition(" - ")
    if not second:
        return "BRISQUE: AUROC"
    title = METHODS[method].title
    if "/" in first:
        return f"{title} against Vanilla: {METRICS[metric].noun}"
    return f"{title_of(first)} against {title_of(second)}: {METRICS[metric].noun}, {title}"


def claim_details(verdicts: pd.DataFrame) -> pd.DataFrame:
    rows = {}
    for row in verdicts.itertuples():
        sign = "" if row.metric == "auroc" else "+"
        effect, low, high = (number(v, row.metric, sign) for v in (row.effect, row.low, row.high))
        interval = f"{low} to {high}".replace(" ", "\N{NO-BREAK SPACE}") if low else ""
        interval += "*" if row.interval_over == "seeds" else ""
        name = comparison_title(row.comparison, row.metric, row.method)
        rows[row.claim, name] = [effect, interval, row.verdict]
    columns = ["Effect", "95% interval", "Verdict"]
    return pd.DataFrame(list(rows.values()), pd.MultiIndex.from_tuples(rows), columns)


def claim_tabs(verdicts: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """A table per shift, one for the verdicts that involve both or none, and so per checkpoint."""
    shift = verdicts.test_set.map(TEST_SETS).fillna("other claims").str.capitalize()
    if verdicts.checkpoint.nunique() > 1:
        shift += ", " + verdicts.checkpoint + " epoch"
    return {str(title): claim_details(rows) for title, rows in verdicts.groupby(shift, sort=False)}


def headline_tests(rows: pd.DataFrame) -> pd.DataFrame:
    adjusted = ["under 0.001" if p < 0.001 else f"{p:.3f}" for p in rows.p_holm]
    return claim_details(rows).droplevel(0).iloc[:, :2].assign(**{"Adjusted p": adjusted})
