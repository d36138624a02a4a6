"""Chapter 6: which part of dilution has the effect."""

import numpy as np
import pandas as pd

from hlu_utils.evaluation.metrics import METRICS
from hlu_utils.evaluation.statistics import Interval
from hlu_utils.evaluation.variants import clusters_of
from hlu_utils.labels.schemes import title_of
from hlu_utils.report import page
from hlu_utils.report.prose.comparisons import answer, conclude, pick
from hlu_utils.report.wording import count, listing, number
from hlu_utils.study.results import Results
from hlu_utils.study.study import Study


def paired_caption(first: str, second: str, metric: str) -> str:
    return (
        f"A histogram of the change in {METRICS[metric].noun} on each corrupted test image, for "
        f"'{title_of(first)}' against '{title_of(second)}'. Each vertical line is one seed's mean."
    )


def one_comparison(paired: np.ndarray, found: Interval | None, metric: str) -> None:
    if found is None:
        page.say("This study lacks one of the two schemes, or the predictions of their runs.")
        return
    seeds, images = paired.shape
    text = (
        f"The change varies from image to image, so a test needs many of them. Over "
        f"{count(images, 'image')} and {count(seeds, 'seed')}, the mean change in "
        f"{METRICS[metric].noun} is {number(found.effect, metric, '+')}{METRICS[metric].unit}. "
    )
    if seeds < 2:
        text += "With one seed there is no interval, so we cannot tell it from chance."
    else:
        span = " to ".join(number(end, metric, "+") for end in (found.low, found.high))
        is_clear = found.low > 0 or found.high < 0
        reading = "leaves out zero" if is_clear else "holds zero"
        text += (
            f"Its interval, {span}, {reading}, so the change is {'' if is_clear else 'un'}clear."
        )
    page.say(text)


def pool_sizes(sweep: pd.DataFrame) -> str:
    means = sweep[sweep.test_set == "corruption"].groupby("pool")[["accuracy", "entropy"]].mean()
    if len(means) < 2:
        return ""
    return (
        f"Of pools of {listing(f'{size:.0f}%' for size in means.index)}, mean accuracy on "
        f"corruptions is highest at {means.accuracy.idxmax():.0f}%, and mean entropy is lowest at "
        f"{means.entropy.idxmin():.0f}%."
    )


def read_pool_sizes(sweep: pd.DataFrame) -> None:
    if reading := pool_sizes(sweep):
        page.say(reading)
    else:
        page.say("This study has one pool size. Add a scheme such as `nss_dilution_pool10`.")


def wrong_weight(study: Study, results: Results) -> None:
    if not {"nss_dilution", "nss_equal_weight"} <= set(results.per_seed.scheme):
        return
    is_added = study.weights("clean") == 0
    with_extra, without = (
        weights[is_added].sum() / weights.sum()
        for weights in map(study.weights, ("nss_dilution", "nss_equal_weight"))
    )
    page.say(
        f"The added labels hold {with_extra:.1%} of all the label weight in *NSS dilution*, and "
        f"{without:.1%} in *NSS (no extra weight)*. So that control cannot tell the effect of the "
        "weight from that of less noise."
    )


def answers(study: Study, results: Results, sweep: pd.DataFrame, *tables: pd.DataFrame) -> None:
    compared, accurate = pd.concat(tables), {"accuracy": 1}
    at_what_cost, better = accurate | {"entropy": 0}, accurate | {"entropy": -1}
    questions = {
        ("nss_dilution", "random_dilution"): (
            "Does BRISQUE's pool make a network more certain than a random pool?",
            {"entropy": -1},
        ),
        ("nss_random_labels", "nss_dilution"): (
            "Do random added labels give higher accuracy than those from k-means?",
            at_what_cost,
        ),
        ("nss_equal_weight", "nss_dilution"): (
            "Is dilution more accurate without the pool's extra weight, and so with less weight "
            "on wrong labels?",
            at_what_cost,
        ),
        ("nss_equal_weight", "human_noise"): (
            "Does it beat human noise in that form, which is not the paper's?",
            better,
        ),
        ("label_smoothing", "nss_dilution"): (
            "Is mere softening more accurate than dilution?",
            at_what_cost,
        ),
        ("one_annotator_nss", "one_annotator"): (
            "Does dilution help someone who has only one annotator's labels?",
            better,
        ),
    }
    found = [answer(text, pick(compared, *pair), yes) for pair, (text, yes) in questions.items()]
    recounted = compared[compared.scheme.map(clusters_of).notna()]
    found.insert(
        2, answer("Are the other numbers of clusters more accurate?", recounted, at_what_cost)
    )
    resized = compared[compared.scheme.str.startswith("nss_dilution_pool")]
    found.insert(1, answer("Do the other sizes of pool beat human noise?", resized, better))
    if sizes := pool_sizes(sweep):
        why = results.why_no_verdict("accuracy")
        reading = f"This study cannot tell, because {why}." if why else sizes
        found.insert(1, f"**Which size of pool does best?** {reading}")
    conclude(study, found, results.method)
