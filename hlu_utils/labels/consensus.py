"""The likely true class of each image, from its votes and, if there is one, a model's scores.

Expectation-maximisation after Dawid and Skene, with the model's scores as each image's prior.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import softmax
from tqdm import tqdm

from hlu_utils.labels.confusions import Ballots, log_likelihoods
from hlu_utils.labels.trust import agree_clearly, recognised_classes, shows_a_floor

ROUNDS = 25
# People and models tend to fail on the same images, so their evidence does not simply add up.
ERROR_CORRELATION = 0.15
VOTE_WEIGHT = 0.8  # beside a trusted model, which finds the errors on hard images least well
_FITTED_TO = 20_000


@dataclass(frozen=True)
class Consensus:
    probabilities: np.ndarray  # (n_images, n_classes)
    is_checked: np.ndarray  # a second vote or a trusted model bears on the image
    may_overrule: bool  # whether the model may, where nobody disputes a label
    keeps_majorities: bool  # for want of anything to judge the annotators by

    def labels(self, majority: np.ndarray) -> np.ndarray:
        """The likeliest class. Between equals, the majority's."""
        belief = self.probabilities
        is_best = belief[np.arange(len(belief)), majority] >= belief.max(axis=1) - 1e-6
        return np.where(is_best, majority, belief.argmax(axis=1))


def as_scores(log_probabilities: np.ndarray) -> np.ndarray:
    """No model is believed that calls a class less likely than one in a million."""
    return log_probabilities.astype(float).clip(min=np.log(1e-6))


def find_consensus(ballots: Ballots, scores: np.ndarray | None = None) -> Consensus:
    """`scores` are out of fold and like logits, on any scale."""
    votes, has_model = ballots.votes, scores is not None
    n_votes = votes.sum(axis=1)
    leaders = votes == votes.max(axis=1, keepdims=True)
    belief = (leaders / leaders.sum(axis=1, keepdims=True)).astype(np.float32)
    prior = _Prior(np.zeros_like(belief) if scores is None else scores, belief)
    logits = prior.logits()
    trusted = has_model and shows_a_floor(logits, votes)
    is_checked = (n_votes > 1) | trusted
    keeps_majorities = not (trusted or agree_clearly(votes, logits if has_model else None))
    # Where most images have several votes, those show how often people err.
    is_judged = has_model and is_checked.mean() > 0.5 and not keeps_majorities
    may_overrule = recognised_classes(logits, votes) & is_judged

    per_image = sparse.csr_array((ballots.times, (ballots.image, np.arange(len(ballots.image)))))
    belief = (votes / n_votes[:, None]).astype(np.float32)
    if trusted:
        belief = (belief + softmax(3 * prior.scores, axis=1)) / 2
    else:  # with noisy votes the fit moves slowly, and must not be caught overrating the model
        prior.start_at(0)
    for _ in tqdm(range(ROUNDS), "Weighing the votes", disable=None, leave=False, delay=1):
        evidence = per_image @ log_likelihoods(ballots, belief, is_checked)
        logits = prior.refit(evidence)
        belief = softmax(logits + evidence, axis=1)

    logits = logits + (VOTE_WEIGHT if trusted else 1) * evidence.astype(float)
    belief = softmax(logits / (1 + ERROR_CORRELATION * (n_votes - 1 + has_model))[:, None], axis=1)
    # Half of the weight keeps an undisputed label on top, and the rest still orders the doubts.
    may_change = may_overrule[votes.argmax(axis=1)] & may_overrule[belief.argmax(axis=1)]
    is_kept = (votes.max(axis=1) == n_votes) & ~may_change
    belief[is_kept] = (0.999 * belief[is_kept] + 1.001 * leaders[is_kept]) / 2
    if keeps_majorities:
        best_leader = (belief * leaders).max(axis=1, keepdims=True).clip(min=1e-30)
        belief = np.where(leaders, belief.clip(min=1e-30), belief.clip(max=0.99 * best_leader))
        belief /= belief.sum(axis=1, keepdims=True)
    return Consensus(belief, is_checked, bool(may_overrule.any()), keeps_majorities)


class _Prior:
    """The scores times a weight, which is 0 for a useless model, plus an offset per class."""

    def __init__(self, scores: np.ndarray, majority: np.ndarray) -> None:
        centred = scores - scores.mean(axis=1, keepdims=True)
        self.scores = (centred / (centred.std() or 1)).astype(np.float32)
        self.rows = np.random.default_rng(0).permutation(len(scores))[:_FITTED_TO]
        self.sizes = self.voted_sizes = majority[self.rows].sum(axis=0)
        self.start_at(2)

    def start_at(self, weight: float) -> None:
        self.weight, self.offsets = np.float32(weight), np.zeros_like(self.sizes)
        for _ in range(10):
            self._match_sizes()

    def logits(self) -> np.ndarray:
        return self.weight * self.scores + self.offsets

    def refit(self, evidence: np.ndarray) -> np.ndarray:
        """A Newton step towards the weight under which the votes are likeliest."""
        scores = self.scores[self.rows]
        logits = self.weight * scores + self.offsets
        before, after = softmax(logits, axis=1), softmax(logits + evidence[self.rows], axis=1)
        curvature = (before * scores**2).sum() - ((before * scores).sum(axis=1) ** 2).sum()
        step = ((after - before) * scores).sum() / max(curvature, 1e-6)
        self.weight = np.float32(max(0, self.weight + np.clip(step, -1, 1)))
        # Left wholly free, the sizes drift until one class swallows its neighbour.
        self.sizes = (self.voted_sizes + after.sum(axis=0)) / 2
        self._match_sizes()
        return self.logits()

    def _match_sizes(self) -> None:
        expected = softmax(self.weight * self.scores[self.rows] + self.offsets, axis=1).sum(axis=0)
        self.offsets += np.log((self.sizes + 0.5) / (expected + 0.5))
