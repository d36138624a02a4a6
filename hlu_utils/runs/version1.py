"""What it takes to find and to recognise the files of format version 1."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hlu_utils.data.dataset import Dataset, fingerprint
from hlu_utils.labels.labelling import Labelling
from hlu_utils.runs.keys import key_of

# It left no mark on its tables, so they are known by how they begin.
TABLE_STARTS = {
    "metrics.csv": b"scheme,method,seed,checkpoint,test_set,condition,level,n,accuracy,"
    b"log_likelihood,brier,entropy,ece,human_cross_entropy,human_total_variation,"
    b"human_entropy_gap,human_entropy_correlation,error_auroc\n",
    "selectors.csv": b"selector,reference,diagnostic,auroc,low,high,pool_precision,base_rate\n",
    "claims.csv": b"claim,test_set,comparison,metric,effect,low,high,verdict\n",
    "table1.csv": b"test_set,method,scheme,checkpoint,accuracy_mean,accuracy_std,",
    "table1.tex": b"% Mean and standard deviation over seeds. Needs",
}


def wrote(table: Path, content: bytes) -> bool:
    traces = ("results/runs", "cache/arrays/quality_scores-*")
    has_worked_here = any(any(table.parents[1].glob(trace)) for trace in traces)
    return has_worked_here and content.startswith(TABLE_STARTS.get(table.name, ()))


def training_key(dataset: Dataset, labelling: Labelling, *settings: Any) -> str:
    """It held every annotation, used or not, and knew a user's files by their sizes."""
    if labelling.originals:
        sizes = [dataset.files[name].size for name in dataset.train.names]
        labelling = replace(labelling, originals=fingerprint(np.array(sizes)))
    return key_of(dataset.fingerprint, labelling, *settings)
