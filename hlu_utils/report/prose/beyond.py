"""Chapter 7: labels from a model's probabilities, against their baselines."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from hlu_utils.data.dataset import Dataset
from hlu_utils.labels.labelling import Labelling
from hlu_utils.labels.schemes import BASELINES
from hlu_utils.labels.semantic import TEACHERS
from hlu_utils.report import across, page, tables, wording
from hlu_utils.report.figures import images as pictures
from hlu_utils.report.figures.results import dot_panels
from hlu_utils.report.prose import comparisons
from hlu_utils.report.prose.claims import in_studies
from hlu_utils.report.prose.comparisons import answer, pick
from hlu_utils.report.prose.rivals import recommendation
from hlu_utils.report.wording import listing, scheme
from hlu_utils.study import selector_scores
from hlu_utils.study.parameter_sources import matching_profile
from hlu_utils.study.results import Results
from hlu_utils.study.study import Study

_MODELS = {"network": "its own network", "encoder": "the encoder"}


def source(study: Study, used: Sequence[str]) -> None:
    if not used:
        page.say("This study has no model-labelled scheme. Add `graded_dilution` to `schemes`.")
        return
    text = f"This study takes its probabilities from {_MODELS[study.params.probability_source]}"
    if any(name.endswith("_network") for name in used):
        text += ', except in the schemes marked "own network"'
    page.say(f"{text}.")


def imitation(study: Study, used: Sequence[str]) -> str:
    """Shows the selectors and assigners against the votes, and returns the conclusion."""
    dataset, sources = study.dataset, selector_scores.probability_sources(study.inputs)
    if not used:
        return ""
    if "annotator_errors" not in selector_scores.hard_images(dataset):
        why = "its votes do not divide the images into those with an error and those without"
        if not dataset.has_several_votes and not dataset.has_true_labels:
            why = "each training image has one label, so no annotator's error can be seen"
        page.say(reading := f"This study cannot tell, because {why}.")
        return reading
    audit = selector_scores.premise_table(study.inputs).query("reference == 'annotator_errors'")
    audit, matches = audit.set_index("selector"), selector_scores.assigner_table(study.inputs)
    models = [f"{kind}_{name}" for name in sources for kind in ("semantic", "hybrid")]
    shown = audit.loc[["nss", *models, "class_alone"]]
    spans = [f"{row.low:.3f} to {row.high:.3f}" for row in shown.itertuples()]
    page.table(
        pd.DataFrame({"AUROC": shown.auroc.map("{:.3f}".format), "95% interval": spans}).rename(
            index=tables.selector_title
        ),
        "How well each selector finds the images with a wrong vote.",
    )
    named = matches[["kmeans", *models[::2], "commonest_confusion"]].map(wording.percent)
    page.table(
        named.rename(index=tables.selector_title).to_frame("Wrong votes matched"),
        "The share of the wrong votes whose class is the one that each assigner would add.",
    )
    page.say(
        'Two baselines never look at the image, and are marked "diagnostic". One scores an image '
        "by its class's error rate, and the other adds the class with which its own is most often "
        "confused. Both have seen the annotators' errors, which the models have not. They show how "
        "much of a model's score could come from the class alone.",
        wording.majority_caveat(dataset),
    )
    page.say(reading := " ".join(_imitates(audit, matches, name) for name in sources))
    return reading


def _imitates(audit: pd.DataFrame, matches: pd.Series, source: str) -> str:
    row = f"semantic_{source}"

    def selects(other: str) -> str:
        if audit.high[row] < audit.low[other]:
            return "clearly worse than"
        is_better = audit.low[row] > audit.high[other]
        return "clearly better than" if is_better else "not clearly better than"

    def assigns(other: str) -> str:
        return "more" if matches[row] > matches[other] else "no more"

    return (
        f"With the {TEACHERS[source].title}, the semantic selector is {selects('nss')} BRISQUE, "
        f"and {selects('class_alone')} the class alone. Its assigner matches {assigns('kmeans')} "
        f"wrong votes than k-means does, and {assigns('commonest_confusion')} than the class "
        "alone does."
    )


def examples(
    dataset: Dataset, kinds: Mapping[str, np.ndarray], weights: np.ndarray, given: np.ndarray
) -> None:
    if dataset.source.why_no_pictures:
        shares = listing(f"{kind.mean():.0%} {name.lower()}" for name, kind in kinds.items())
        page.say(f"{dataset.source.why_no_pictures} Of the given labels, there are {shares}.")
        return
    shuffled, rows = np.random.default_rng(0).permutation(len(given)), []
    for heading, is_kind in kinds.items():
        if len(drawn := shuffled[is_kind[shuffled]][:4]):
            texts = [
                pictures.label_lines(weights[i], dataset.class_names, given[i], ".0%")
                for i in drawn
            ]
            title = f"{heading}: {is_kind.mean():.0%} of the images"
            rows.append((title, dataset.train.images[drawn], texts))
    page.figure(
        pictures.gallery(dataset, rows),
        "Randomly drawn images with their graded, model-labelled weights. The first label under "
        "each is the one that was given.",
    )


def mended(
    dataset: Dataset, weights: np.ndarray, given: np.ndarray, grading: tuple[float, float]
) -> None:
    heaviest, clean = weights.argmax(axis=1), dataset.train.labels
    text = f"With $a = {grading[0]:g}$ and $b = {grading[1]:g}$, "
    if dataset.has_true_labels:
        text += (
            f"the heaviest label is wrong on {(heaviest != clean).mean():.1%} of the training "
            f"images, where the given label is wrong on {(given != clean).mean():.1%}."
        )
    else:
        text += (
            f"the model overrules the given label on {(heaviest != given).mean():.1%} of the "
            "training images. With no true labels, we cannot tell how often it is right to do so."
        )
        if dataset.has_several_votes:
            text += (
                f" The given label differs from the majority on {(given != clean).mean():.1%}, "
                f"and the heaviest label on {(heaviest != clean).mean():.1%}."
            )
    page.say(text)


def teacher_and_student(
    study: Study, results: Results, name: str, teacher: Labelling, given: np.ndarray
) -> None:
    predicted = study.inputs.log_probabilities(teacher, given, "test")[: study.params.test_images]
    own = (predicted.argmax(axis=1) == study.dataset.test.labels[: len(predicted)]).mean()
    rows = results.per_seed
    student = rows.accuracy[(rows.scheme == name) & (rows.test_set == "clean")].mean()
    is_better = own > student and not results.why_no_verdict("accuracy", "clean")
    page.say(
        f"The model behind the weights itself has an accuracy of {own:.1%} on the unshifted test "
        f"images, and the network that learns from the study's {scheme(name)} has {student:.1%}."
        + (" So on such images, that model itself would serve you better." if is_better else "")
    )


def overview(results: Results, names: Sequence[str]) -> None:
    per_seed = results.per_seed[results.per_seed.method == results.method]
    rows = pd.concat(per_seed[per_seed.scheme == name] for name in dict.fromkeys(names))
    columns = [("corruption", "accuracy"), ("corruption", "entropy")]
    if rows.human_cross_entropy.notna().any():
        columns.append(("clean", "human_cross_entropy"))
    page.figure(
        dot_panels(rows, [[columns[0], columns[-1]]]),
        "Graded dilution beside the other ways to label the images. Lines run from the lowest seed "
        "to the highest.",
    )
    means = rows[rows.test_set == "corruption"].groupby("scheme").accuracy.mean()
    page.say(
        f"On corruptions, mean accuracy is highest for {scheme(means.idxmax())}. Bear in mind what "
        "each scheme is given: graded dilution sees one annotator's label per image, the paper's "
        "dilution starts from the clean labels, and human dilution sees every vote."
    )
    page.table(
        tables.summary(rows, [("rotation", "accuracy"), *columns]),
        "Mean ± standard deviation over the seeds.",
    )


def baselines(study: Study, rivals: pd.DataFrame) -> str:
    """Shows them for this study and for the published ones, and returns the advice."""
    advice = []
    if len(rivals):
        comparisons.draw(rivals)
        comparisons.read(rivals)
        scale = wording.training_scale(study.params, len(study.data))
        advice.append(f"We compare them {scale}. {recommendation(rivals)}")
    if lacks := comparisons.lacking(study, *across.RIVALS):
        page.say(lacks)
        advice.append("This study lacks some of the simpler ways, and one of those may do better.")
    if study.dataset.source.is_own:
        return " ".join(advice)
    published = across.against_rivals(across.deciding(across.published("comparisons")))
    scales = across.published("studies").set_index("study").scale
    for name, rows in published.groupby("study", sort=False):
        if name != matching_profile(study.params) and rows.baseline.isin(BASELINES).any():
            where = in_studies([str(name)])
            page.say(f"The project has published this comparison {where}, {scales[name]}.")
            comparisons.draw(rows, f", {where}")
            page.say("Right of zero, graded dilution is ahead.")
            comparisons.read(rows)
            advice.append(f"We have compared them {where}. {recommendation(rows)}")
    if advice:
        advice.append("Only graded dilution and relabelling have tuned constants.")
    return "".join(f"\n  - {each}" for each in advice)


def full_size(dataset: Dataset) -> None:
    """Other people's results, so they are quoted and not computed."""
    if not dataset.source.is_own:
        page.say(
            "None of this is the state of the art. From CIFAR-10N's first annotator, a full-size "
            "network reaches 85.0% on unshifted test images with the plain loss, and 97.4% with "
            "ProMix, a method made for noisy labels. On CIFAR-100N, which has 100 classes, the "
            "two reach 55.5% and 73.8%. "
            "These figures are from [Xiao et al. (2023)](../book/references.md#xiao2023)."
        )


def answers(
    study: Study, name: str, imitates: str, advice: str, *tables_of_comparisons: pd.DataFrame
) -> None:
    compared, accurate = pd.concat(tables_of_comparisons), {"accuracy": 1}
    nearer = {"human_cross_entropy": -1, "human_total_variation": -1, "human_entropy_gap": -1}
    found = [
        imitates and f"**Does a model imitate the annotators better?** {imitates}",
        answer(
            "Does the paper's suggestion, a mix of quality and meaning, improve on its method?",
            pick(compared, "hybrid_dilution", "nss_dilution"),
            accurate | {"entropy": -1},
        ),
        answer(
            "Do a model's added labels give higher accuracy than random ones?",
            pick(compared, "semantic_dilution", "nss_random_labels"),
            accurate | {"entropy": 0},
        ),
        answer(
            "Does graded dilution help someone with one annotator?",
            pick(compared, name, across.as_given(study.dataset)).drop_duplicates(),
            accurate,
        ),
        answer(
            "Does it help if the study's own network is the model, with no pretraining?",
            pick(compared, f"{name}_network", across.as_given(study.dataset)),
            accurate,
        ),
        answer(
            "Does it bring a network nearer to the votes than clean labels do?",
            pick(compared, name),
            nearer,
        ),
        advice and f"**Would a simpler way do?** {advice}",
    ]
    comparisons.conclude(study, found, study.params.methods[0])
