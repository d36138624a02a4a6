"""The parts of the front page that depend on the study, stored beside its executed chapters."""

from pathlib import Path

import matplotlib.pyplot as plt
import yaml

from hlu_utils.data.own.hints import HINTS
from hlu_utils.report import across, page, wording
from hlu_utils.report.chapters import notebook_parameters
from hlu_utils.report.figures.images import dilution_diagram
from hlu_utils.report.headlines import headlines
from hlu_utils.report.site import FRONT_PAGE
from hlu_utils.study.study import Study

_LOCAL = ("images", "annotations", "output_dir", "scheduler", *HINTS)
_ACROSS = (
    f"[Do the findings hold?]({across.CHAPTER}.ipynb) sets the project's published studies side by "
    "side, and shows which claim holds in which setting."
)


def write_front_page(study: Study, folder: Path) -> None:
    params, dataset = study.params, study.dataset
    with plt.style.context(page.STYLE):
        page.save(
            dilution_diagram(params.pool_fraction, params.top_share_of_pool), folder / "method.png"
        )
    values = notebook_parameters(params)
    values = {key: v for key, v in values.items() if key not in _LOCAL and v is not None}
    listing = yaml.safe_dump(values, sort_keys=False, default_flow_style=None, width=70)
    front = {
        "texts": {
            "findings": headlines(study),
            "across": "" if dataset.root else _ACROSS,
            "scale": wording.scale_note(study),
            "sources": dataset.source.credit,
            "shifts": wording.shift_sources(study),
            "parameters": f"```yaml\n{listing}```",
        },
        "announcement": dataset.source.caveat if dataset.source.is_simulated else "",
        # A book about a user's data is her report, so it goes without the project's own pages.
        "with_guide": dataset.root is None,
    }
    (folder / FRONT_PAGE).write_text(yaml.safe_dump(front), encoding="utf-8")
