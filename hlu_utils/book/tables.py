"""What the book calls things, and a study's tables as CSV and LaTeX files."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from hlu_utils.evaluation.claims import SHIFTS
from hlu_utils.evaluation.metrics import METRICS, PAPER_METRICS
from hlu_utils.files import write_keeping
from hlu_utils.labels.schemes import AUTHORS_SCHEMES, PAPER_SCHEMES, is_built_in, title_of
from hlu_utils.models.settings import method_title
from hlu_utils.spreadsheets import csv_bytes
from hlu_utils.study.premise import COLUMNS, premise_table
from hlu_utils.study.profiles import changes_from_profile, matching_profile
from hlu_utils.study.results import Results, per_seed
from hlu_utils.study.study import Study

NAMES = ("metrics.csv", "table1.csv", "table1.tex", "selectors.csv", "verdicts.csv")
PLUS_MINUS = " ±\N{NO-BREAK SPACE}"  # a phone may break the line before the sign
TEST_SETS = {
    "rotation": "Rotations",
    "corruption": "Corruptions",
    "clean": "Unshifted",
    "both": "Where noise does best",
}
STUDIES = {
    "cpu": "Short",
    "pretrained": "Pretrained",
    "memorise": "Memorising",
    "long": "Long",
    "cifar100": "CIFAR-100",
    "narrow": "Narrow",
    "wide": "Wide",
    "paper_scale": "Paper's scale",
}
_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
}


def title(name: str) -> str:
    """What the book calls a scheme, a method or a metric. Any other name stays as it is."""
    if name in METRICS:
        return METRICS[name].title
    return title_of(name) if is_built_in(str(name)) else method_title(name)


def of_the_paper(table: pd.DataFrame, schemes: Sequence[str]) -> pd.DataFrame:
    """The rows of the paper's schemes and the reader's own; all, if the study has neither."""
    is_kept = ~table.scheme.isin(set(schemes) - {*PAPER_SCHEMES, *AUTHORS_SCHEMES})
    is_kept |= table.method.map(method_title) == table.method  # a reader's method
    return table[is_kept] if is_kept.any() else table


def titled(table: pd.DataFrame) -> pd.DataFrame:
    """Grouped by method, under the book's names. A scheme says how its settings differ."""
    table = table.sort_values(
        "method", key=lambda names: pd.Series(names.factorize()[0]), kind="stable"
    )
    names = {name: title(name) for name in {*table.scheme, *table.method}}
    notes = table.differs.map(lambda text: text and f" ({text})") if "differs" in table else ""
    return table.assign(scheme=table.scheme.map(names) + notes, method=table.method.map(names))


def number(value: float, metric: str, sign: str = "") -> str:
    """With a sign, it has as many digits as it takes to show the side of zero."""
    scale, sign = (1, "") if metric == "auroc" else (METRICS[metric].scale, sign)
    digits = 1 if scale == 100 else 3
    while sign and 0 < abs(scale * value) < 0.5 / 10**digits and digits < 6:
        digits += 1
    return "" if np.isnan(value) else f"{scale * value:{sign}z.{digits}f}"


def effect(mean: float, low: float, high: float, metric: str) -> str:
    """'+1.2 (-0.03 to +2.4)'."""
    shown, start, end = (number(value, metric, "+") for value in (mean, low, high))
    return f"{shown} ({start} to\N{NO-BREAK SPACE}{end})" if start else shown


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    """From the columns `(metric, "mean")` and `(metric, "std")`, one of 'mean ± deviation'."""
    columns = {
        title(metric): [
            PLUS_MINUS.join(filter(None, (number(value, metric) for value in pair)))
            for pair in table[metric].to_numpy()
        ]
        for metric in table.dropna(axis=1, how="all").columns.unique(0)
    }
    return pd.DataFrame(columns, table.index.set_names([None] * table.index.nlevels))


def means(metrics: pd.DataFrame) -> pd.DataFrame:
    """Rows of `Study.metrics` in brief: the paper's four metrics on each kind of test."""
    return pd.concat(
        table_one_parts(per_seed(metrics[metrics.checkpoint == metrics.checkpoint.iloc[-1]]))
    )


def save_table_one(study: Study, results: Results) -> None:
    """Write metrics.csv, table1.csv and table1.tex into the folder of the study's parameters."""
    files = {f"table1.{kind}": content for kind, content in table_one(study, results).items()}
    study.save(files | {"metrics.csv": csv_bytes(results.metrics)})


def write_tables(study: Study) -> Path:
    """For a command: every table, and a copy of each in results/, which it returns."""
    store, sets = study.inputs.store, study.folder.parent
    earlier = {name: [path.read_bytes() for path in sets.glob(f"*/{name}")] for name in NAMES}
    save_table_one(study, study.results())
    selectors = premise_table(study.inputs).query("selector != 'class_alone'")[COLUMNS]
    study.save({"selectors.csv": csv_bytes(selectors), "verdicts.csv": csv_bytes(study.verdicts())})
    with store.lock("tables"):
        for name in NAMES:
            write_keeping(store.results / name, (study.folder / name).read_bytes(), earlier[name])
    return store.results


def table_one(study: Study, results: Results, name: str = "") -> dict[str, bytes]:
    """At the checkpoint of `results`, by the file's ending."""
    name, source = name or matching_profile(study.params) or "own", study.inputs.source
    changes = changes_from_profile(study.params)[1]
    settings = ", ".join(f"{k} = {v}" for k, v in changes.items() if isinstance(v, int | float))
    rows = of_the_paper(results.per_seed, study.params.schemes)
    groups = rows.groupby(["test_set", "method", "scheme", "checkpoint"], sort=False)
    numbers = groups[list(PAPER_METRICS)].agg(["mean", "std"])
    numbers.columns = [f"{metric}_{statistic}" for metric, statistic in numbers.columns]
    numbers = numbers.assign(seeds=groups.size(), study=name, scale=study.scale, settings=settings)
    numbers["differs"] = [results.differs.get((row[2], row[1]), "") for row in numbers.index]
    heading = [f"Study {name}: {source.title}, {results.checkpoint} epoch", f"Tested {study.scale}"]
    parts = table_one_parts(rows)
    return {
        "csv": csv_bytes(numbers.reset_index()),
        "tex": _latex_table([*heading, *filter(None, [settings])], parts).encode(),
    }


def table_one_parts(runs: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For each test set, the mean and the standard deviation over the seeds, as text."""
    groups = titled(runs).groupby(["test_set", "method", "scheme"], sort=False)
    table = groups[list(PAPER_METRICS)].agg(["mean", "std"])
    return {TEST_SETS[name]: as_text(table.loc[name]) for name in (*SHIFTS, "clean")}


def _latex_table(heading: Sequence[str], parts: Mapping[str, pd.DataFrame]) -> str:
    columns = next(iter(parts.values())).columns

    def line(cells: Sequence[str]) -> str:
        return " & ".join(latex(cell).replace(PLUS_MINUS, r"$\pm$") for cell in cells) + r" \\"

    def spanning(text: str) -> str:
        return rf"\multicolumn{{{2 + len(columns)}}}{{@{{}}l}}{{{text}}} \\"

    lines = [
        r"% Mean and standard deviation over seeds. Needs \usepackage{booktabs}.",
        # Tight enough for the paper's 63 rows to fit a page of the class article.
        r"{\scriptsize\setlength{\tabcolsep}{2.5pt}\renewcommand{\arraystretch}{0.9}",
        rf"\begin{{tabular}}{{@{{}}ll{'r' * len(columns)}@{{}}}}",
        *map(spanning, map(latex, heading)),
    ]
    lines += [r"\toprule", line(["Method", "Scheme", *columns])]
    for name, part in parts.items():
        lines += [r"\midrule", spanning(rf"\textbf{{{name}}}")]
        lines += [line(row) for row in part.reset_index().to_numpy().tolist()]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}}", ""])


def html_table(frame: pd.DataFrame) -> str:
    """On one line, so that it is one HTML block inside Markdown too."""
    with pd.option_context("display.max_colwidth", None, "display.html.use_mathjax", True):
        table = frame.to_html(border=0, na_rep="", index_names=False)
    texts = (*frame.index.to_frame().to_numpy().flat, *frame.to_numpy().flat)
    is_terse = all(len(str(text)) < 24 for text in texts)
    one_line = re.sub(r">\s+<", "><", table).replace("\n", " ")
    return f'<div class="hlu-table{" terse" * is_terse} mathjax_ignore">{one_line}</div>'


def latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in text)
