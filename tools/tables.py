"""The published tables that span several studies, each with a first column that names the study."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hlu_utils.data.votes import confusion_counts, wrong_votes
from hlu_utils.evaluation import claims
from hlu_utils.evaluation.metrics import entropy, entropy_bits, tempered
from hlu_utils.evaluation.statistics import Interval
from hlu_utils.labels.assigners import ASSIGNERS, Ranker
from hlu_utils.labels.dilution import other_classes, shares
from hlu_utils.labels.schemes import AUTHORS_SCHEMES, BASELINES, Labelling
from hlu_utils.study.premise import clean_inputs, labellings, pieces_in_use
from hlu_utils.study.records import Predictions
from hlu_utils.study.results import Results
from hlu_utils.study.runs import CLEAN
from hlu_utils.study.study import Study

NOISE, NSS, ONE = "human_noise", "nss_dilution", "one_annotator"
_AUTHORS = [*AUTHORS_SCHEMES, "nss_dilution_clusters100"]
_CONTROLS = ["nss_copies", "nss_random_labels", "nss_equal_weight", "nss_shuffled"]
_VOTES_KEPT = ["human_dilution", "majority_vote", "vote_shares"]
# Each baseline, and the schemes that are set against it.
_FURTHER = {
    "clean": [NOISE, NSS, *_AUTHORS, "nss_dilution_clusters10", *_VOTES_KEPT],
    NOISE: [NSS, *_AUTHORS, "nss_dilution_clusters10", *_CONTROLS],
    NSS: [
        *_CONTROLS,
        *_AUTHORS,
        "nss_dilution_clusters10",
        "nss_dilution_pool10",
        "nss_dilution_pool70",
    ],
    "human_dilution": ["majority_vote", "vote_shares"],
    "nss_random_labels": ["semantic_dilution"],
} | {rival: ["graded_dilution"] for rival in ("relabelled", *BASELINES)}
_FROM_ONE_ANNOTATOR = [
    f"{ONE}_nss",
    "graded_dilution",
    "graded_dilution_network",
    f"{ONE}_distilled",
]
# The scheme whose place each variant takes, and the method, if it has one of its own.
_VARIANTS = {
    "human_noise_full_penalty": (NOISE, "duq"),
    "synthetic_noise_exact": ("synthetic_noise", None),
    "synthetic_noise_original": ("synthetic_noise", None),
    "human_noise_shuffled": ("synthetic_noise", None),
    "feature_density_dilution": ("density_dilution", None),
    "nss_release": (NSS, None),
    "nss_release_soft": (NSS, None),
}
_NOISES = ["synthetic_noise", NOISE, "synthetic_noise_exact", "synthetic_noise_original"]
_NOISES += ["human_noise_shuffled"]
_CURVES = ["scheme", "seed", "epoch", "true_validation_accuracy", "wrong_labels_learnt", "is_best"]
# `long` at other widths. They serve chapter 9's ladder, and are no further votes on a claim.
RUNGS = ("narrow", "wide")


def tables_of(studies: Mapping[str, Study]) -> dict[str, pd.DataFrame]:
    makers: dict[str, Callable[[Study], pd.DataFrame]] = {
        "studies": about,
        "runs": runs,
        "verdicts": lambda study: study.verdicts().drop(columns="study"),
        "comparisons": lambda study: at_each_checkpoint(study, comparisons),
        "variants": lambda study: at_each_checkpoint(study, variants),
        "account": lambda study: at_each_checkpoint(study, account),
        "curves": curves,
    }
    tables = {}
    for name, table_of in makers.items():
        keys = [key for key in studies if name == "runs" or key not in RUNGS]
        parts = {key: table_of(studies[key]) for key in keys}
        stacked = pd.concat(parts, names=["study"])
        tables[name] = stacked.reset_index("study").reset_index(drop=True)
    # It needs k-means, which is slow and stored for the first study alone.
    first = next(iter(studies))
    matches = assigners(studies[first]).rename_axis("assigner")
    tables["assigners"] = matches.reset_index(name="wrong_votes_matched").assign(study=first)
    return tables


def at_each_checkpoint(
    study: Study, table_of: Callable[[Study, str], pd.DataFrame]
) -> pd.DataFrame:
    checkpoints = sorted(study.params.checkpoints)
    frames = [table_of(study, each).assign(checkpoint=each) for each in checkpoints]
    return pd.concat(frames, ignore_index=True)


def about(study: Study) -> pd.DataFrame:
    """With the share of each noisy scheme's wrong labels that are of one class."""
    params = study.params
    row = {"scale": study.scale, "dataset": params.dataset, "seeds": len(params.seeds)}
    for name in _NOISES:
        seeds = params.seeds if name in params.schemes else ()
        given = (study.weights(name, seed).argmax(axis=1) for seed in seeds)
        wrong = (pd.Series(labels[labels != study.data.labels]) for labels in given)
        largest = pd.Series([labels.value_counts(normalize=True).max() for labels in wrong])
        row[f"{name}_in_one_class"] = largest.mean()
    return pd.DataFrame([row | {"backbone": params.backbone}])


def runs(study: Study) -> pd.DataFrame:
    """A record does not name its study, since several studies may share it."""
    rows = [(*run.name, record["key"]) for run, record in study.records().items()]
    return pd.DataFrame(rows, columns=["scheme", "method", "seed", "key"])


def curves(study: Study) -> pd.DataFrame:
    """Of the first method. A record of version 1 has no rows."""
    table = study.results().curves()
    is_watched = table.scheme.isin(["clean", NOISE, "random_dilution", NSS, "nss_release"])
    watched = table.loc[is_watched & (table.method == study.params.methods[0]), _CURVES]
    return watched.dropna(subset="true_validation_accuracy").round(4)


def _against(results: Results, baseline: str, schemes: list[str], *more: Iterable) -> pd.DataFrame:
    pairs = [((scheme, "vanilla"), (baseline, "vanilla")) for scheme in schemes]
    return results.comparisons(pairs, *more).drop(columns="differs")


def comparisons(study: Study, checkpoint: str) -> pd.DataFrame:
    results, tested = (
        study.results(checkpoint),
        (("accuracy", "entropy"), ("clean", *claims.SHIFTS)),
    )
    gains = _against(results, study.inputs.summary.one_annotator, _FROM_ONE_ANNOTATOR, *tested)
    others = (_against(results, *sides, *tested) for sides in _FURTHER.items())
    hedging = _against(results, "clean", [NOISE, "label_smoothing"], ["log_likelihood"])
    frames = [gains.assign(baseline=ONE), *others, hedging]
    return pd.concat([frame for frame in frames if len(frame)] or frames)


def variants(study: Study, checkpoint: str) -> pd.DataFrame:
    return judge_variants(study.evidence(checkpoint), study.params.schemes)


def judge_variants(evidence: claims.Evidence, schemes: Sequence[str]) -> pd.DataFrame:
    """The claims again, with one of our own choices made another way."""
    evidence, replacing = replace(evidence, methods=evidence.methods[:1]), dict(_VARIANTS)
    replacing |= {name: (NSS, None) for name in schemes if name.startswith(f"{NSS}_clusters")}
    # Random dilution keeps the study's own clusters, so two things would differ.
    planned, rows = claims.claims(evidence.methods).query("baseline != 'random_dilution'"), []
    for _, of_claim in planned.groupby("claim", sort=False):
        for name in (name for name in schemes if name in replacing):
            replaced, method = replacing[name]
            is_rival = of_claim.method != of_claim.baseline_method
            fits = (of_claim.scheme == replaced) & (
                of_claim.method == method if method else ~is_rival
            )
            names = {"variant": name, "replaces": "/".join(filter(None, [replaced, method]))}
            rows += [
                row | names for row in claims.judge(of_claim[fits].assign(scheme=name), evidence)
            ]
    columns = ["method", "variant", "replaces", *claims.VERDICT_COLUMNS[1:]]
    table = pd.DataFrame(rows, columns=columns).drop(columns="p_holm")
    return table[table.verdict != claims.NOT_RUN]


def account_verdicts(entropy: Interval, accuracy: Interval, gap: float) -> tuple[str, ...]:
    """Shuffling dilution's labels should undo half its `gap` in entropy, and cost no accuracy."""
    return tuple(
        "supported"
        if found.low >= least
        else "contradicted"
        if found.high < least
        else "inconclusive"
        for found, least in ((entropy, gap / 2), (accuracy, 0))
    )


def account(study: Study, checkpoint: str) -> pd.DataFrame:
    """The protocol's two predictions for `nss_shuffled`. Empty where that was not trained."""
    results, diluted = study.results(checkpoint), (NSS, "vanilla")
    rows = _against(results, NSS, ["nss_shuffled"], ["accuracy", "entropy"], ["corruption"])
    gap = results.difference((NOISE, "vanilla"), diluted, "entropy", "corruption").effect
    if rows.empty or np.isnan(gap) or rows.why_no_verdict.any():
        return rows[:0].assign(predicted_at_least=0.0, verdict="")
    found = [
        results.difference(("nss_shuffled", "vanilla"), diluted, m, "corruption")
        for m in rows.metric
    ]
    words = account_verdicts(found[1], found[0], gap)
    return rows.assign(predicted_at_least=[0, gap / 2], verdict=words[::-1])


def commonest_confusions(labels: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """An assigner that never sees the image: the classes by the votes that its class gets."""
    return np.argsort(-confusion_counts(votes, labels), axis=1, kind="stable")[labels]


def added_label_matches(ranking: np.ndarray, labels: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """For each image, how many of its wrong votes name the assigner's first other class."""
    return votes[np.arange(len(labels)), other_classes(labels, ranking)[:, 0]]


def assigners(study: Study) -> pd.Series:
    """Per assigner, the share of wrong votes on training images that its added label names."""
    data, inputs, seed = study.data, study.inputs, study.params.seeds[0]
    rankers = {name: each for name, each in ASSIGNERS.items() if isinstance(each, Ranker)}
    used = {"random", "kmeans", *(each.assigner for each in labellings(inputs))}
    rankings = {
        row: rankers[name].rank(
            clean_inputs(inputs, Labelling("clean", assigner=name), seed, source=source)
        )
        for row, name, source in pieces_in_use(inputs, rankers, used)
    }
    rankings["commonest_confusion"] = commonest_confusions(data.labels, data.votes)
    matches = {k: added_label_matches(r, data.labels, data.votes) for k, r in rankings.items()}
    return pd.DataFrame(matches).sum() / wrong_votes(data.votes, data.labels).sum()


def entropy_given_class(weights: np.ndarray, truth: np.ndarray) -> float:
    """In bits: the doubt about a training label that is left once the true class is known."""
    by_class = np.array([weights[truth == label].sum(axis=0) for label in np.unique(truth)])
    return float(np.average(entropy_bits(shares(by_class)), weights=by_class.sum(axis=1)))


def entropies(study: Study, schemes: Iterable[str]) -> pd.DataFrame:
    """A row per run and checkpoint. The labels' entropy is that of the first seed's labels."""
    seed, labels = study.params.seeds[0], study.data.labels
    of_labels = {name: entropy_given_class(study.weights(name, seed), labels) for name in schemes}

    def of_networks(study: Study, checkpoint: str) -> pd.DataFrame:
        results, softened = study.results(checkpoint), {}
        for name, record in results.records.items():
            if len(log_p := Predictions(record).log_probabilities(checkpoint, CLEAN)[0]):
                log_p = tempered(log_p, record["tempered"][checkpoint]["temperature"])
                softened[name] = entropy(log_p, log_p).mean()
        table = results.per_seed.set_index(["scheme", "method", "seed", "test_set"]).entropy
        table = table.unstack().add_prefix("entropy_").rename_axis(columns=None)
        return table.assign(entropy_clean_tempered=table.index.map(softened)).reset_index()

    table = at_each_checkpoint(study, of_networks).query("scheme in @of_labels")
    return table.assign(label_entropy=table.scheme.map(of_labels)).round(4)
