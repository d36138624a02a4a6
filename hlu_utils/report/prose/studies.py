"""Chapter 9: the published studies side by side."""

import pandas as pd

from hlu_utils.data.sources import SOURCES
from hlu_utils.evaluation.claims import HEADLINES, PREMISE
from hlu_utils.evaluation.metrics import METRICS
from hlu_utils.evaluation.premise import HARD
from hlu_utils.labels.schemes import title_of
from hlu_utils.models.settings import METHODS
from hlu_utils.report import across, page
from hlu_utils.report.across import PLANS, STUDIES, Tables
from hlu_utils.report.figures.across import SIGNS
from hlu_utils.report.prose import claims, evidence, headlines, variants
from hlu_utils.report.prose.claims import STATEMENTS, in_studies
from hlu_utils.report.wording import (
    TEST_SETS,
    auroc_strength,
    change,
    count,
    listing,
    number,
    scheme,
    sentence,
)


def introduce(studies: pd.DataFrame) -> None:
    lines = dict(zip(studies.study, headlines.study_lines(studies), strict=True))
    page.bullets(
        *(
            (f"**{PLANS[name].question}** " if name in PLANS else "")
            + lines.get(name, f"The *{title}* study has not been run yet.")
            + f" Its profile is `{name}`."
            for name, title in across.titles(studies).items()
        )
    )


def quality_in_the_map(premise: pd.DataFrame) -> str:
    judged = claims.premise_verdicts(premise)
    better = "".join(
        f" It is {row.verdict} on {claims.data_title(row.dataset)}."
        for row in judged[judged.verdict != "contradicted"].itertuples()
    )
    return (
        f"The claim *{PREMISE}* involves no training, so studies on the same images repeat one "
        f"measurement in its row. Further down we test it on other images too.{better}"
    )


def read_map(decided: pd.DataFrame) -> None:
    standings = decided.groupby(["claim", "study"]).apply(
        lambda rows: evidence.standing(rows.assign(study=""))
    )
    text = "Read along a row: a finding that does not depend on the setting has the same signs."
    if decided.study.nunique() > 1:
        differs = standings.groupby("claim").nunique() > 1
        names = [f"*{claim}*" for claim in decided.claim.unique() if differs[claim]]
        found = f"differ on these claims: {'; '.join(names)}" if names else "agree on every claim"
        text += f" The finished studies' verdicts {found}."
    repeats = decided.study[decided.claim == PREMISE].nunique() > 1
    on_quality = quality_in_the_map(across.published("premise")) if repeats else ""
    page.say(text, on_quality, claims.at_the_best_epoch(decided, several=True))


def read_effects(verdicts: pd.DataFrame) -> None:
    """The claims of the headline comparisons, each from all its comparisons in every study."""
    lines = []
    for comparison, metric in HEADLINES:
        rows = verdicts[(verdicts.comparison == comparison) & (verdicts.metric == metric)]
        if (rows := rows[rows.verdict.isin(claims.JUDGED)]).empty:
            continue
        sentences = [f"**{sentence(f'the paper says that {STATEMENTS[rows.claim.iloc[0]]}')}**"]
        for (name, checkpoint), found in rows.groupby(["study", "checkpoint"], sort=False):
            where = in_studies([name])
            if rows.checkpoint[rows.study == name].nunique() > 1:
                where += f" at the {checkpoint} epoch"
            tally = claims.tally(found, where, with_places=True)
            sentences.append(sentence(f"{tally}: {claims.sizes(found)}"))
        lines.append("\n  - ".join(sentences))
    page.say("The figure shows one method under one shift. Counting all of them, we find this.")
    page.bullets(*lines)


def _moves(rows: pd.DataFrame, own: pd.DataFrame) -> list[str]:
    """Which of one claim's variants add or remove all its support, or all its contradiction."""
    by_variant = rows.groupby("variant", sort=False).verdict.agg(set)
    words = {
        "supported": ("gains support", "loses its support"),
        "contradicted": ("is contradicted at least once", "is no longer contradicted"),
    }
    found = []
    for verdict, (gained, lost) in words.items():
        had = verdict in set(own.verdict)
        if moved := [str(name) for name, now in by_variant.items() if (verdict in now) != had]:
            found.append(f"{lost if had else gained} with {listing(map(scheme, moved))}")
    return found


def _side_by_side(rows: pd.DataFrame) -> pd.DataFrame:
    """A row per scheme and metric, and a column per shift."""
    cells: dict[str, dict[str, str]] = {}
    for row in rows.itertuples():
        first, _, method = row.comparison.partition(" - ")[0].partition("/")
        name = f"{title_of(first)}, {METHODS[method].title}" if method else title_of(first)
        if rows.metric.nunique() > 1:
            name += f": {METRICS[row.metric].noun}"
        cell = f"{number(row.effect, row.metric, '+z')}\N{NO-BREAK SPACE}{SIGNS[row.verdict]}"
        cells.setdefault(name, {})[TEST_SETS[row.test_set].capitalize()] = cell
    return pd.DataFrame(cells).T


def read_variants(varied: pd.DataFrame, decided: pd.DataFrame) -> None:
    """Each variant beside the comparisons whose place it takes."""
    if varied.empty:
        page.say("No published study has a variant.")
        return
    groups = [
        (str(claim), in_studies([str(name)]), rows, variants.replaced_by(rows, decided))
        for (name, claim), rows in varied.groupby(["study", "claim"], sort=False)
    ]
    changes = [
        f"For {variants.network(rows)}, the claim *{claim}* {', and '.join(moves)}."
        for claim, _, rows, own in groups
        if len(own) and (moves := _moves(rows, own))
    ]
    page.say(
        f"**A detail matters for {count(len(changes), 'claim')}, of {len(groups)} with variants.** "
        + " ".join(changes)
        if changes
        else "**No variant changes whether its claim is supported or contradicted.**"
    )
    for claim, where, rows, own in groups:
        page.say(f"**{sentence(f'the paper says that {STATEMENTS[claim]}')}**")
        units = listing(
            METRICS[name].noun + (METRICS[name].unit and f" (in{METRICS[name].unit})")
            for name in rows.metric.unique()
        )
        baseline = title_of(rows.comparison.iloc[0].partition(" - ")[2])
        caption = f"The change in {units} against the plain network on '{baseline}', {where}."
        if set(own.interval_over) == {"seeds"} != set(rows.interval_over):
            caption += " Only the variant's verdicts allow for the choice of test images."
        page.table(_side_by_side(pd.concat([own, rows])), caption)


def read_curves(curves: pd.DataFrame) -> None:
    last = curves[curves.epoch == curves.groupby("study").epoch.transform("max")]
    ends = last.pivot_table("true_validation_accuracy", "study", "scheme", sort=False)
    ends = ends.reindex(columns=["nss_dilution", "human_noise"]).dropna()
    gaps = [
        f"{change(pd.Series([row.nss_dilution - row.human_noise]), 'accuracy')} "
        + in_studies([row.Index])
        for row in ends.itertuples()
    ]
    page.say(
        "Memorisation shows as a curve that climbs on the right while the same scheme's curve "
        "turns down on the left. "
        + (
            f"By the last epoch, dilution's accuracy on the left, compared with that of human "
            f"noise, is {listing(gaps)}."
            if gaps
            else ""
        ),
        claims.memorisation(curves, several=True),
    )


def choice_of_epoch(lost: pd.DataFrame, verdicts: pd.DataFrame) -> None:
    """`lost` has a row per study: the accuracy given up at the chosen and at the last epoch."""
    if lost.empty:
        return
    table = (100 * lost).map("{:.1f}".format)
    table.columns = ["At the chosen epoch", "At the last epoch"]
    page.table(
        table.rename(index=lambda name: sentence(STUDIES.get(name, str(name)))[:-1]),
        "Points of accuracy on the true validation labels that human noise gives up against its "
        "peak, as the mean over seeds. The peak is picked on those same images, so it is a little "
        "too high.",
    )
    if not (names := across.tested_at_best(verdicts)):
        page.say("So far, every finished study tests only its last epoch.")
        return
    page.say(
        f"The best epoch gives the verdicts {in_studies(names)}, and the figures of the effects "
        "show the last one beside it.",
        *(
            _cost_of_choice(name, lost.chosen[name], verdicts)
            for name in names
            if name in lost.index
        ),
    )


def _cost_of_choice(name: str, cost: float, verdicts: pd.DataFrame) -> str:
    where = in_studies([name])
    if not round(100 * cost, 1):
        return sentence(f"{where}, the noisy labels choose the epoch as well as true ones would")
    text = (
        f"Choosing the epoch on noisy labels costs human noise {100 * cost:.1f} points on average "
        f"{where}. At the best epoch, a lead for dilution of that size could come from its clean "
        "validation labels alone."
    )
    is_lead = (verdicts.comparison == "nss_dilution - human_noise") & (verdicts.study == name)
    leads = verdicts[is_lead & (verdicts.metric == "accuracy")].dropna(subset="effect")
    for checkpoint, words in (
        ("best", "Under the shifts, its accuracy there is"),
        ("last", "At the last epoch, which no labels choose, it is"),
    ):
        if len(effects := leads.effect[leads.checkpoint == checkpoint]):
            text += f" {words} {change(effects, 'accuracy')}."
    return text


def _entropy_at_both_epochs(verdicts: pd.DataFrame) -> str:
    """At the last epoch, all the schemes of a study have trained equally long."""
    is_dilution = verdicts.comparison.str.startswith("nss_dilution - ")
    rows = verdicts[is_dilution & (verdicts.metric == "entropy")].dropna(subset="effect")
    return " ".join(
        f"Against {scheme(str(comparison).partition(' - ')[2])}, dilution's entropy is "
        + listing(
            f"{change(tested.effect, 'entropy')} at the {checkpoint} epoch"
            for checkpoint, tested in some.groupby("checkpoint")
        )
        + "."
        for comparison, some in rows.groupby("comparison", sort=False)
    )


def read_best_epochs(curves: pd.DataFrame, verdicts: pd.DataFrame) -> None:
    """Schemes are compared at different epochs, which bears on their entropy."""
    is_tested = curves.study.isin(across.tested_at_best(verdicts))
    lines = []
    for name, rows in curves[curves.is_best & is_tested].groupby("study", sort=False):
        ends = rows.groupby("scheme", sort=False).epoch.agg(["min", "max"])
        spans = (
            " to ".join(map(str, dict.fromkeys(span))) + f" for {scheme(str(key))}"
            for key, span in ends.iterrows()
        )
        epochs = sentence(f"{in_studies([str(name)])}, the best epoch is {listing(spans)}")
        lines.append(f"{epochs} {_entropy_at_both_epochs(verdicts[verdicts.study == name])}")
    if lines:
        page.say(
            "A network tends to grow more certain as it trains on. So where two schemes stop at "
            "different epochs, that alone may explain a difference in entropy. It does not explain "
            "one that remains at the last epoch, when all have trained equally long."
        )
        page.bullets(*lines)


def premise_title(dataset: str, reference: str) -> str:
    return f"{claims.data_title(dataset)}: {HARD[reference]}"


def read_premise(premise: pd.DataFrame) -> None:
    lines = []
    for _, row in claims.premise_verdicts(premise).iterrows():
        same = premise[(premise.dataset == row.dataset) & (premise.reference == row.reference)]
        by_class = same.auroc[same.selector == "class_alone"].iloc[0]
        lines.append(
            f"On {claims.data_title(row.dataset)}, BRISQUE {auroc_strength(row)}, so the claim is "
            f"*{row.verdict}*. Its AUROC is {row.auroc:.3f} overall and "
            f"{row.auroc_within_class:.3f} within classes, and the class alone has {by_class:.3f}."
        )
    page.say("The claim needs BRISQUE's whole interval to lie right of the dashed line.")
    page.bullets(*lines)
    sides = [SOURCES[name].side for name in premise.dataset.unique() if SOURCES[name].side]
    if sides and max(filter(None, sides)) <= 32:
        page.say("BRISQUE was made for far larger photographs, so this holds for tiny images only.")


def answer(tables: Tables, premise: pd.DataFrame) -> None:
    page.say(*headlines.standings(tables, premise), headlines.untested(tables, premise))
