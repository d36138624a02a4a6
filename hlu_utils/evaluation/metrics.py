"""The named metrics. One that is added here is computed from the stored predictions."""

from collections.abc import Iterable

import numpy as np

from hlu_utils.evaluation import scores
from hlu_utils.evaluation.scores import Metric
from hlu_utils.named import Named

METRICS = Named("metric", {
    "accuracy": Metric(
        "Accuracy (%)", "accuracy", " points", scores.is_right, scale=100, bounds=(0, 1)
    ),
    "log_likelihood": Metric(
        "Log-likelihood (nats)", "log-likelihood", " nats", scores.log_likelihood,
        bounds=(-np.inf, 0),
    ),
    "brier": Metric("Brier score", "Brier score", "", scores.brier, bounds=(0, 2)),
    "entropy": Metric("Entropy (bits)", "entropy", " bits", scores.entropy),
    "ece": Metric(
        "Calibration error (%)", "calibration error", " points", scores.calibration_error,
        scale=100, bounds=(0, 1),
    ),
    "human_cross_entropy": Metric(
        "Cross-entropy to votes (nats)", "cross-entropy to the votes", " nats",
        scores.cross_entropy, against_votes=True,
    ),
    "human_total_variation": Metric(
        "Total variation", "total variation from the votes", "",
        scores.total_variation, against_votes=True, bounds=(0, 1),
    ),
    "human_entropy_gap": Metric(
        "Entropy gap (bits)", "the gap to the votes' entropy", " bits",
        scores.entropy_gap, against_votes=True,
    ),
    "human_entropy_correlation": Metric(
        "Entropy rank correlation", "rank correlation with the votes' entropy", "",
        scores.entropy_correlation, against_votes=True, bounds=(-1, 1),
    ),
    "error_auroc": Metric(
        "AUROC for own errors", "AUROC for its own errors", "", scores.error_auroc, bounds=(0, 1)
    ),
})  # fmt: skip
PAPER_METRICS = ("accuracy", "log_likelihood", "brier", "entropy")


def mean_scores(
    names: Iterable[str], log_p: np.ndarray, labels: np.ndarray, votes: np.ndarray | None = None
) -> dict[str, float]:
    return {name: float(METRICS[name].of(log_p, labels, votes).mean()) for name in names}
