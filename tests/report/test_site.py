"""The parts of the site that need no built book."""

import os
import re
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

from hlu_utils import shipped
from hlu_utils.evaluation.claims import CLAIMS, PREMISE
from hlu_utils.evaluation.metrics import METRICS
from hlu_utils.labels.schemes import SCHEMES
from hlu_utils.models.settings import METHODS
from hlu_utils.report import links
from hlu_utils.report.markup import plain, term


def test_the_glossary_has_every_scheme_metric_method_and_claim():
    entries = links.definitions((shipped.BOOK / "glossary.md").read_text("utf-8"))
    names = {scheme.title.removesuffix(" (own network)") for scheme in SCHEMES.values()}
    names |= {metric.title.partition(" (")[0] for metric in METRICS.values()}
    names |= {method.title for method in METHODS.values()}
    names |= {PREMISE, *(claim.text for claim in CLAIMS)}
    assert names - set(entries) == set()
    assert not [entry for entry in entries.values() if re.search(r"[\[*`]", entry["text"])]


def test_links_follow_the_book_that_they_are_in():
    text = f"{term('pools', 'Pool')}, [a guide](../book/guide/running.md#data)"
    assert links.for_site(text, ()) == "[pools](glossary.md#pool), [a guide](guide/running.md#data)"
    assert links.for_site(text, {"guide/running"}) == "[pools](glossary.md#pool), a guide"
    assert links.for_site("[5](../../notebooks/05_x.ipynb)", ()) == "[5](../05_x.ipynb)"
    assert links.for_download(text, "") == "pools, a guide"
    assert (
        links.for_download("[5](05_x.ipynb)", "https://a") == "[5](https://a/notebooks/05_x.ipynb)"
    )
    cited = links.for_site("[Guo (2018)](../book/references.md#guo2018)", ())
    assert cited == '<a href="references.html#guo2018">Guo (2018)</a>{cite:empty}`guo2018`'
    for untouched in (plain(text), "[elsewhere](https://example.org/README.md)"):
        assert links.for_site(untouched, ()) == links.for_download(untouched, "") == untouched


def wheel_of(project, folder):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=project, check=True, capture_output=True)
    return ZipFile(next(folder.glob("*.whl")))


def test_an_installed_wheel_offers_a_source_that_builds_the_same_wheel(tmp_path):
    with wheel_of(Path(__file__).parents[2], tmp_path / "first") as wheel:
        wheel.extractall(tmp_path / "installed")
        names = {name for name in wheel.namelist() if "published/results" not in name}
    notebooks = tmp_path / "installed/hlu_utils/bundled/notebooks"
    (notebooks / "her_own.ipynb").write_bytes(next(notebooks.glob("01*")).read_bytes())
    program = "from hlu_utils.report.source_archive import *; write_archive(Path(), False)"
    installed = os.environ | {"PYTHONPATH": str(tmp_path / "installed")}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=installed, check=True)
    with ZipFile(tmp_path / "hlu-companion.zip") as archive:
        archive.extractall(tmp_path)
    assert not (tmp_path / "hlu-companion/tools").exists()  # so it was not made from the checkout
    with wheel_of(tmp_path / "hlu-companion", tmp_path / "second") as wheel:
        assert set(wheel.namelist()) == names
