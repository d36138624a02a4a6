"""A study's main findings in a few lines, for the front page and the README."""

import pandas as pd

from hlu_utils.evaluation.claims import PREMISE, overall_verdicts
from hlu_utils.evaluation.statistics import paired_difference
from hlu_utils.report.wording import auroc_reading, effect
from hlu_utils.study.parameters import METHODS, Parameters


def headlines(per_seed: pd.DataFrame, claims: pd.DataFrame, params: Parameters) -> str:
    """Markdown. The questions are fixed; one that the study cannot answer is left out."""
    method = params.methods[0]

    def answer(first: str, second: str, metric: str = "accuracy", shift: str = "corruption") -> str:
        found = paired_difference(per_seed, metric, shift, (first, method), (second, method))
        return effect(found, metric) if found.n else ""

    # The paper's main claim is given whole, since its parts need not point the same way.
    remedy = ("nss_dilution", "human_noise")
    rotated = answer(*remedy, shift="rotation")
    parts = (answer(*remedy, "entropy"), answer(*remedy), rotated and f"on rotations, {rotated}")

    premise = claims.set_index("claim").loc[PREMISE].rename({"effect": "auroc"})
    graders = {"encoder": "a pretrained encoder", "network": "our own network"}
    grader = graders[params.probability_source]
    answers = {
        "Does BRISQUE find the images that annotators get wrong?": (
            f"it {auroc_reading(premise)}" if pd.notna(premise.auroc) else ""
        ),
        "Worst-case human labels against clean ones:": answer("human_noise", "clean"),
        "The paper's dilution against that worst case:": "; ".join(filter(None, parts)),
        "Its pool against a random one:": answer("nss_dilution", "random_dilution", "entropy"),
        f"One annotator's labels graded by {grader}, against the same labels ungraded:": answer(
            "graded_dilution", "one_annotator"
        ),
    }
    lines = [
        f"- **{question}** {text[0].upper()}{text[1:]}."
        for question, text in answers.items()
        if text
    ]
    tally = overall_verdicts(claims).value_counts()
    lines.append(
        f"- **Of the paper's {tally.sum()} claims:** {tally.get('supported', 0)} supported and "
        f"{tally.get('contradicted', 0)} contradicted in every comparison; the rest are mixed or "
        "undecided."
    )
    basis = f"Unless noted, effects are the {METHODS[method]} network's, on corrupted test images."
    return "\n".join([*lines, "", basis])
