"""`python -m benchmarks.pretrained_settings [DIR]`: how the rates of pretrained.yaml were chosen.

Heads are trained on clean labels and judged on the validation images. None sees a test image.
"""

import sys

import numpy as np
import torch

from hlu_utils import Study
from hlu_utils.models.training import DivergedError, Trainer

SCREENED = {"vanilla": (0.003, 0.01, 0.03, 0.1), "duq": (0.01, 0.03, 0.1, 0.3, 1.0)}


def main(output_dir: str = "outputs/pretrained") -> None:
    study = Study("pretrained", output_dir=output_dir)
    params, dataset, cpu = study.params, study.dataset, torch.device("cpu")
    train, validation = (study.inputs.features(p.images) for p in (study.data, dataset.validation))
    weights = np.eye(dataset.n_classes)[study.data.labels]
    print("Method, learning rate: validation accuracy, log-likelihood")
    for method, rates in SCREENED.items():
        for rate in rates:
            recipe = params.recipe(method, learning_rate=rate)
            trainer = Trainer(train, weights, params.method_settings(method), recipe, 0, cpu)
            try:
                while not trainer.finished:
                    trainer.advance(validation, dataset.validation.labels)
            except DivergedError as error:
                print(f"{method}, {rate}: {error}")
            else:
                _, accuracy, fit = trainer.curve[-1].values()
                print(f"{method}, {rate}: {accuracy:.1%}  {fit:.3f}", flush=True)


if __name__ == "__main__":
    torch.set_num_threads(1)
    main(*sys.argv[1:])
