"""What it takes to find the runs of format version 1."""

from dataclasses import replace
from typing import Any

import numpy as np

from hlu_utils.data.dataset import Dataset, fingerprint
from hlu_utils.labels.labelling import Labelling
from hlu_utils.runs.keys import key_of


def training_key(dataset: Dataset, labelling: Labelling, *settings: Any) -> str:
    """It held every annotation, used or not, and knew a user's files by their sizes."""
    if labelling.originals:
        sizes = [dataset.files[name].size for name in dataset.train.names]
        labelling = replace(labelling, originals=fingerprint(np.array(sizes)))
    return key_of(dataset.fingerprint, labelling, *(each for each in settings if each is not None))
