"""The findings for the front page and the README. Each covers every comparison of its claim."""

import pandas as pd

from hlu_utils.data.sources import SOURCES
from hlu_utils.evaluation.claims import PREMISE
from hlu_utils.report import across
from hlu_utils.report.across import PLANS, STUDIES, Tables
from hlu_utils.report.prose import claims
from hlu_utils.report.prose.asides import beside_dilution, explanations, our_remedy
from hlu_utils.report.prose.claims import JUDGED, STATEMENTS, in_studies
from hlu_utils.report.prose.evidence import DOUBTFUL, FAILS, HOLDS, OPEN, PARTLY, Evidence, weigh
from hlu_utils.report.wording import count, listing, sentence
from hlu_utils.study import selector_scores
from hlu_utils.study.parameter_sources import matching_profile
from hlu_utils.study.study import Study

# What one claim does, and what several do. "{}" takes the reach of a claim that holds or fails.
_STANDINGS = {
    HOLDS: ("holds{}", "hold{}"),
    PARTLY: ("holds only in some settings", "hold only in some settings"),
    FAILS: ("fails{}", "fail{}"),
    DOUBTFUL: (
        "fails in some settings and is inconclusive in others",
        "fail in some settings and are inconclusive in others",
    ),
    OPEN: ("is still open", "are still open"),
}
# The steps of the paper's argument, in words that need no definition.
_GISTS = {
    "Human noise lowers accuracy": "annotators' wrong labels make a network less accurate",
    "NSS dilution lowers entropy": "the paper's remedy gives a more certain network than such "
    "labels do",
    "NSS dilution raises accuracy": "the remedy gives a more accurate one",
    PREMISE: "poor image quality is a useful sign of the images that annotators dispute",
}
_TERMS = (
    "We compare networks that learnt from *clean* labels; from *human noise*, which takes an "
    "annotator's wrong label wherever there is one; and from the paper's *dilution*, which adds "
    "artificial labels to the images of worst quality, and takes them from *clusters* of images "
    "with similar pixels. A network is more *certain* if it spreads its probability over fewer "
    "classes; that spread is its *entropy*, measured in bits. Being certain is no merit in a "
    "network that is often wrong, so read it beside accuracy.\n\n"
    "A claim has several *comparisons*, "
    "such as one on rotated and one on corrupted test images, and a range of figures runs over "
    "them. A comparison contradicts a claim if it rules out all but a negligible effect in the "
    "claimed direction. A *setting* is one such comparison in one study, or one set of images."
)
_EPOCH = "We count training in *epochs*, or passes through the training images."
_ENCODER = (
    " That encoder is a network that others trained on other images. It stays as it is, and only "
    "a last layer on top of it, the head, learns from our labels."
)
_UNSEEN = (
    " This goes beyond the paper, which tests only CIFAR-10. It has 100 classes and a single "
    "annotator per image, whose labels are its human noise. We fixed its settings before we "
    "measured anything on those labels, and tuned none to so many classes. Its remedy sorts the "
    "images into 1,000 clusters of similar ones, and we test no other number."
)


def headlines(study: Study) -> str:
    """Markdown. A published study speaks for all of them, and any other for itself."""
    results = study.results()
    is_published = all("published" in record for record in results.records.values())
    if is_published and matching_profile(study.params) in set(across.published("studies").study):
        return of_every_study(across.published_tables())
    verdicts = claims.answerable(study, results, study.verdicts())
    premise = selector_scores.premise_table(study.inputs, brisque_only=True)
    text = findings(
        across.tables_of(study, results, verdicts), premise.assign(dataset=study.params.dataset)
    )
    return f"{study.dataset.source.caveat}\n\n{text}".strip()


def of_every_study(tables: Tables) -> str:
    premise = across.published("premise")
    return f"{findings(tables, premise)}\n\n{untested(tables, premise)}"


def findings(tables: Tables, premise: pd.DataFrame) -> str:
    several, found = len(tables.studies) > 1, weigh(tables, premise)
    further = tables.comparisons
    paragraphs = [
        _gist(found) if several else "",
        _in_short(tables, _by_standing(found)),
        "\n".join(f"- {line}" for line in study_lines(tables.studies)) if several else "",
        _who_memorises(tables.curves),
        f"{_TERMS} {claims.at_the_best_epoch(tables.verdicts, several)}".strip(),
        *standings(tables, premise),
        _titled("What may explain dilution's results", explanations(further, premise, several)),
        _titled("Is the training long enough?", claims.memorisation(tables.curves, several)),
        _titled("What else bears on dilution", beside_dilution(further, several)),
        _titled("Beyond the paper", our_remedy(further, several)),
    ]
    return "\n\n".join(filter(None, paragraphs))


def _titled(title: str, text: str) -> str:
    return text and f"**{title if title.endswith('?') else title + '.'}** {text}"


def study_lines(studies: pd.DataFrame) -> list[str]:
    return [
        f"The *{STUDIES.get(row.study, row.study)}* study tests on {SOURCES[row.dataset].title}, "
        f"{row.scale}, and repeats each training {count(row.seeds, 'time')}."
        + (_ENCODER if row.backbone == "encoder" else "")
        + (_UNSEEN if row.study == "cifar100" else "")
        for row in studies.itertuples()
    ]


def _gist(found: dict[str, Evidence]) -> str:
    def lead(of: Evidence) -> str:
        if of.standing == PARTLY:
            return "In most studies we find" if of.is_usual else "Only in some settings do we find"
        return "In every study we find" if of.standing == HOLDS else "Nowhere do we clearly find"

    def dissent(of: Evidence) -> str:
        if of.standing != PARTLY or not of.against:
            return ""
        return f" The evidence against that is {in_studies(of.against)}."

    def late(of: Evidence) -> str:
        sides = [
            f"{side} it {in_studies(names)}"
            for side, word in (("for", "supported"), ("against", "contradicted"))
            if (names := [name for name, verdict in of.only_late if verdict == word])
        ]
        if not sides:
            return ""
        return f" Testing the final network, and not the best one, adds evidence {listing(sides)}."

    steps = [
        f"{lead(found[claim])} that {words}.{dissent(found[claim])}{late(found[claim])}"
        for claim, words in _GISTS.items()
        if claim in found
    ]
    return " ".join([*steps, "None of our studies has the paper's own scale."])


def _in_short(tables: Tables, groups: dict[int, list[str]]) -> str:
    studies = tables.studies
    scale = f"over {len(studies)} studies" if len(studies) > 1 else studies.scale.iloc[0]
    counts = [f"{len(of)} {_STANDINGS[key][len(of) > 1].format('')}" for key, of in groups.items()]
    if unjudged := len(STATEMENTS) - sum(map(len, groups.values())):
        counts.append(f"{unjudged} cannot be judged")
    text = sentence(f"{scale}, we tested the paper's {len(STATEMENTS)} claims")
    return f"{text} **Of those, {'; '.join(counts)}.** {_EPOCH}"


def _who_memorises(curves: pd.DataFrame) -> str:
    has_memorised = claims.wrong_labels_learnt(curves) > claims.MEMORISED
    if has_memorised.all():
        return ""
    if not has_memorised.any():
        return "Our networks train far more briefly than the paper's, and that may matter."
    return (
        f"Only {in_studies(has_memorised.index[has_memorised])} does the network learn most "
        "of the annotators' wrong labels by heart, as the paper's can."
    )


def _by_standing(found: dict[str, Evidence]) -> dict[int, list[str]]:
    groups = {key: [of.bullet for of in found.values() if of.standing == key] for key in _STANDINGS}
    return {key: bullets for key, bullets in groups.items() if bullets}


def standings(tables: Tables, premise: pd.DataFrame) -> list[str]:
    """Paragraphs that put each claim under the heading that it has earned."""
    reach = " in every study that tests it" if len(tables.studies) > 1 else ""
    lines = {
        f"What {_STANDINGS[key][0].format(reach)}": found
        for key, found in _by_standing(weigh(tables, premise)).items()
    }
    verdicts = across.deciding(tables.verdicts)
    unjudged = verdicts[~verdicts.claim.isin(verdicts.claim[verdicts.verdict.isin(JUDGED)])]
    if "why" in unjudged and len(unjudged):
        reasons = unjudged.drop_duplicates("claim").why.value_counts(sort=False)
        lines["What this study cannot answer"] = [
            f"- There is no verdict on {count(n, 'claim')}, because {why}."
            for why, n in reasons.items()
        ]
    return [f"**{title}**\n\n" + "\n".join(found) for title, found in lines.items()]


def untested(tables: Tables, premise: pd.DataFrame) -> str:
    studies, learnt = tables.studies, claims.wrong_labels_learnt(tables.curves)
    sentences = ["No study has the paper's own scale: width 64, for 200 epochs on all the images."]
    on_all_images = learnt[learnt.index.isin(across.MEANT_TO_MEMORISE_ALL)]
    if len(on_all_images) and (on_all_images <= claims.MEMORISED).all():
        sentences.append(
            "Nor do we know what dilution does for a network that memorises all the images: "
            f"we meant to see that {in_studies(on_all_images.index)}, but the network there "
            "does not get that far."
        )
    if waiting := [plan for name, plan in PLANS.items() if name not in set(studies.study)]:
        plans = listing(f"{plan.setting} (the *{plan.title}* study)" for plan in waiting)
        sentences.append(f"We have planned, but not yet run, {plans}.")
    absent = [s.title for n, s in SOURCES.items() if s.side and n not in set(premise.dataset)]
    if absent:
        sentences.append(f"The claim about image quality is not yet tested on {listing(absent)}.")
    return _titled("What is still untested", " ".join(sentences))
