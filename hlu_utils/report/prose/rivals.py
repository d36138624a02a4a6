"""Graded dilution against the simpler ways. Each table has its accuracy minus theirs."""

import pandas as pd

from hlu_utils.evaluation.claims import MARGINS
from hlu_utils.report.prose.comparisons import clear_sign, is_negligible, reasons_for_no_verdict
from hlu_utils.report.wording import change, listing, scheme

WEAK = "does worse than the labels as they are, so a lead over it says little"
_AS_GIVEN = ("one_annotator", "human_noise", "clean")  # a study has one of them, by its data


def weak(rivals: pd.DataFrame) -> list[str]:
    """Those that graded dilution leads by clearly more than it leads the labels as they are."""
    plain = rivals[rivals.baseline.isin(_AS_GIVEN)].set_index("test_set").high
    lags = (rivals.low > rivals.test_set.map(plain)).groupby(rivals.baseline, sort=False).all()
    return list(lags.index[lags])


def _ahead_and_behind(rivals: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Per rival, whether graded dilution is clearly so on any kind of test image."""
    signs = clear_sign(rivals).groupby(rivals.baseline, sort=False)
    return signs.max() > 0, signs.min() < 0


def winner(rivals: pd.DataFrame) -> str:
    """The best of the rivals that clearly win somewhere and clearly lose nowhere, if any does."""
    is_ahead, is_behind = _ahead_and_behind(rivals)
    gains = rivals.groupby("baseline", sort=False).effect.mean()[is_behind & ~is_ahead]
    return str(gains.idxmin()) if len(gains) else ""


def recommendation(rivals: pd.DataFrame) -> str:
    if reasons := reasons_for_no_verdict(rivals):
        return f"We recommend none of them, because {reasons[0]}."
    is_ahead, is_behind = _ahead_and_behind(rivals)
    leads = rivals[(clear_sign(rivals) > 0) & ~rivals.baseline.map(is_behind)]
    beaten = list(leads.baseline[leads.test_set != "clean"].unique())
    narrow = leads[~leads.baseline.isin(beaten)]
    is_close = is_negligible(rivals).groupby(rivals.baseline, sort=False).all()
    if best := winner(rivals):
        advice = (
            f"**In that setting we recommend {scheme(best)}.** It is "
            f"{'a little' if is_close[best] else 'clearly'} more accurate than graded dilution on "
            "at least one kind of test image, and clearly less accurate on none."
        )
    elif len(level := is_ahead.index[~is_ahead]):
        advice = (
            f"Graded dilution is not clearly more accurate than {' or '.join(map(scheme, level))} "
            "on any kind of test image, so **nothing here argues against the simpler way**."
        )
    elif len(mixed := is_behind.index[is_behind]):
        advice = (
            f"Graded dilution is clearly more accurate than {listing(map(scheme, mixed))} on some "
            "kinds of test image and clearly less so on others, so **there is no winner**."
        )
    elif len(narrow):
        advice = "**Under the shifts, graded dilution is not clearly the best.**"
    else:
        advice = "**Of those that we compare, graded dilution does best.**"
    far_behind = [name for name in beaten if not is_close[name]]
    caveats = [f"But {scheme(name)} {WEAK}." for name in weak(rivals) if name in far_behind]
    parts = [advice, _leads(far_behind, narrow), *caveats, _negligible(is_close)]
    return " ".join(filter(None, parts))


def _leads(beaten: list[str], narrow: pd.DataFrame) -> str:
    found = []
    if len(narrow):
        found.append(
            f"Graded dilution's lead over {listing(map(scheme, narrow.baseline))} is clear only on "
            f"unshifted images, where its accuracy is {change(narrow.effect, 'accuracy')}."
        )
    if beaten:
        found.append(
            f"Graded dilution clearly beats {listing(map(scheme, beaten))} under at least one "
            "shift, and clearly loses to none of those on any kind of test image."
        )
    return " ".join(found)


def _negligible(is_close: pd.Series) -> str:
    if not is_close.any():
        return ""
    return (
        f"Graded dilution's differences from {listing(map(scheme, is_close.index[is_close]))} are "
        f"all clearly under {100 * MARGINS['accuracy']:g} point, which is too little to matter."
    )
