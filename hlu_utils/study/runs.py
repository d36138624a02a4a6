"""One run with its keys, and the runs that the parameters ask for."""

from dataclasses import dataclass, replace
from pathlib import Path

from hlu_utils.data.dataset import Dataset
from hlu_utils.labels.labelling import Labelling
from hlu_utils.labels.schemes import PAPER_SCHEMES, scheme_named
from hlu_utils.labels.semantic import TEACHERS
from hlu_utils.labels.starts import STARTS
from hlu_utils.models.settings import Method, Recipe
from hlu_utils.study import version1
from hlu_utils.study.conditions import Evaluation, evaluation_of
from hlu_utils.study.keys import key_of
from hlu_utils.study.parameters import Parameters
from hlu_utils.study.store import Store


@dataclass(frozen=True)
class Run:
    scheme: str  # only a name: schemes with the same labelling share their runs
    method: str
    seed: int
    data_identity: str  # by which a worker knows that it reads the same data
    data_key: str
    labelling: Labelling
    method_settings: Method
    recipe: Recipe
    evaluation: Evaluation
    training_key_in_version_1: str
    code: str | None = None  # the fingerprint of a reader's own functions
    is_trained: bool = True  # otherwise her function predicts, whatever the recipe

    @property
    def training_key(self) -> str:
        settings = (self.labelling, self.method, self.method_settings, self.recipe)
        return key_of(self.data_key, *(settings if self.is_trained else ()), self.seed, self.code)

    @property
    def key(self) -> str:
        return key_of(self.training_key, self.evaluation)

    @property
    def key_in_version_1(self) -> str:
        return key_of(self.training_key_in_version_1, self.evaluation)

    def weights_path(self, store: Store) -> Path:
        keys = (self.training_key, self.training_key_in_version_1)
        paths = [store.cache / "weights" / f"{key}.pt" for key in keys]
        return next(filter(Path.exists, paths), paths[0])

    def __str__(self) -> str:
        return f"{self.scheme}/{self.method}/seed {self.seed}"


def data_key(labelling: Labelling, dataset: Dataset) -> str:
    """The images, and just those annotations that the labelling reads."""
    return key_of(dataset.clean_fingerprint, STARTS[labelling.start].reads(dataset))


def filled_in(labelling: Labelling, params: Parameters, dataset: Dataset) -> Labelling:
    """With the parameters that its selector and assigner need, and no others."""
    teacher = TEACHERS[params.probability_source]
    network = None if teacher.is_pretrained else params.recipe(backbone="resnet")
    files = dataset.files_fingerprint(dataset.train) if "quality" in labelling.needs else None
    settings: dict[str, dict] = {
        "quality": {"channel_order": params.channel_order, "originals": files},
        "features": {},
        "probabilities": {"source": params.probability_source, "source_recipe": network},
        "grading": {"grading": teacher.grading},
        "clusters": {"clusters": params.clusters},
    }
    return replace(
        labelling, **{k: v for need in labelling.needs for k, v in settings[need].items()}
    )


def labelling_of(name: str, params: Parameters, dataset: Dataset) -> Labelling:
    scheme = scheme_named(name)
    changed = params.model_copy(update=dict(scheme.settings))
    labelling = filled_in(scheme.labelling, changed, dataset)
    pool = changed.pool_fraction
    top = round(pool * params.top_share_of_pool, 9)
    if scheme.smoothing:
        added = pool + top * (dataset.n_classes > 2)
        return replace(labelling, smoothing=round(scheme.smoothing(added, dataset.n_classes), 9))
    has_several_labels = labelling.selector or labelling.start == "distinct_votes"
    if has_several_labels and not labelling.equal_weight and params.dilution_form == "copies":
        labelling = replace(labelling, copies=True)
    return (
        replace(labelling, pool_fraction=pool, top_fraction=top)
        if labelling.selector
        else labelling
    )


def run_of(
    name: str,
    labelling: Labelling,
    method: str,
    seed: int,
    params: Parameters,
    dataset: Dataset,
    loss: str = "cross_entropy",
    code: str | None = None,
) -> Run:
    settings = params.method_settings(method), params.recipe(method, loss=loss)
    earlier = version1.training_key(
        dataset, labelling, method, *settings, seed, *filter(None, [code])
    )
    data, evaluation = data_key(labelling, dataset), evaluation_of(params, dataset)
    return Run(
        name, method, seed, dataset.identity, data, labelling, *settings, evaluation, earlier, code
    )


def built_in_runs(name: str, params: Parameters, dataset: Dataset) -> list[Run]:
    scheme, labelling = scheme_named(name), labelling_of(name, params, dataset)
    methods = params.methods if name in PAPER_SCHEMES else [scheme.method or params.methods[0]]
    changed = params.model_copy(update=dict(scheme.settings))
    return [
        run_of(name, labelling, method, seed, changed, dataset, scheme.loss)
        for method in methods
        for seed in params.seeds
    ]
