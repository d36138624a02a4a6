"""Out-of-fold class probabilities for a study, from its own network or the pretrained encoder."""

import numpy as np

from hlu_utils.data.dataset import Dataset, fingerprint
from hlu_utils.models.settings import Recipe
from hlu_utils.study.keys import key_of
from hlu_utils.study.parameters import Parameters
from hlu_utils.study.store import Store


def probabilities_name(
    source: str, labels: np.ndarray, dataset: Dataset, params: Parameters
) -> str:
    recipe = params.source_recipe(source)
    key = key_of(dataset.fingerprint, dataset.test_fingerprint, fingerprint(labels), recipe)
    return f"probabilities-{source}-{key}"


def stacked_log_probabilities(
    source: str, labels: np.ndarray, dataset: Dataset, params: Parameters, store: Store
) -> np.ndarray:
    """Rows for the annotated images, then the test images. `labels` are the training images'.

    Only training images and these labels are fitted to. The other rows serve the audits.
    """
    return store.array(
        probabilities_name(source, labels, dataset, params),
        lambda: _compute(params.source_recipe(source), labels, dataset, params.device, store),
    )


def _compute(
    recipe: Recipe | None, labels: np.ndarray, dataset: Dataset, device_name: str, store: Store
) -> np.ndarray:
    import torch

    from hlu_utils.models import encoder, out_of_fold
    from hlu_utils.models.devices import choose_device

    torch.set_num_threads(1)
    device = choose_device(device_name)

    def encoded(images: np.ndarray) -> np.ndarray:
        name = f"encoder-{key_of(fingerprint(images))}"
        return store.array(name, lambda: encoder.encoder_features(images, device))

    annotated, test = dataset.annotated.images, dataset.test.images
    if recipe:
        fit = out_of_fold.network_fit(recipe, dataset.n_classes, device)
        folds = out_of_fold.NETWORK_FOLDS
    else:
        annotated, test = encoded(annotated), encoded(test)
        fit, folds = out_of_fold.probe_fit(dataset.n_classes), out_of_fold.PROBE_FOLDS
    held = dataset.is_validation
    on_train, on_validation, on_test = out_of_fold.out_of_fold(
        fit, annotated[~held], labels, folds, annotated[held], test
    )
    on_annotated = np.empty((len(held), dataset.n_classes), on_train.dtype)
    on_annotated[~held], on_annotated[held] = on_train, on_validation
    return np.concatenate([on_annotated, on_test])
