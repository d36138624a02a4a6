"""What chapter 4 says about the runs and their learning curves."""

import numpy as np
import pandas as pd

from hlu_utils.errors import first_few
from hlu_utils.labels.schemes import title_of
from hlu_utils.models.settings import METHODS
from hlu_utils.report import tables, wording
from hlu_utils.report.markup import plain, term
from hlu_utils.report.overview import duration
from hlu_utils.report.prose.claims import MEMORISED
from hlu_utils.report.wording import count, listing
from hlu_utils.runs.records import Record
from hlu_utils.study.results import Results
from hlu_utils.study.study import Study


def _distinct(results: Results) -> list[Record]:
    """Two schemes with the same labels share a run."""
    return list({run.key: r for run, r in results.records.items() if run.is_trained}.values())


def two_losses(loss: float, as_copies: float) -> str:
    return (
        f"The weights give a loss of {loss:.4f}, and the copies {as_copies:.4f}. We train with "
        "weights unless a study asks for copies, so that extra labels bring no extra training."
    )


def the_runs(study: Study, results: Results) -> list[str]:
    params, records = study.params, _distinct(results)
    steps = sorted({record["steps"] for record in records})
    length = f"Every run takes {steps[0]:,} steps."
    if len(steps) > 1:
        length = (
            f"A run takes {steps[0]:,} steps, or up to {steps[-1]:,} if its scheme has a copy of "
            "an image for each label."
        )
    for_duq = f" ({params.duq_learning_rate:g} for DUQ)" if "duq" in params.methods else ""
    recipe = (
        f"The study has {count(len(records), 'run')}. {length} Each step of stochastic gradient "
        f"descent looks at {min(params.batch_size, len(study.data))} images, and the learning "
        f"rate, which sets the size of a step, peaks at {params.learning_rate:g}{for_duq}."
    )
    seconds = sum(sum(record["seconds"].values()) for record in records)
    hardware = ", ".join(sorted({record["hardware"]["name"] for record in records}))
    cost = f"One after another, the runs took {duration(seconds)} on {plain(hardware)}."
    if 0 < (halved := sum(record["hardware"]["bfloat16"] for record in records)) < len(records):
        cost += (
            f" As the hardware allowed, {halved} of them computed their features in 16-bit "
            "numbers (bfloat16) and the rest in 32-bit ones."
        )
    if published := sum("published" in record for record in records):
        cost += (
            f" **The published records supply {published} of the runs**; `hlu run --retrain` "
            "ignores those and trains afresh."
        )
    return [recipe, cost, wording.left_out_schemes(study)]


def curves_reading(study: Study) -> str:
    text = (
        "A run that learns has a falling loss on the left and a rising accuracy on the right. A "
        "line that is still climbing at the right edge might gain from more epochs."
    )
    if len(study.params.seeds) == 1:
        return f"{text} With one seed, we cannot tell whether a gap between two lines is chance."
    return f"{text} Lines are means over the seeds, and bands run from the lowest to the highest."


def final_table(last: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    accuracy = last.groupby(["scheme", "method"], sort=False).validation_accuracy
    final = accuracy.agg(tables.mean_and_spread, "accuracy").unstack(sort=False)
    spread = ": mean ± standard deviation over the seeds" if last.seed.nunique() > 1 else ""
    return (
        final.rename(index=title_of, columns=lambda name: METHODS[name].title),
        f"Validation accuracy in percent after the last epoch{spread}.",
    )


def _wrong_labels_learnt(watched: pd.DataFrame) -> pd.Series:
    """By epoch, under human noise."""
    noisy = watched[watched.scheme == "human_noise"]
    return noisy.groupby("epoch").wrong_labels_learnt.mean().dropna()


def memorising(watched: pd.DataFrame) -> str:
    if watched.empty:
        return (
            "> **Left out:** these two curves. The study has no run of this method, or only "
            "records of format version 1, which lack them."
        )
    text = (
        f"These are the {METHODS[watched.method.iloc[0]].title} networks. Memorisation shows as a "
        "right-hand line that climbs towards 100% while its left-hand line turns down. Clean "
        "labels have no wrong ones to learn, so they have no right-hand line."
    )
    if len(learnt := _wrong_labels_learnt(watched)):
        text += (
            f" Under *{title_of('human_noise')}*, the share learnt is {learnt.iloc[0]:.0%} after "
            f"the first epoch and {learnt.iloc[-1]:.0%} after the last."
        )
    if watched.scheme.str.endswith("_dilution").any():
        text += (
            " A dilution's line can lie high without any memorising, since an added label counts "
            "as learnt once it is among the image's two or three likeliest classes."
        )
    return text


def _guessing(labels: np.ndarray) -> float:
    return np.bincount(labels).max() / len(labels)


def _learning(study: Study, results: Results, last: pd.DataFrame) -> str:
    trained = {run: record for run, record in results.records.items() if run.is_trained}
    stuck = [
        f"{title_of(run.scheme)} ({METHODS[run.method].title}, seed {run.seed})"
        for run, record in trained.items()
        if record["curve"][-1]["validation_accuracy"]
        <= _guessing(study.inputs.starting_labels(run.labelling, run.seed)[1]) + 0.01
    ]
    text = "**Every run learns:** on its validation images, it beats naming the commonest label."
    if stuck:
        text = (
            f"**{count(len(stuck), 'run')} did no better on validation than naming the commonest "
            "label**, within a percentage point. The averages of the next chapters include them: "
            f"{plain(first_few(stuck))}. More epochs or images, or another learning rate, may help."
        )
    on_clean = last[last.scheme == "clean"].groupby("method", sort=False).validation_accuracy.mean()
    if len(on_clean):
        ends = listing(f"{value:.1%} for {METHODS[m].title}" for m, value in on_clean.items())
        text += (
            f" On clean labels, validation accuracy ends at {ends}. Always naming the commonest "
            f"class would score {_guessing(study.dataset.validation.labels):.1%}."
        )
    if on_clean.get("duq", 1) < on_clean.max() - 0.1:
        text += (
            "\n\n**DUQ ends over 10 points below the best method on clean labels**, so its rows "
            "say more about its settings than about the labels. It needs more steps than the "
            "others and, with many classes, a lower `duq_penalty`."
        )
    if (n := len(study.dataset.validation)) < 100:
        text += f" With only {n} validation images, these accuracies are rough."
    return text


def _memorisation(study: Study, results: Results, watched: pd.DataFrame) -> str:
    records = _distinct(results)
    at_best = sum(record["best_epoch"] == study.params.epochs for record in records)
    peaks = (
        f"The last epoch is the best one in {at_best} of {count(len(records), 'run')}. A network "
        "that memorises peaks early and then declines, so a run that ends at its best has not "
        "reached that phase, as it can in the paper's 200 epochs. With few validation images, "
        "chance alone can put the peak earlier."
    )
    if not len(learnt := _wrong_labels_learnt(watched)):
        return (
            "**This study cannot say whether a network memorises annotators' mistakes**, as it "
            f"has no such curve for {term('human noise')}. {peaks}"
        )
    verdict = "has not memorised most"
    if learnt.iloc[-1] > MEMORISED:
        # With few classes, even a guess names many of the wrong labels.
        verdict = "has memorised most" if learnt.min() < MEMORISED / 2 else "repeats most"
    scale = wording.training_scale(study.params, len(study.data))
    return (
        f"**On human noise, the {METHODS[watched.method.iloc[0]].title} network {verdict} of its "
        f"wrong labels.** It gives the wrong label for {learnt.iloc[-1]:.0%} of the "
        f"mislabelled training images {scale}; one that had memorised them would give nearly all. "
        + peaks
    )


def answer(study: Study, results: Results, last: pd.DataFrame, watched: pd.DataFrame) -> list[str]:
    return [_learning(study, results, last), _memorisation(study, results, watched)]
