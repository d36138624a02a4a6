"""`python -m benchmarks.audit_accuracy [CASE ...]`: hlu audit beside its peers, truth hidden.

It renews those cases' rows of book/published/audit.csv. It needs the extras `encoder` and `peers`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import click
import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from scipy.stats import spearmanr

from benchmarks import audit_peers
from hlu_utils import Study, shipped
from hlu_utils.data.dataset import Annotations
from hlu_utils.data.images import resize
from hlu_utils.data.votes import majority_labels
from hlu_utils.diluting.diluter import network_log_probabilities
from hlu_utils.labels.confusions import Ballots
from hlu_utils.labels.consensus import find_consensus
from hlu_utils.models.ridge_probe import leave_one_out_scores
from hlu_utils.spreadsheets import csv_bytes
from tools.premise import Voted
from tools.protocol import out_option

TABLE = shipped.PUBLISHED / "audit.csv"
FEWEST_LABELS = 20  # of an annotator whose accuracy is ranked


@dataclass(frozen=True)
class Case:
    images: np.ndarray
    features: np.ndarray
    given: Annotations
    truth: np.ndarray
    is_named: bool = True
    network: Callable[[np.ndarray], np.ndarray] | None = None  # log probabilities, from labels


def cifar10(out: str, n_votes: int) -> Case:
    study = Study("cpu", output_dir=out, probability_source="network")
    inputs, data = study.inputs, study.dataset
    given, images = data.annotations, data.annotated.images
    kept = given.annotator < n_votes
    given = Annotations(given.image[kept], given.annotator[kept], given.label[kept], ())

    def network(_: np.ndarray) -> np.ndarray:
        """The published one, which was fitted to the first annotator."""
        labelling = study.grid.runs_of("graded_dilution")[0].labelling
        first = inputs.starting_labels(labelling, 0)[0]
        return inputs.log_probabilities(labelling, first, "annotated")

    # Part by part, so that they are the arrays that the pretrained study keeps.
    features = data.in_annotated_order(
        *(inputs.features(p.images) for p in (data.train, data.validation))
    )
    return Case(images, features, given, data.annotated.labels, network=network)


def further(out: str, dataset: str) -> Case:
    inputs = Voted.of(dataset, out)
    voted, given = inputs.voted, inputs.dataset.annotations
    case = Case(voted.images, inputs.voted_features(), given, voted.labels)
    if dataset == "fashion_mnist":
        rng, classes = np.random.default_rng(0), np.arange(voted.votes.shape[1])
        drawn = [rng.choice(classes.repeat(row), 3, replace=False) for row in voted.votes]
        return replace(case, given=Annotations.from_columns(np.array(drawn), ()), is_named=False)
    rows = pd.Index(voted.names).get_indexer(inputs.dataset.annotated.names)
    case = replace(case, given=replace(given, image=rows[given.image]))
    if dataset == "cifar100":
        return case

    def network(labels: np.ndarray) -> np.ndarray:
        small = np.array([resize(image, 32) for image in voted.images])
        return network_log_probabilities(small, labels, voted.votes.shape[1], inputs.store.keep)

    return replace(case, network=network)


CASES: dict[str, Callable[[str], Case]] = {
    "cifar10_three_votes": partial(cifar10, n_votes=3),
    "cifar10_one_vote": partial(cifar10, n_votes=1),
    "labelme": partial(further, dataset="labelme"),
    "cifar100_one_vote": partial(further, dataset="cifar100"),
    "fashion_mnist_three_votes": partial(further, dataset="fashion_mnist"),
}


def calibrated(scores: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """With the temperature that best predicts the votes. CROWDLAB needs it; ours is the same."""
    scores = scores.astype(float) / scores.std()

    def loss(weight: float) -> float:
        return -(votes[:10_000] * log_softmax(weight * scores[:10_000], axis=1)).sum()

    return softmax(minimize_scalar(loss, bounds=(0.01, 10)).x * scores, axis=1)


def verdicts(case: Case) -> Iterator[tuple[str, str, audit_peers.Verdict]]:
    given = case.given
    votes = given.votes(len(case.truth), case.truth.max() + 1)
    ballots = Ballots.named(given, votes) if case.is_named else Ballots.unnamed(votes)
    has_several = votes.sum() > len(votes)  # without which the peers have nothing to work on
    yield "none", "majority", audit_peers.majority(given, votes)
    if has_several:
        yield "none", "dawid_skene", audit_peers.dawid_skene(given)
    yield "none", "hlu_audit", audit_peers.ours(ballots, None)

    targets = find_consensus(ballots).probabilities
    pixels = np.array([resize(image, 8).ravel() for image in case.images])
    scores = {"encoder": leave_one_out_scores(case.features, targets)}
    if case.network:
        scores["network"] = case.network(majority_labels(votes)).astype(float).clip(min=-13.8)
    scores["pixels"] = leave_one_out_scores(pixels, targets)
    for model, values in scores.items():
        probabilities = calibrated(values, votes)
        yield model, "model_alone", (values.argmax(axis=1), probabilities.max(axis=1), None)
        if has_several:
            yield model, "crowdlab", audit_peers.crowdlab(given, probabilities)
        yield model, "hlu_audit", audit_peers.ours(ballots, probabilities)


def measures(case: Case, verdict: audit_peers.Verdict) -> dict[str, float]:
    (labels, confidence, accuracy), given = verdict, case.given
    is_wrong = labels != case.truth
    gaps = np.bincount((15 * confidence).astype(int).clip(max=14), confidence - ~is_wrong)
    shuffled = np.random.default_rng(0).permutation(len(labels))  # for equal confidences
    first = shuffled[np.argsort(confidence[shuffled], kind="stable")][: len(labels) // 10]
    found = {
        "wrong": is_wrong.mean(),
        "expected_wrong": 1 - confidence.mean(),
        "calibration_error": abs(gaps).sum() / len(labels),
        "found_in_first_tenth": is_wrong[first].sum() / is_wrong.sum(),
    }
    n_labels = np.bincount(given.annotator)
    if accuracy is not None and (busy := n_labels >= FEWEST_LABELS).sum() > 3:
        true = np.bincount(given.annotator, given.label == case.truth[given.image]) / n_labels
        found["annotator_rank_correlation"] = spearmanr(accuracy[busy], true[busy]).statistic
    return found


@click.command(help=__doc__)
@click.argument("cases", nargs=-1, type=click.Choice(list(CASES)))
@out_option
def main(cases: tuple[str, ...], out: str) -> None:
    for name in cases or CASES:
        case = CASES[name](out)
        rows = pd.DataFrame(
            {"case": name, "model": model, "method": method} | measures(case, verdict)
            for model, method, verdict in verdicts(case)
        ).round(4)
        click.echo(rows.to_string(index=False))
        kept = dict(iter(pd.read_csv(TABLE).groupby("case"))) if TABLE.exists() else {}
        kept[name] = rows
        TABLE.write_bytes(csv_bytes(pd.concat(kept[each] for each in CASES if each in kept)))


if __name__ == "__main__":
    main()
