"""The tables that span several studies, each with a first column that names the study."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from hlu_utils.study import diagnostics, findings
from hlu_utils.study.study import Study

_NOISES = (
    "synthetic_noise", "human_noise", "synthetic_noise_exact", "synthetic_noise_original",
    "human_noise_shuffled",
)  # fmt: skip


def _about(study: Study) -> pd.DataFrame:
    params = study.params
    about = {"scale": findings.scale(study), "dataset": params.dataset, "seeds": len(params.seeds)}
    for name in _NOISES:
        share = diagnostics.crowding(study, name) if name in params.schemes else np.nan
        about[f"{name}_in_one_class"] = share
    return pd.DataFrame([about | {"backbone": params.backbone}])


def _runs(study: Study) -> pd.DataFrame:
    """A record does not name its study, since several studies may share it."""
    rows = [(run.scheme, run.method, run.seed, r["key"]) for run, r in study.records().items()]
    return pd.DataFrame(rows, columns=["scheme", "method", "seed", "key"])


_TABLES: dict[str, Callable[[Study], pd.DataFrame]] = {
    "studies": _about,
    "runs": _runs,
    "verdicts": lambda study: findings.verdicts(study).drop(columns="study"),
    "comparisons": findings.comparisons,
    "variants": findings.variants,
    "account": findings.account,
    "curves": diagnostics.learning_curves,
}


def tables_of(studies: Mapping[str, Study]) -> dict[str, pd.DataFrame]:
    tables = {}
    for name, table_of in _TABLES.items():
        stacked = pd.concat(
            {key: table_of(study) for key, study in studies.items()}, names=["study"]
        )
        tables[name] = stacked.reset_index("study").reset_index(drop=True)
    # It needs k-means, which is slow and stored for the first study alone.
    first = next(iter(studies))
    matches = findings.assigners_beside(studies[first]).rename_axis("assigner")
    tables["assigners"] = matches.reset_index(name="wrong_votes_matched").assign(study=first)
    return tables
