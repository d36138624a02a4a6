"""The findings for the front page and the README. Each covers every comparison of its claim."""

from collections.abc import Iterator

import pandas as pd

from hlu_utils.data.sources import SOURCES
from hlu_utils.evaluation.claims import PREMISE, SHIFTS
from hlu_utils.labels.schemes import BASELINES
from hlu_utils.report import across
from hlu_utils.report.across import PLANS, STUDIES, Tables
from hlu_utils.report.prose import claims
from hlu_utils.report.prose.claims import JUDGED, STATEMENTS, in_studies, tally
from hlu_utils.report.prose.comparisons import clear_sign
from hlu_utils.report.prose.variants import also_tried
from hlu_utils.report.wording import change, count, listing, sentence
from hlu_utils.study import audits
from hlu_utils.study.parameter_sources import matching_profile
from hlu_utils.study.study import Study

HOLDS, PARTLY, FAILS, DOUBTFUL, OPEN = range(5)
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
_TERMS = (
    "We compare networks that learnt from *clean* labels; from *human noise*, which takes an "
    "annotator's wrong label wherever there is one; and from the paper's *dilution*, which adds "
    "artificial labels to the images of worst quality, and takes them from *clusters* of images "
    "with similar pixels. A network is more *certain* if it spreads its probability over fewer "
    "classes; that spread is its *entropy*, measured in bits. Being certain is no merit in a "
    "network that is often wrong, so read it beside accuracy. A claim has several *comparisons*, "
    "such as one on rotated and one on corrupted test images, and a range of figures runs over "
    "them. A comparison contradicts a claim if it rules out all but a negligible effect in the "
    "claimed direction. A *setting* is one such comparison in one study, or one set of images."
)
_EPOCH = "We count training in *epochs*, or passes through the training images."
_ENCODER = (
    " That encoder is a network that others trained on other images. It stays as it is, and only "
    "a last layer on top of it, the head, learns from our labels."
)


def headlines(study: Study) -> str:
    """Markdown. A published study speaks for all of them, and any other for itself."""
    results = study.results()
    is_published = all("published" in record for record in results.records.values())
    if is_published and matching_profile(study.params) in set(across.published("studies").study):
        tables = across.published_tables()
        premise = across.published("premise")
        return f"{findings(tables, premise)}\n\n{untested(tables.studies, premise)}"
    verdicts = claims.answerable(study, results, study.verdicts())
    premise = audits.premise_table(study.inputs, brisque_only=True)
    text = findings(
        across.tables_of(study, results, verdicts), premise.assign(dataset=study.params.dataset)
    )
    return f"{study.dataset.source.caveat}\n\n{text}".strip()


def findings(tables: Tables, premise: pd.DataFrame) -> str:
    several, groups = len(tables.studies) > 1, _by_standing(tables, premise)
    paragraphs = [
        _in_short(tables, groups),
        "\n".join(f"- {line}" for line in study_lines(tables.studies)) if several else "",
        _who_memorises(tables.curves),
        f"{_TERMS} {claims.at_the_best_epoch(tables.verdicts, several)}".strip(),
        *standings(tables, premise),
        _titled("What may explain dilution's results", _why(tables.comparisons, premise, several)),
        _titled("Is the training long enough?", claims.memorisation(tables.curves, several)),
        _titled("What else bears on dilution", beside_dilution(tables.comparisons, several)),
        _titled("Beyond the paper", _beyond(tables.comparisons, several)),
    ]
    return "\n\n".join(filter(None, paragraphs))


def _titled(title: str, text: str) -> str:
    return text and f"**{title if title.endswith('?') else title + '.'}** {text}"


def study_lines(studies: pd.DataFrame) -> list[str]:
    return [
        f"The *{STUDIES.get(row.study, row.study)}* study tests on {SOURCES[row.dataset].title}, "
        f"{row.scale}, and repeats each training {count(row.seeds, 'time')}."
        + (_ENCODER if row.backbone == "encoder" else "")
        for row in studies.itertuples()
    ]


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
        f"Only {in_studies(has_memorised.index[has_memorised])} does the network train long "
        "enough to learn its wrong labels by heart, as the paper's can."
    )


def standing(rows: pd.DataFrame, by: str = "study") -> int:
    """A claim holds if nothing contradicts it and each study, or each data set, supports it."""
    supports, contradicts = (
        (rows.verdict == word).groupby(rows[by]).any() for word in ("supported", "contradicted")
    )
    if supports.any():
        return HOLDS if supports.all() and not contradicts.any() else PARTLY
    return FAILS if contradicts.all() else DOUBTFUL if contradicts.any() else OPEN


def _evidence(rows: pd.DataFrame, n_studies: int) -> Iterator[str]:
    """Unless the claim holds, a sentence for each group of studies in which it fared alike."""
    if standing(rows) == HOLDS:
        if set(rows.metric) == {"accuracy"}:
            yield sentence(claims.sizes(rows))
        if rows.verdict.nunique() > 1:
            yield sentence(tally(rows))
        if rows.study.nunique() < n_studies:
            yield f"It is tested only {in_studies(rows.study)}."
        return
    kinds = rows.groupby("study").verdict.transform(lambda found: str(sorted(set(found))))
    for _, alike in rows.groupby(kinds, sort=False):
        clause = tally(alike, in_studies(alike.study) if n_studies > 1 else "")
        yield sentence(f"{clause}: {claims.sizes(alike)}" if rows.metric.nunique() == 1 else clause)


def _at_the_last_epoch(rows: pd.DataFrame, last: pd.DataFrame, several: bool) -> Iterator[str]:
    """Where it changes the standing, or the accuracy whose size the findings give."""
    for name, late in last.groupby("study", sort=False):
        differs = standing(late) != standing(rows[rows.study == name])
        if differs or set(late.metric) == {"accuracy"}:
            where = f" {in_studies([str(name)])}" if several else ""
            size = f": {claims.sizes(late)}" if late.metric.nunique() == 1 else ""
            yield sentence(f"if the last epoch is tested instead{where}, then {tally(late)}{size}")


def _by_standing(tables: Tables, premise: pd.DataFrame) -> dict[int, list[str]]:
    groups, n_studies = {key: list[str]() for key in _STANDINGS}, len(tables.studies)
    judged = tables.verdicts[tables.verdicts.verdict.isin(JUDGED)].reset_index(drop=True)
    deciding = across.deciding(judged)
    for claim, rows in deciding[deciding.claim != PREMISE].groupby("claim", sort=False):
        last = judged[(judged.claim == claim) & ~judged.index.isin(deciding.index)]
        parts = [*_evidence(rows, n_studies), *claims.cautions(rows, tables.studies)]
        parts += _at_the_last_epoch(rows, last, n_studies > 1)
        parts += also_tried(across.deciding(tables.variants), str(claim), n_studies > 1)
        groups[standing(rows)].append(_bullet(str(claim), standing(rows), " ".join(parts)))
    if len(on_data := claims.premise_verdicts(premise)):
        key = standing(on_data, by="dataset")
        groups[key].append(_bullet(PREMISE, key, claims.premise_reading(premise)))
    return {key: found for key, found in groups.items() if found}


def standings(tables: Tables, premise: pd.DataFrame) -> list[str]:
    """Paragraphs that put each claim under the heading that it has earned."""
    reach = " in every study that tests it" if len(tables.studies) > 1 else ""
    lines = {
        f"What {_STANDINGS[key][0].format(reach)}": found
        for key, found in _by_standing(tables, premise).items()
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


def _bullet(claim: str, key: int, evidence: str) -> str:
    """Only a claim that holds is stated as a fact."""
    words = STATEMENTS[claim] if key == HOLDS else f"the paper says that {STATEMENTS[claim]}"
    return f"- {sentence(words)} {evidence}".strip()


def _accuracy(rows: pd.DataFrame, several: bool) -> str:
    """'1.2 to 2.7 points higher in the pretrained study', and whether that may be chance."""
    text = change(rows.effect, "accuracy") + (f" {in_studies(rows.study)}" if several else "")
    if (clear := (clear_sign(rows) != 0).sum()) == len(rows):
        return text
    if not clear:
        return f"{text}, which could be chance"
    return f"{text}, though chance is ruled out in only {clear} of the {len(rows)} comparisons"


def _under_shifts(comparisons: pd.DataFrame) -> pd.DataFrame:
    is_telling = comparisons.why_no_verdict.isna() | (comparisons.why_no_verdict == "")
    return across.deciding(comparisons[comparisons.test_set.isin(SHIFTS) & is_telling])


def _why(comparisons: pd.DataFrame, premise: pd.DataFrame, several: bool) -> str:
    """Where one of dilution's two steps is shown not to do what it is meant to."""
    found, judged = [], claims.premise_verdicts(premise)
    if len(blind := judged.dataset[judged.verdict == "contradicted"]):
        found.append(
            "Dilution is meant to add labels where annotators disagree, but the quality score "
            f"does not find those images in {listing(map(claims.data_title, blind))}."
        )
    rows = _under_shifts(comparisons).query("baseline == 'nss_dilution'")
    if len(rows) and (signs := clear_sign(rows)).max() > 0 <= signs.min():
        found.append(
            "The labels that dilution adds cost more accuracy than random ones: with those, it is "
            f"{_accuracy(rows, several)}. But they come from our own clustering of the pixels, "
            "since the authors' is not released, and theirs may do better."
        )
    return " ".join(found)


def beside_dilution(comparisons: pd.DataFrame, several: bool) -> str:
    """What else bears on the paper's remedy, against it and for it."""
    sentences = {
        "nss_dilution": "Dilution starts from clean labels, and compared with just keeping them "
        "its accuracy is {}.",
        "nss_random_labels": "If its added labels are drawn at random, and not by clustering the "
        "pixels, then compared with human noise its accuracy is {}.",
        "nss_equal_weight": "If every image weighs the same however many labels it has, so that "
        "added labels count for less, then compared with human noise dilution's accuracy is {}.",
    }
    rows = _under_shifts(comparisons).query("baseline != 'nss_dilution'")
    return " ".join(
        words.format(_accuracy(rows[rows.scheme == name], several))
        for name, words in sentences.items()
        if name in set(rows.scheme)
    )


def _beyond(comparisons: pd.DataFrame, several: bool) -> str:
    rows = _under_shifts(comparisons).query("scheme == 'graded_dilution'")
    rivals = {
        "training on those labels as they are": ["one_annotator"],
        "just replacing each label by the likeliest class": ["relabelled"],
        "other simple remedies, such as training on that model's view alone": [*BASELINES],
    }
    found = [
        f"Compared with {title}, accuracy is {_accuracy(some, several)}."
        for title, names in rivals.items()
        if len(some := rows[rows.baseline.isin(names)])
    ]
    opening = (
        "We also try a remedy of our own. It takes one annotator's labels, and spreads each over "
        "the classes that another classifier finds likely for that image."
    )
    return " ".join([opening, *found]) if found else ""


def untested(studies: pd.DataFrame, premise: pd.DataFrame) -> str:
    sentences = ["No study has the paper's own scale: width 64, for 200 epochs on all the images."]
    if waiting := [plan for name, plan in PLANS.items() if name not in set(studies.study)]:
        plans = listing(f"{plan.setting} (the *{plan.title}* study)" for plan in waiting)
        sentences.append(f"We have planned, but not yet run, {plans}.")
    absent = [s.title for n, s in SOURCES.items() if s.side and n not in set(premise.dataset)]
    if absent:
        sentences.append(f"The claim about image quality is not yet tested on {listing(absent)}.")
    return _titled("What is still untested", " ".join(sentences))
