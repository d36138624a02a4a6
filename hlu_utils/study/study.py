"""What readers and chapters talk to: everything is loaded if it is stored, and else computed."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hlu_utils.data.arrays import checked_arrays
from hlu_utils.data.dataset import Dataset, ImageSet, fingerprint
from hlu_utils.data.images import checked_images
from hlu_utils.errors import InputError, Named, command_line, first_few, notice
from hlu_utils.evaluation import claims
from hlu_utils.evaluation.metrics import METRICS
from hlu_utils.evaluation.statistics import Interval
from hlu_utils.files import write_keeping, writing
from hlu_utils.labels.assigners import centroids, kmeans_ranking
from hlu_utils.labels.schemes import PAPER_SCHEMES, Labelling
from hlu_utils.labels.selectors import SELECTORS
from hlu_utils.models.settings import BACKBONES, PREDICTOR
from hlu_utils.spreadsheets import csv_bytes
from hlu_utils.study import premise, profiles
from hlu_utils.study.grid import Grid
from hlu_utils.study.inputs import Inputs, shared_inputs
from hlu_utils.study.parameters import LISTS, PATHS, RUNNING, Parameters
from hlu_utils.study.records import Predictions, Record, is_whole_archive, stored_checkpoint
from hlu_utils.study.results import Results
from hlu_utils.study.runs import VALIDATION, Condition, Run, labelling_of
from hlu_utils.study.store import key_of

if TYPE_CHECKING:
    from torch import nn

    from hlu_utils.models.training import WeightedImages

Side = str | tuple[str, str]  # a scheme, or a scheme and a method


class Study:
    """A grid of label schemes, methods and seeds on one data set.

    Each method trains the runs that it needs and that are not stored, and no others.

    Args:
        profile: A shipped profile's name, such as "demo" or "cpu", or a parameter file.
        **overrides: Any parameters, as in `Study("quick", pool_fraction=0.2)`.
    """

    def __init__(self, profile: str | Path | None = None, **overrides: Any) -> None:
        self._profile = profile
        self.params = _with_absolute_paths(profiles.load_parameters(profile, overrides))
        self.inputs = Inputs(self.params)
        self.grid = Grid(self.inputs)

    @classmethod
    def from_notebook(cls, namespace: Mapping[str, Any]) -> "Study":
        """The study that a notebook's first cell describes. Pass `globals()`.

        A variable that bears a parameter's name overrides `profile`, unless it is None.
        """
        is_opening = not any(isinstance(value, Study) for value in namespace.values())
        return cls(**profiles.notebook_values(namespace, is_opening))

    @classmethod
    def from_arrays(
        cls,
        images: Any,
        votes: Any = None,
        labels: Any = None,
        *,
        class_names: Sequence[str] | None = None,
        split: Sequence[str] | None = None,
        **parameters: Any,
    ) -> "Study":
        """A study of images in memory. They are saved in the output folder, as `params.images`.

        Args:
            images: uint8 `(n, h, w, 3)` or `(n, h, w)`, or anything indexable that gives images
                or `(image, label)` pairs, as torchvision's data sets do.
            votes: `(n, n_classes)` counts of the annotators' labels.
            labels: `(n,)` true classes. Without them, "clean" means the majority vote.
            class_names: One for each class.
            split: "train", "validation" or "test" for each image. By default it is drawn.
            **parameters: Any others, over those of the profile `own_data`.
        """
        if taken := parameters.keys() & {"dataset", "annotations"}:
            raise InputError(f"{min(taken)} does not apply to arrays.")
        profile, parameters = parameters.pop("profile", "own_data"), parameters | {"dataset": "own"}
        folder = cls(profile, images="images.npz", **parameters).params.output_dir / "data"
        arrays = checked_arrays(images, votes, labels, class_names, split)
        path = folder / f"arrays-{key_of(list(arrays), fingerprint(*arrays.values()))}.npz"
        study = cls(profile, images=path, **parameters)
        with study.inputs.store.lock(path.name), writing(path) as file:
            np.savez(file, **arrays)  # type: ignore[arg-type]
        _ = study.dataset  # so that a split that cannot be used is refused here
        return study

    def replace(self, **changes: Any) -> "Study":
        """The same study, and the same output folder, with these parameters changed."""
        return Study(**dict(self.params) | changes)

    def __reduce__(self) -> tuple:
        """A function that refers to a study depends on its parameters, not on what it has read."""
        return _in_worker, (self.params, self.inputs.summary.identity)

    def __repr__(self) -> str:
        profile, changes = profiles.changes_from_profile(self.params)
        return f"Study({', '.join([repr(profile), *(f'{k}={v!r}' for k, v in changes.items())])})"

    # The data and the labels

    @property
    def dataset(self) -> Dataset:
        """Has `class_names`, `n_classes`, and `train`, `validation` and `test`, like `data`."""
        return self.inputs.dataset

    @property
    def data(self) -> ImageSet:
        """The training set: uint8 `images`, clean `labels`, `votes` per class and `names`."""
        return self.dataset.train

    @property
    def annotations(self) -> pd.DataFrame:
        """The training images' votes: a row of `image`, `annotator` and `label` for each."""
        return self.dataset.training_votes()

    @property
    def test_labels(self) -> np.ndarray:
        """The classes of the rows of `predictions`. For a published study it needs no data."""
        return np.array(self.inputs.summary.test_labels[: self.params.test_images])

    def quality_scores(self) -> np.ndarray:
        """`(n,)` BRISQUE scores of the training images; higher is worse."""
        return np.array(self.inputs.quality_scores("train", self.params.channel_order))

    def selector_scores(self, selector: str, seed: int = 0) -> np.ndarray:
        """`(n,)` scores of the training images by a built-in selector, such as "density"."""
        shown = premise.clean_inputs(self.inputs, Labelling("clean", selector), int(seed))
        return np.array(SELECTORS[selector].score(shown))

    def features(self) -> np.ndarray:
        """`(n, 768)` features of the training images from the pretrained DINOv2; stored."""
        return self.inputs.features(self.data.images).astype(np.float32)

    def centroids(self, seed: int = 0) -> np.ndarray:
        """`(clusters, pixels)` k-means centroids of the training images' pixel rows; stored."""
        return np.array(centroids(self._for_kmeans(seed)))

    def nearest_classes(self, seed: int = 0) -> np.ndarray:
        """`(n, n_classes)` classes for each training image, that of the nearest centroid first."""
        return np.array(kmeans_ranking(self._for_kmeans(seed)))

    def _for_kmeans(self, seed: int) -> Any:
        return premise.clean_inputs(self.inputs, Labelling("clean", assigner="kmeans"), int(seed))

    def weights(self, scheme: str, seed: int = 0) -> np.ndarray:
        """A built-in scheme's `(n, n_classes)` label weights for the training images."""
        labelling = labelling_of(scheme, self.params, self.inputs.summary)
        if reason := self.inputs.summary.why_impossible(labelling):
            raise InputError(f"{scheme} is not available: {reason}.")
        return np.array(self.inputs.weights(labelling, int(seed)))

    def premise(self) -> pd.DataFrame:
        """How well each form of BRISQUE finds the hard images, as rows of selectors.csv."""
        return premise.premise_table(self.inputs, brisque_only=True)

    # A reader's own methods

    def torch_dataset(self, scheme: str, seed: int = 0) -> "WeightedImages":
        """For a `DataLoader`: each training image, as `model` takes it, with its label weights."""
        from hlu_utils.models.training import WeightedImages

        return WeightedImages(self.data.images, self.weights(scheme, seed))

    def network(self, n_classes: int) -> "nn.Sequential":
        """The study's own ResNet, untrained and fit to pass as `model`.

        It takes float `(batch, 3, h, w)` images from 0 to 1. Its last layer is the linear one, so
        `network[:-1]` gives `network[-1].in_features` features.
        """
        from hlu_utils.models.network import as_sequential

        if BACKBONES[self.params.backbone].takes_features:
            raise InputError("With backbone: encoder, leave out model: step then gets the head.")
        return as_sequential(self.params.recipe(), n_classes, self.data.images)

    def train(
        self,
        weights: str | np.ndarray | Callable[[int], np.ndarray],
        name: str,
        *,
        loss: Callable | None = None,
        step: Callable | None = None,
        augment: Callable | None = None,
        validation_labels: np.ndarray | Callable[[int], np.ndarray] | None = None,
        model: Callable | None = None,
        optimizer: Callable | None = None,
    ) -> pd.DataFrame:
        """Train every seed in your own way, under the study's recipe and tests.

        From then on the runs stand beside the built-in ones, for this output folder.

        Args:
            weights: A built-in scheme's name: the runs have its weights and validation labels, and
                are listed under it with `name` as their method. Or `(n, n_classes)` weights of the
                training images' labels, or a function from the seed to them: `name` is then a
                scheme, which is trained with each of the study's methods.
            name: What the tables call it.
            loss: `loss(logits, weights)` gives a scalar, from two `(batch, n_classes)` tensors. A
                row of weights sums to 1 on average over the training set.
            step: `step(model, images, weights, indices)` gives a batch's loss. `images` are float
                `(batch, 3, h, w)` from 0 to 1, and `indices` their rows in `study.data`. What
                the model keeps in buffers is saved and resumed.
            augment: `augment(images, weights, generator)` gives both back, in the same shapes.
            validation_labels: A class for each validation image, or a function from the seed to
                them. They choose the best epoch. With your own weights they default to the clean.
            model: `model(n_classes)` makes a `torch.nn.Module` from images to logits.
            optimizer: `optimizer(parameters)` makes its optimiser; `schedule` scales the rate.

        Returns:
            The runs' rows of `metrics`.
        """
        from hlu_utils.study import custom

        given = {"loss": loss, "step": step, "augment": augment}
        given |= {"model": model, "optimizer": optimizer}
        return self._results(
            custom.train(self.grid, weights, name, validation_labels, **given)
        ).metrics

    def add(self, predict: Callable[[np.ndarray, int], np.ndarray], name: str) -> pd.DataFrame:
        """Test a predictor under every shift, and return its rows of `metrics`.

        `predict(images, seed)` gets uint8 `(n, h, w, 3)` and gives `(n, n_classes)` probabilities.
        """
        from hlu_utils.study import custom

        return self._results(custom.add(self.grid, predict, name)).metrics

    # The results

    def metrics(self) -> pd.DataFrame:
        """A row per run, checkpoint and test condition, with a column per metric."""
        for name, reason in self.grid.left_out().items():
            if name not in self.params.schemes:
                notice(f"{name} is left out, as {reason}.")
        return self.results().metrics

    def predictions(
        self,
        scheme: Side,
        method: str | None = None,
        seed: int = 0,
        test_set: str = "clean",
        condition: str | None = None,
        level: int | None = None,
        checkpoint: str | None = None,
    ) -> np.ndarray:
        """`(n, n_classes)` probabilities for the first n test images; see `test_labels`.

        Args:
            scheme, method, seed: The run. By default it has the scheme's first method.
            test_set: "clean", "rotation", "corruption" or "validation".
            condition, level: The corruption's name, and the angle or severity.
            checkpoint: "best" or "last"; by default the study's first.
        """
        run, checkpoint = self._run(scheme, method, seed), self._checkpoint(checkpoint)
        wanted = _condition(run, test_set, condition, level)
        record = self.grid.complete([run])[run]
        checkpoint = stored_checkpoint(record, run.method, checkpoint)
        if not len(log_p := Predictions(record).log_probabilities(checkpoint, wanted)[0]):
            raise self._not_kept(run, record, f"predictions for {wanted.test_set} images")
        return np.exp(log_p.astype(float))

    def model(self, scheme: Side, method: str | None = None, seed: int = 0) -> Callable:
        """The trained network: a function from uint8 images to `(n, n_classes)` probabilities."""
        from hlu_utils.study.custom import MODELS

        run = self._run(scheme, method, seed)
        if not run.is_trained:
            raise InputError(f"{scheme} is a function that you added, so it has no network here.")
        record = self.grid.complete([run])[run]
        if "published" in record or not is_whole_archive(run.weights_path(self.inputs.store)):
            raise self._not_kept(run, record, "weights")
        if run.has_own_model and run.code not in MODELS:
            raise InputError(f"{scheme} needs your model's code. Run the cell that made it again.")
        side, written = self.data.images.shape[1], record.get("started")
        return Model(run, self.params, self.dataset.n_classes, side, MODELS.get(run.code), written)

    def compare(
        self,
        a: Side,
        b: Side,
        metric: str = "accuracy",
        test_set: str = "corruption",
        method: str | None = None,
        checkpoint: str | None = None,
    ) -> Interval:
        """`a` minus `b`, as a row of `comparisons`: the `effect`, with `low` and `high` at 95%."""
        results, [pair] = self._paired([a], b, [metric], [test_set], method, checkpoint)
        return results.difference(*pair, metric, test_set)

    def comparisons(
        self,
        schemes: Side | Iterable[Side],
        baseline: Side,
        *,
        metrics: str | Iterable[str] = ("accuracy", "entropy"),
        test_sets: str | Iterable[str] = claims.SHIFTS,
        method: str | None = None,
        checkpoint: str | None = None,
    ) -> pd.DataFrame:
        """Each scheme minus the baseline, paired by seed and by test image.

        Args:
            schemes, baseline: Each is a scheme's name or `(scheme, method)`.
            metrics: Columns of `metrics`. Accuracy is a share from 0 to 1.
            test_sets: Any of "clean", "rotation" and "corruption".
            method: For the sides that name none. By default, the first that both have.
            checkpoint: "best" or "last"; by default the study's first.

        Returns:
            A row per scheme, metric and test set: the `effect`, its 95% interval from `low` to
            `high`, and that over the seeds alone from `low_seeds` to `high_seeds`.
        """
        is_one = isinstance(schemes, str) or self._is_pair(schemes)
        sides: Any = [schemes] if is_one else list(schemes)
        metrics, test_sets = ([v] if isinstance(v, str) else list(v) for v in (metrics, test_sets))
        results, pairs = self._paired(sides, baseline, metrics, test_sets, method, checkpoint)
        return results.comparisons(pairs, metrics, test_sets)

    def sweep(self, **values: Iterable[Any]) -> pd.DataFrame:
        """The metrics under every combination of the values, with a column per swept key."""
        if not values:
            raise InputError("Name a key and its values, such as sweep(clusters=[10, 100]).")
        lists: dict[str, list] = {}
        for key, given in values.items():
            if key in (*LISTS, *RUNNING, "profile"):
                reason = "takes a list already" if key in LISTS else "changes no run"
                raise InputError(f"{key} cannot be swept, as it {reason}.")
            is_list = isinstance(given, Iterable) and not isinstance(given, str)
            if not (is_list and lists.setdefault(key, list(given))):
                raise InputError(f"Give {key} a list of at least one value.")
        # All are made first, so that a bad value stops the sweep before any training.
        points = [dict(zip(lists, point, strict=True)) for point in product(*lists.values())]
        studies = list({(s := self.replace(**point)).params: s for point in points}.values())
        frames = []
        while studies:
            study = studies.pop(0)  # so that only one study's images are in memory
            swept = study.params.model_dump(mode="json", include=set(lists))
            rows = study.metrics()
            # A reader's weights keep the settings that they were made with.
            others = [side for side, then in study.grid.differs().items() if then.keys() & lists]
            is_other = pd.MultiIndex.from_frame(rows[["scheme", "method"]]).isin(others)
            frames.append(rows[~is_other].assign(**swept))
            study.save({})
        table = pd.concat(frames, ignore_index=True)
        table = table[[*lists, *table.columns.drop(list(lists))]]
        with self.inputs.store.lock("tables"):
            write_keeping(self.inputs.store.results / "sweep.csv", csv_bytes(table))
        return table

    # The chapters and the command line use what follows, and it may change with them.

    @cached_property
    def folder(self) -> Path:
        """Where the tables and figures of this very set of parameters are kept."""
        profile, changes = profiles.changes_from_profile(self.params)
        told = [f"{k}={v}" for k, v in changes.items() if k not in (*LISTS, *PATHS)][:3]
        parts = [profile, *told, *([key_of(changes)[:6]] if changes else [])]
        return self.params.output_dir / "sets" / re.sub(r"[^\w.=-]", "", "-".join(parts))[-90:]

    @property
    def scale(self) -> str:
        """A phrase such as 'after 6 epochs of ResNet-18 at width 16 on 45,000 images'."""
        network = BACKBONES[self.params.backbone].title.format(**dict(self.params))
        epochs = f"{self.params.epochs} epoch{'s' * (self.params.epochs > 1)}"
        return f"after {epochs} of {network} on {self.inputs.summary.n_train:,} images"

    @property
    def schemes(self) -> list[str]:
        """The schemes that have runs here, including the reader's."""
        return list(dict.fromkeys(run.scheme for run in self.grid.runs()))

    def records(self) -> dict[Run, Record]:
        return self.grid.complete(self.grid.runs())

    def results(self, checkpoint: str | None = None) -> Results:
        """All runs, for their `per_seed` means, `curves()`, `tempered()` and `differences`."""
        return self._results(self.records(), checkpoint)

    def verdicts(self) -> pd.DataFrame:
        """The rows of verdicts.csv: each of the paper's claims, judged by this study."""
        auroc, frames = premise.brisque_auroc(self.inputs), []
        for checkpoint in sorted(self.params.checkpoints):
            frames.append(claims.judge_claims(self.evidence(checkpoint), auroc))
            frames[-1].insert(1, "checkpoint", checkpoint)
            frames[-1].insert(0, "study", profiles.matching_profile(self.params) or "own")
        return pd.concat(frames, ignore_index=True)

    def evidence(self, checkpoint: str) -> claims.Evidence:
        results, params = self.results(checkpoint), self.params
        absent = {name: "not among the schemes" for name in PAPER_SCHEMES.keys() - params.schemes}
        absent |= self.grid.left_out()
        return claims.Evidence(results.difference, params.methods, results.why_no_verdict, absent)

    def save(self, files: Mapping[str, bytes]) -> None:
        """Write these into `folder`, with the list of runs by which `collect` finds the set."""
        runs = [(*run.name, record["key"]) for run, record in self.records().items()]
        listed = csv_bytes(pd.DataFrame(runs, columns=["scheme", "method", "seed", "key"]))
        with self.inputs.store.lock("tables"):
            for name, content in {"runs.csv": listed, **files}.items():
                with writing(self.folder / name) as file:
                    file.write(content)

    def _results(self, records: Mapping[Run, Record], checkpoint: str | None = None) -> Results:
        named = {run.name: record for run, record in records.items()}
        about = self.inputs.summary, self._checkpoint(checkpoint), self.grid.differs()
        return Results(named, *about, test_votes=lambda: self.dataset.test.votes)

    def _is_pair(self, value: Any) -> bool:
        return isinstance(value, tuple) and any(run.name[:2] == value for run in self.grid.runs())

    def _paired(
        self,
        sides: list[Side],
        baseline: Side,
        metrics: Iterable[str],
        test_sets: Iterable[str],
        method: str | None,
        checkpoint: str | None,
    ) -> tuple[Results, list[tuple[claims.Side, claims.Side]]]:
        """Each side and the baseline with their methods, and the results of just those runs."""
        tested = Named("test set", dict.fromkeys(["clean", *claims.SHIFTS]))
        for metric, test_set in product(metrics, test_sets):
            tested[test_set]
            has_votes = test_set == "clean" and self.inputs.summary.test_has_votes
            if METRICS[metric].against_votes and not has_votes:
                raise InputError(f"{metric} needs several votes per image, on test_set='clean'.")
        checkpoint, pairs, runs = self._checkpoint(checkpoint), [], []
        for side in sides:
            both = [(s, method) if isinstance(s, str) else tuple(s) for s in (side, baseline)]
            ours, theirs = ([run.method for run in self.grid.runs_of(*each)] for each in both)
            shared = next((each for each in ours if each in theirs), None)
            is_open = isinstance(side, str) and isinstance(baseline, str)
            if not shared and is_open and PREDICTOR not in (*ours, *theirs):
                self.grid.runs_of(both[1][0], ours[0])  # which names the method that it lacks
            pairs.append(((both[0][0], shared or ours[0]), (both[1][0], shared or theirs[0])))
            runs += [run for each in pairs[-1] for run in self.grid.runs_of(*each)]
        return self._results(self.grid.complete(runs), checkpoint), pairs

    def _checkpoint(self, name: str | None) -> str:
        if name and name not in self.params.checkpoints:
            raise InputError(f"This study has no checkpoint {name!r}. Add it to checkpoints.")
        return name or self.params.checkpoints[0]

    def _run(self, scheme: Side, method: str | None, seed: int) -> Run:
        found = self.grid.runs_of(*scheme if isinstance(scheme, tuple) else (scheme, method))
        runs = {run.seed: run for run in found if run.method == found[0].method}
        if seed not in runs:
            raise InputError(f"This study has no seed {seed!r}, only {first_few(runs)}.")
        return runs[seed]

    def _not_kept(self, run: Run, record: Record, what: str) -> InputError:
        why = "were deleted" if "published" not in record else "are not among the published files"
        if record["format_version"] == 1:
            why = "were not kept, as its record has format version 1"
        if run.code:
            return InputError(f"The {what} of {run} {why}. Run the cell that made it again.")
        profile = profiles.matching_profile(self.params) or self._profile or "demo"
        start = _with_absolute_paths(profiles.load_parameters(profile, {}))
        now = self.params.model_copy(update={"methods": (run.method,)})
        words = ["hlu", "train", str(profile), "--predictions", run.scheme]
        for key, value in now:
            if value != getattr(start, key):
                text = ",".join(map(str, value)) if key in LISTS else "" if value is None else value
                words += ["--set", f"{key}={text}"]
        return InputError(f"The {what} of {run} {why}. This makes them:\n{command_line(words)}")


@dataclass(frozen=True)
class Model:
    """Call it with uint8 images of the training size, for `(n, n_classes)` probabilities."""

    run: Run
    params: Parameters
    n_classes: int
    side: int
    own_model: Callable | None
    started: str | None  # tells apart the weights of a run that was trained afresh

    def __repr__(self) -> str:
        return f"Model({self.run})"

    def __call__(self, images: np.ndarray) -> np.ndarray:
        images = checked_images(images)
        if images.shape[1:] != (self.side, self.side, 3):
            raise InputError(
                f"The network takes shape (n, {self.side}, {self.side}, 3), not {images.shape}."
            )
        if not len(images):
            return np.empty((0, self.n_classes))
        seen = Inputs(self.params).seen_by(self.run.recipe, images)
        return np.exp(_predictor(self)(seen).astype(float))


@lru_cache(maxsize=16)
def _predictor(model: Model) -> Callable[[np.ndarray], np.ndarray]:
    import torch

    from hlu_utils.models.devices import choose_device
    from hlu_utils.models.network import Network

    run, device = model.run, choose_device(model.params.device)
    saved = torch.load(run.weights_path(Inputs(model.params).store), device, weights_only=True)
    settings = run.method_settings, run.recipe, model.n_classes, run.seed
    network = Network(*settings, device, model.own_model)
    network.load_state_dict(saved[model.params.checkpoints[0]])
    return network.predictor()


def _in_worker(params: Parameters, identity: str) -> Study:
    study = Study(**dict(params))
    study.inputs = shared_inputs(params, identity)
    study.grid = Grid(study.inputs)
    return study


def _condition(run: Run, test_set: str, name: str | None, level: int | None) -> Condition:
    offered = [c for c in (*run.evaluation.conditions, VALIDATION) if c.test_set == test_set]
    if not offered:
        raise InputError(
            f"test_set is clean, rotation, corruption or validation, not {test_set!r}."
        )
    fitting = [c for c in offered if name in (None, c.name) and level in (None, c.level)]
    if len(fitting) != 1:
        names, levels = (dict.fromkeys(str(c[part]) for c in offered) for part in (1, 2))
        raise InputError(
            f"For {test_set}, choose a condition ({', '.join(names)}) "
            f"and a level ({', '.join(levels)})."
        )
    return fitting[0]


def _with_absolute_paths(params: Parameters) -> Parameters:
    base = profiles.base_folder()
    return params.model_copy(update={k: base / v for k, v in params if isinstance(v, Path)})
