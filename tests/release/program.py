"""A reader's program, written against release b3dbe21. It uses all that its guide documents.

Run in a copy of `version1/`, it prints what it finds as JSON. That release ran it to write the
folder `version1/outputs` and to print `version1/expected.json`.
Adapt it only for a break that CHANGELOG.md announces.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import hlu_utils
from hlu_utils import (
    InputError,
    Study,
    brisque_scores,
    corrupt,
    dilute,
    dilute_labels,
    nearest_classes,
    rotate,
    select_pool,
)

COLUMNS = """scheme method seed checkpoint test_set condition level n accuracy log_likelihood brier
entropy ece human_cross_entropy human_total_variation human_entropy_gap human_entropy_correlation
error_auroc"""
FIELDS = """key scheme method seed parameters data versions hardware seconds steps curve best_epoch
best_epoch_rule metrics reliability format_version"""


def hlu(*words):
    command = [sys.executable, "-c", "from hlu_utils.cli import main; main()", *words]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def digest(values):
    """Changes with any value and with their order."""
    values = np.nan_to_num(np.asarray(values, dtype=float))
    return [*values.shape, float(values.ravel() @ np.cos(np.arange(values.size)))]


def table(frame):
    numbers = frame.select_dtypes("number")
    texts = frame.drop(columns=numbers.columns).fillna("").astype(str)
    return {"texts": [" ".join(texts[name].unique()) for name in texts], "numbers": digest(numbers)}


def functions(images, labels):
    scores = brisque_scores(images, channel_order="bgr", clamp=False)
    pool = select_pool(scores, fraction=0.5, top_fraction=0.2)
    ranking = nearest_classes(images, labels, clusters=5, seed=1, n_classes=10)
    names = [f"digit {label}" for label in labels]
    choices = {"selector": "density", "assigner": "random", "pool_fraction": 0.3}
    choices |= {"top_fraction": 0.1, "probability_source": "network", "seed": 2}
    try:
        select_pool(scores, 40)
    except InputError as error:
        refusal = isinstance(error, ValueError)
    return {
        "brisque_scores": digest(scores.round(1)),
        "grey": digest(brisque_scores(images[..., 0], clamp=True).round(1)),
        "dilute": digest(dilute(labels, pool, ranking)),
        "corrupt": digest(corrupt(images, "contrast", 3, seed=1)),
        "rotate": digest(rotate(images, degrees=36)),
        "dilute_labels": table(dilute_labels(iter(images), names, **choices)),
        "refusal": refusal,
    }


def demonstration():
    study = Study("params/demo_cut.yaml", top_fraction="", epochs=None)
    data, dataset = study.data, study.dataset
    mine = study.weights("clean") + 0.5 * study.weights("one_annotator", seed=0)
    found = {
        "train": table(study.train(mine, name="clean and a half")[COLUMNS.split()]),
        "metrics": table(study.metrics()[COLUMNS.split()]),
        "data": [digest(part) for part in (data.images, data.labels, data.votes)],
        "names": list(data.names[:3]),
        "classes": [list(dataset.class_names), dataset.n_classes],
        "split": [len(part.labels) for part in (dataset.train, dataset.validation, dataset.test)],
        "quality": digest(study.quality_scores()[:20].round(1)),
        "functions": functions(data.images[:60], data.labels[:60]),
    }
    for scheme in ("human_noise", "synthetic_noise", "human_dilution", "label_smoothing"):
        found[scheme] = digest(study.weights(scheme, seed=1))
    found["vote_shares"] = digest(study.weights("vote_shares"))
    found["majority_vote"] = digest(study.weights("majority_vote"))
    found["pool"] = digest(study.weights("random_dilution_pool70").sum(axis=1))
    mine[0], study.weights("clean")[0], study.quality_scores()[0] = 0, 0, 0  # these are hers
    return found


def parameters():
    cell = "# Parameters\nprofile = 'quick'\nseeds = '4,5'"
    exec(cell, namespace := {"In": [cell]})
    studies = {"notebook": Study.from_notebook(namespace), "defaults": Study()}
    studies |= {path.name: Study(path) for path in sorted(Path("params").iterdir())}
    keys = [
        line.partition(":")[0] for line in Path("params/every_key.yaml").read_text().splitlines()
    ]
    return {
        name: repr([getattr(study.params, key) for key in keys]).replace(str(Path.cwd()), "")
        for name, study in studies.items()
    }


def commands():
    options = ["params/own.yaml", "--set", "seeds=0,1", "--out", "outputs/own", "--retrain"]
    hlu("train", *options)
    found = {"check": hlu("check", *options).count("Images: 48")}
    results = Path("outputs/own/results")
    for name in ("metrics", "selectors"):
        frame = pd.read_csv(results / f"{name}.csv")
        found[name] = [list(frame.columns), table(frame.round(2) if name == "selectors" else frame)]
    records = [json.loads(path.read_text()) for path in results.glob("runs/*.json")]
    found["records"] = [len(records), all(set(FIELDS.split()) <= set(each) for each in records)]
    flags = "--selector nss --assigner kmeans --pool-fraction 0.5 --top-fraction 0.25 --seed 3"
    flags += " --probability-source network --true-label-column truth --out outputs/diluted.csv"
    hlu("dilute", "images", "votes.csv", *flags.split())
    found["dilute"] = table(pd.read_csv("outputs/diluted.csv").round(1))
    return found


def everything():
    assert hlu_utils.__version__
    return {"demonstration": demonstration(), "parameters": parameters(), "commands": commands()}


if __name__ == "__main__":
    print(json.dumps(everything(), indent=1))
