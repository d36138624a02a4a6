"""Chapter 5: what to see in Table 1 and inside its averages."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from hlu_utils.data.dataset import Dataset
from hlu_utils.evaluation.claims import SHIFTS
from hlu_utils.evaluation.metrics import HUMAN_METRICS, METRICS
from hlu_utils.models.settings import METHODS
from hlu_utils.report import page, tables, wording
from hlu_utils.report.prose.comparisons import answer, conclude, lacking, pick
from hlu_utils.report.wording import TEST_SETS, count, listing, number, scheme
from hlu_utils.study.results import Results
from hlu_utils.study.study import Study


def shifts(study: Study) -> None:
    page.say(
        study.dataset.source.why_no_pictures
        or "The class stays the same throughout, but our training shows the network no such turns "
        "or damage.",
        wording.shift_sources(study),
    )


def what_counts_as_right(dataset: Dataset) -> str:
    if dataset.clean_is_majority:
        return (
            "No true labels are known here, so $y$ is the class with the most votes. Accuracy is "
            "then agreement with the majority, which favours the schemes that train on it."
        )
    if not dataset.has_true_labels:
        return "Here $y$ is the one label that each image has. Nothing checks that it is right."
    return "Here $y$ is the true label."


def by_hand(results: Results, run: tuple, scores: Mapping[str, np.ndarray]) -> None:
    if not scores:
        return
    per_seed = results.per_seed.set_index(["scheme", "method", "seed", "test_set"])
    recorded = per_seed.loc[(*run, "clean")]
    columns = {
        "From these lines": [number(np.mean(values), name) for name, values in scores.items()],
        "As recorded": [number(recorded[name], name) for name in scores],
    }
    page.table(
        pd.DataFrame(columns, index=[METRICS[name].title for name in scores]),
        f"One run on {count(len(next(iter(scores.values()))), 'unshifted test image')}. "
        "Published predictions are rounded, so their last digit may differ from the record's.",
    )


def table_one(study: Study, results: Results) -> None:
    epoch = {"last": "last epoch", "best": "earliest epoch with the highest validation accuracy"}
    page.tabs(
        tables.table_one(results),
        f"Table 1: mean ± standard deviation over {count(len(study.params.seeds), 'seed')}, at the "
        f"{epoch[results.checkpoint]}.",
    )
    tables.export_table_one(results)
    page.downloads("table1.csv", "table1.tex", "metrics.csv")
    page.say(wording.left_out_schemes(study))


def ranking(study: Study, per_seed: pd.DataFrame, method: str) -> None:
    rows = per_seed[(per_seed.method == method) & (per_seed.test_set == "corruption")]
    means = rows.groupby("scheme")[["accuracy", "entropy"]].mean()
    accuracy, entropy = means.accuracy, means.entropy
    text = "A good scheme lies to the right in accuracy and, for the paper, to the left in entropy."
    if accuracy.nunique() > 1:
        text += (
            f" On corruptions, the {METHODS[method].title} method is on average most accurate with "
            f"{scheme(accuracy.idxmax())} ({accuracy.max():.1%}) and least accurate with "
            f"{scheme(accuracy.idxmin())} ({accuracy.min():.1%}). It is most certain with "
            f"{scheme(entropy.idxmin())} and least certain with {scheme(entropy.idxmax())}."
        )
    page.say(text)
    if "synthetic_noise" in means.index:
        weights = [study.weights("synthetic_noise", seed) for seed in study.params.seeds]
        crowding = np.mean([each.mean(axis=0).max() for each in weights])
        page.say(
            "Read *Synthetic noise* with [chapter 1](01_human_label_uncertainty.ipynb) in mind. "
            f"Its commonest class holds {crowding:.0%} of the training labels, against "
            f"{study.weights('clean').mean(axis=0).max():.0%} of the clean ones, and a network "
            "learns to favour a common class."
        )


def by_level(conditions: pd.DataFrame) -> None:
    sentences = []
    for shift, level in {"rotation": "{}°", "corruption": "severity {}"}.items():
        rows = conditions[conditions.test_set == shift]
        means = rows.groupby("level")[["accuracy", "entropy"]].mean()
        if means.accuracy.nunique() < 2:
            continue
        easy, hard = (means.loc[at] for at in (means.accuracy.idxmax(), means.accuracy.idxmin()))
        sentences.append(
            f"Under {TEST_SETS[shift]}, accuracy is highest at {level.format(easy.name)} "
            f"({easy.accuracy:.0%}) and lowest at {level.format(hard.name)} ({hard.accuracy:.0%}). "
            f"Between the two, entropy goes from {easy.entropy:.2f} to {hard.entropy:.2f} bits."
        )
    if sentences:
        page.say(f"Take the mean of these schemes. {' '.join(sentences)}")
    else:
        page.say("Accuracy does not vary between the angles and severities of this study.")


def by_corruption(accuracy: pd.DataFrame) -> None:
    means = accuracy.mean(axis=1)
    text = "Read down a column for what hurts one scheme, and along a row for which copes best."
    if means.nunique() > 1:
        text += (
            f" Over these schemes, the hardest corruption is {means.idxmin()} ({means.min():.1f}% "
            f"accuracy) and the mildest is {means.idxmax()} ({means.max():.1f}%)."
        )
    page.say(text)


def reliability(bins: pd.DataFrame) -> None:
    corrupted = bins[bins.test_set == "corruption"]
    sums = corrupted.groupby(["scheme", "seed"], sort=False)[["confidence", "right"]].sum()
    seeds_over = (sums.confidence > sums.right).groupby("scheme", sort=False).mean()
    sides = {
        "overconfident": seeds_over == 1,
        "underconfident": seeds_over == 0,
        "overconfident in some seeds and underconfident in others": ~seeds_over.isin([0, 1]),
    }
    found = [
        f"With {listing(map(scheme, seeds_over.index[is_so]))} it is {side}."
        for side, is_so in sides.items()
        if is_so.any()
    ]
    page.say(" ".join(["Take the network's mean over the corruptions.", *found]))


def calibration(per_seed: pd.DataFrame, method: str) -> None:
    rows = per_seed[per_seed.method == method]
    shown = [(shift, m) for m in ("ece", "error_auroc") for shift in ("rotation", "corruption")]
    page.table(
        tables.summary(rows, shown),
        f"Calibration error (lower is better) and the AUROC for own errors (higher is better), for "
        f"the {METHODS[method].title} method and every scheme of this study.",
    )


def tempering(results: Results, method: str) -> None:
    after = tables.table_one_rows(results.tempered(), results)
    if (after := after[after.method == method]).empty:
        page.say("The records of this method's runs are older than this diagnostic, and lack it.")
        return
    columns = {
        title.capitalize(): [(test_set, "log_likelihood"), (test_set, "brier")]
        for test_set, title in TEST_SETS.items()
    }
    if results.inputs.dataset.test.has_several_votes:
        columns["Unshifted images"].append(("clean", "human_cross_entropy"))
    temperatures = after.groupby("scheme", sort=False).temperature.mean().map("{:.2f}".format)
    page.tabs(
        {
            title: tables.summary(after, shown).assign(Temperature=temperatures.to_numpy())
            for title, shown in columns.items()
        },
        f"The {METHODS[method].title} method after one temperature per run, with the mean "
        "temperature.",
    )
    before = results.per_seed.merge(after[["scheme", "method", "seed"]].drop_duplicates())
    if moved := list(tempered_gaps(before, after)):
        page.say("Whatever part of a difference the temperature takes away was mere softness.")
        page.bullets(*moved)


def tempered_gaps(before: pd.DataFrame, after: pd.DataFrame) -> Iterator[str]:
    """The paper's own pairs of schemes, since the widest gap may be one that cannot move."""
    metrics, present = ["log_likelihood", "brier"], set(after.scheme)
    means = [rows.groupby(["scheme", "test_set"])[metrics].mean() for rows in (before, after)]
    rival = "human_noise" if "human_noise" in present else "clean"
    for first, second in (("human_noise", "clean"), ("nss_dilution", rival)):
        if {first, second} <= present:
            was, now = (each.loc[first] - each.loc[second] for each in means)
            for name in metrics:
                moves = listing(
                    f"from {number(was[name][at], name, '+z')} to "
                    f"{number(now[name][at], name, '+z')} on {TEST_SETS[at]}"
                    for at in SHIFTS
                )
                yield (
                    f"For {scheme(first)} minus {scheme(second)}, the difference in "
                    f"{METRICS[name].noun} goes {moves}."
                )


def against_votes(results: Results, halves: Mapping[str, float]) -> None:
    if not halves:
        page.say("This study cannot tell, because no test image has several votes.")
        return
    frames = {}
    for name, runs in results.per_seed.groupby("method", sort=False):
        table = tables.summary(runs, [("clean", metric) for metric in HUMAN_METRICS])
        table.loc["Half the votes against the rest"] = [number(halves[m], m) for m in HUMAN_METRICS]
        frames[METHODS[str(name)].title] = table
    per_image = results.inputs.dataset.test.votes.sum(axis=1)
    page.tabs(
        frames,
        "Every network against the votes on unshifted test images, where they have several: "
        f"{per_image[per_image > 1].mean():.1f} on average. The last row splits each image's votes "
        "at random, and adds one evenly spread vote to the predicting half.",
    )


def answers(
    study: Study, method: str, main: pd.DataFrame, errors: pd.DataFrame, methods: pd.DataFrame
) -> None:
    better = {"accuracy": 1, "entropy": -1}
    found = [
        answer(
            "Does human noise leave a network less accurate and less certain?",
            pick(main, "human_noise"),
            {"accuracy": -1, "entropy": 1},
        ),
        answer(
            "Does dilution do better than human noise?",
            pick(main, "nss_dilution", "human_noise"),
            better,
        ),
        answer(
            "Does dilution beat the clean labels that it starts from, which the paper does not "
            "claim?",
            pick(main, "nss_dilution", "clean"),
            better,
        ),
        answer("Does dilution help a network spot its errors?", errors, {"error_auroc": 1}),
        answer("Does another method make up for human noise?", methods, {"log_likelihood": 1}),
    ]
    conclude(study, found, method)
    page.say(
        lacking(study, "human_noise"),
        "The answers about dilution may depend on details such as its number of clusters, which "
        "[chapter 6](06_ablation.ipynb) varies. "
        "[Chapter 8](08_findings.ipynb) holds every method against the paper's claims.",
    )
