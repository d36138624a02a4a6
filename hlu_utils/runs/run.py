"""One run, and the keys under which it is stored."""

from dataclasses import dataclass
from pathlib import Path

from hlu_utils.labels.labelling import Labelling
from hlu_utils.models.settings import PREDICTOR, Method, Recipe
from hlu_utils.runs.conditions import Evaluation
from hlu_utils.runs.keys import key_of
from hlu_utils.runs.store import Store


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
    has_own_model: bool = False

    @property
    def is_trained(self) -> bool:
        """Otherwise her function predicts, whatever the recipe."""
        return self.method != PREDICTOR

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
