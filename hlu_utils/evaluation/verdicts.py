"""The rules that turn an interval into a verdict, and several verdicts into one."""

from collections.abc import Callable, Iterable

from hlu_utils.evaluation.metrics import METRICS
from hlu_utils.evaluation.statistics import Interval

SUPPORTED, CONTRADICTED, INCONCLUSIVE = "supported", "contradicted", "inconclusive"
NO_USEFUL_EFFECT = "no useful effect"  # the interval holds zero, but stops short of the margin
NO_VERDICT, NOT_RUN, MIXED = "no verdict", "not run", "mixed"

MARGINS = {"accuracy": 0.01, "entropy": 0.05, "log_likelihood": 0.05, "brier": 0.01}
BETTER = {"log_likelihood": 1, "brier": -1}
FEWEST_SEEDS = 3
FEWEST_IMAGES = 50  # below this, one test image moves accuracy by over twice its margin
CHANCE_AUROC, USEFUL_AUROC = 0.5, 0.55

# A rule sees the effect on one shift, the effects on both, and the metric.
Rule = Callable[[Interval, list[Interval], str], str]


def why_no_verdict(metric: str, seeds: int, images: int, clean_is_majority: bool) -> str:
    """Every reason to draw no conclusion from a comparison. Empty if there is none."""
    needs_truth = metric != "entropy" and not METRICS[metric].against_votes
    reasons = {
        f"fewer than {FEWEST_SEEDS} seeds": seeds < FEWEST_SEEDS,
        f"fewer than {FEWEST_IMAGES} images in each test": images < FEWEST_IMAGES,
        "no true labels to score against": clean_is_majority and needs_truth,
    }
    return "; ".join(reason for reason, applies in reasons.items() if applies)


def _verdict(supported: bool, contradicted: bool, too_small: bool = False) -> str:
    if supported or contradicted:
        return SUPPORTED if supported else CONTRADICTED
    return NO_USEFUL_EFFECT if too_small else INCONCLUSIVE


def above_zero(effect: Interval, _: list[Interval], metric: str) -> str:
    return _verdict(effect.low > 0, effect.high < 0, effect.high < MARGINS[metric])


def below_zero(effect: Interval, both: list[Interval], metric: str) -> str:
    return above_zero(effect.times(-1), both, metric)


def not_zero(effect: Interval, _: list[Interval], metric: str) -> str:
    is_small = effect.low > -MARGINS[metric] and effect.high < MARGINS[metric]
    return _verdict(effect.low > 0 or effect.high < 0, False, is_small)


def no_gain(effect: Interval, _: list[Interval], metric: str) -> str:
    gain = effect.times(BETTER[metric])
    return _verdict(gain.high < MARGINS[metric], gain.low > MARGINS[metric])


def not_worse_on_both(_: Interval, both: list[Interval], metric: str) -> str:
    gains = [effect.times(BETTER[metric]) for effect in both]
    return _verdict(any(gain.low > 0 for gain in gains), all(gain.high < 0 for gain in gains))


def premise_verdict(low: float, high: float) -> str:
    """From the ends of an AUROC's interval."""
    return _verdict(low > USEFUL_AUROC, high < CHANCE_AUROC, high < USEFUL_AUROC)


def direction(low: float, high: float, why_none: str) -> str:
    """For a comparison about which the paper claims nothing."""
    if why_none:
        return NO_VERDICT
    return "higher" if low > 0 else "lower" if high < 0 else "no clear change"


def standing(verdicts: Iterable[str]) -> str:
    """One word for all of a claim's comparisons in a study."""
    found = set(verdicts)
    if SUPPORTED in found and found & {CONTRADICTED, NO_USEFUL_EFFECT}:
        return MIXED
    strongest_first = (SUPPORTED, CONTRADICTED, NO_USEFUL_EFFECT, INCONCLUSIVE, NO_VERDICT)
    return next((word for word in strongest_first if word in found), NOT_RUN)


def account_verdicts(entropy: Interval, accuracy: Interval, gap: float) -> tuple[str, str]:
    """Shuffling dilution's labels should undo half its `gap` in entropy, and cost no accuracy."""
    return (
        _verdict(entropy.low >= gap / 2, entropy.high < gap / 2),
        _verdict(accuracy.low >= 0, accuracy.high < 0),
    )
