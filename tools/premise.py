"""The paper's premise on the protocol's further data sets: their rows of premise.csv."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import click
import numpy as np
import pandas as pd
from PIL import Image

from hlu_utils import shipped
from hlu_utils.cli import Commands
from hlu_utils.data.dataset import ImageSet
from hlu_utils.data.sources import SOURCES
from hlu_utils.evaluation.premise import has_high_entropy
from hlu_utils.labels.agreement import wrong_votes
from hlu_utils.labels.labelling import Labelling
from hlu_utils.models.out_of_fold import PROBE_FOLDS, out_of_fold, probe_fit
from hlu_utils.spreadsheets import csv_bytes
from hlu_utils.study import selector_scores
from hlu_utils.study.inputs import Inputs, Split
from hlu_utils.study.study import Study
from tools.protocol import out_option

# What each changes in cifar100.yaml, which has the encoder's selectors and needs no network.
FURTHER: dict[str, dict[str, Any]] = {
    "cifar100": {},
    "fashion_mnist": {},
    "labelme": {"image_size": 224},  # the most that the encoder takes
}


class Voted(Inputs):
    """All the images that people voted on, as one set: whatever split is asked for, it is this."""

    @classmethod
    def of(cls, dataset: str, out: str) -> "Voted":
        return cls(Study("cifar100", dataset=dataset, output_dir=out, **FURTHER[dataset]).params)

    @cached_property
    def parts(self) -> list[ImageSet]:
        data = self.dataset
        return [data.train, data.validation, *([data.test] if data.test.has_several_votes else [])]

    @cached_property
    def voted(self) -> ImageSet:
        arrays = zip(*((p.images, p.labels, p.votes, p.names) for p in self.parts), strict=True)
        return ImageSet(*map(np.concatenate, arrays))

    def voted_features(self) -> np.ndarray:
        """Part by part, so that they are the arrays that a study of this data set keeps."""
        return np.concatenate([self.features(part.images) for part in self.parts])

    def images_of(self, split: Split) -> ImageSet:
        return self.voted

    def log_probabilities(
        self, labelling: Labelling, labels: np.ndarray, split: Split = "train"
    ) -> np.ndarray:
        """Out of fold, from a probe that is fitted to the clean labels and sees no vote."""

        def probe(features: np.ndarray, clean: np.ndarray) -> np.ndarray:
            return out_of_fold(probe_fit(self.dataset.n_classes), features, clean, PROBE_FOLDS)[0]

        return self.store.keep("premise_probe", probe, self.voted_features(), self.voted.labels)


def is_heavily_compressed(inputs: Voted) -> np.ndarray:
    """LabelMe's JPEGs are of two kinds: a mean step of quantisation under 2, or near 30."""

    def is_coarse(name: str) -> bool:
        with Image.open(f"{inputs.dataset.root}/{name}") as image:
            return sum(image.quantization[0]) / 64 > 10  # type: ignore[attr-defined]

    return np.array([is_coarse(name) for name in inputs.voted.names])


def references(inputs: Voted) -> Iterator[dict[str, Any]]:
    """The protocol's definition of a hard image, as arguments of `selector_scores.premise_rows`."""
    votes, dataset = inputs.voted.votes, inputs.params.dataset
    erred = wrong_votes(votes, inputs.voted.labels) > 0
    if dataset == "cifar100":
        yield {"reference": "annotator_errors", "is_hard": erred}
    elif dataset == "fashion_mnist":
        yield {"reference": "vote_entropy", "is_hard": has_high_entropy(votes)}
    else:
        at_equal_votes = {"is_hard": erred, "strata": votes.sum(axis=1)}
        heavy = is_heavily_compressed(inputs)
        jpeg = {"jpeg_compression": heavy.astype(float)}
        yield at_equal_votes | {"reference": "errors_at_equal_votes", "diagnostics": jpeg}
        yield at_equal_votes | {"reference": "errors_at_equal_votes_mild_jpeg", "among": ~heavy}


def premise_table(inputs: Voted) -> pd.DataFrame:
    tables = (
        selector_scores.premise_rows(inputs, "annotated", **each) for each in references(inputs)
    )
    return pd.concat(map(pd.DataFrame, tables))


def replace_rows(dataset: str, table: pd.DataFrame) -> None:
    """Renew one data set's rows of the published file, and leave the others as they are."""
    path = shipped.PUBLISHED / "premise.csv"
    tables = {}
    if path.exists():
        published = pd.read_csv(path, dtype=str, index_col="dataset")  # as text, to the last digit
        tables = dict(iter(published.groupby("dataset")))
    tables[dataset] = table
    rows = pd.concat({name: tables[name] for name in SOURCES if name in tables}, names=["name"])
    rows = rows.droplevel(1).rename_axis("dataset").reset_index()
    path.write_bytes(csv_bytes(rows))


@click.group(cls=Commands)
def main() -> None:
    """Test the premise on the further data sets. `make refresh` renews CIFAR-10's rows."""


@main.command()
@click.argument("datasets", nargs=-1, type=click.Choice(list(FURTHER)))
@out_option
def score(datasets: tuple[str, ...], out: str) -> None:
    """Renew the rows of DATASETS, by default of all three. It needs the encoder extra."""
    for dataset in datasets or FURTHER:
        replace_rows(dataset, table := premise_table(Voted.of(dataset, out)))
        click.echo(f"{dataset}\n{table.to_string(index=False, float_format='{:.3f}'.format)}")


if __name__ == "__main__":
    main()
