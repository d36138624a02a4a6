"""The findings for the front page and the README. Each covers every comparison of its claim."""

from collections.abc import Iterator

import pandas as pd

from hlu_utils.data.sources import SOURCES
from hlu_utils.evaluation.claims import PREMISE
from hlu_utils.report import across
from hlu_utils.report.across import PLANS, STUDIES, Tables
from hlu_utils.report.prose import claims
from hlu_utils.report.prose.asides import beside_dilution, explanations, our_remedy
from hlu_utils.report.prose.claims import JUDGED, STATEMENTS, in_studies, tally
from hlu_utils.report.prose.variants import also_tried
from hlu_utils.report.wording import count, listing, sentence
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
    further = tables.comparisons
    paragraphs = [
        _in_short(tables, groups),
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
    deciding, varied = across.deciding(judged), across.deciding(tables.variants)
    for claim, rows in deciding[deciding.claim != PREMISE].groupby("claim", sort=False):
        last = judged[(judged.claim == claim) & ~judged.index.isin(deciding.index)]
        parts = [*_evidence(rows, n_studies), *claims.cautions(rows, tables.studies)]
        parts += _at_the_last_epoch(rows, last, n_studies > 1)
        bullet = _bullet(str(claim), standing(rows), " ".join(parts))
        tried = also_tried(varied[varied.claim == claim], rows, tables.studies, n_studies > 1)
        groups[standing(rows)].append("\n  - ".join(filter(None, [bullet, " ".join(tried)])))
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
    return f"- **{sentence(words)}** {evidence}".strip()


def untested(studies: pd.DataFrame, premise: pd.DataFrame) -> str:
    sentences = ["No study has the paper's own scale: width 64, for 200 epochs on all the images."]
    if waiting := [plan for name, plan in PLANS.items() if name not in set(studies.study)]:
        plans = listing(f"{plan.setting} (the *{plan.title}* study)" for plan in waiting)
        sentences.append(f"We have planned, but not yet run, {plans}.")
    absent = [s.title for n, s in SOURCES.items() if s.side and n not in set(premise.dataset)]
    if absent:
        sentences.append(f"The claim about image quality is not yet tested on {listing(absent)}.")
    return _titled("What is still untested", " ".join(sentences))
