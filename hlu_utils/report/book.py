"""From a study to its book. The last book is replaced only once the new one is whole."""

import shutil
from collections.abc import Callable
from pathlib import Path

from joblib import cpu_count

from hlu_utils.errors import InputError
from hlu_utils.report import across
from hlu_utils.report.chapters import chapter_paths, chapter_title, execute_chapter
from hlu_utils.report.explorer import write_explorer
from hlu_utils.report.front_page import write_front_page
from hlu_utils.report.site import build_site, check_replaceable, put_in_place
from hlu_utils.runs.workers import local_workers
from hlu_utils.shipped import MARK
from hlu_utils.study.parameters import Parameters
from hlu_utils.study.study import Study

_WORK = "cache/unfinished-book"
_MOST_KERNELS = 3  # each holds the study's images


def check_destination(params: Parameters) -> None:
    for folder in (params.output_dir / name for name in ("html", "chapters", _WORK)):
        for given in filter(None, (params.images, params.annotations)):
            if given.resolve().is_relative_to(folder.resolve()):
                raise InputError(f"The book would replace {folder}, and with it your {given.name}.")
        if folder != params.output_dir / _WORK:
            check_replaceable(folder)


def make_book(study: Study, announce: Callable[[str], None]) -> Path:
    """Returns the book's front page."""
    store, chapters = study.inputs.store, chapter_paths()
    if study.dataset.source.is_own:  # her book is about her data alone
        chapters = [path for path in chapters if path.stem != across.CHAPTER]
    with store.lock("book"):
        work = store.folder / _WORK
        shutil.rmtree(work, ignore_errors=True)
        (executed := work / "chapters").mkdir(parents=True)
        (work / MARK).touch()
        with local_workers(min(study.params.workers or cpu_count(), _MOST_KERNELS)) as workers:
            pending = [
                workers.submit(execute_chapter, path, executed / path.name, study.params)
                for path in chapters
            ]
            for number, (path, done) in enumerate(zip(chapters, pending, strict=True), start=1):
                announce(f"Chapter {number}/{len(chapters)}: {chapter_title(path)}")
                done.result()

        announce("Building the book")
        write_front_page(study, executed)
        write_explorer([study], executed)
        html = build_site(executed, store.results, work / "source")
        put_in_place(executed, store.folder / "chapters")
        put_in_place(html, store.folder / "html")
        shutil.rmtree(work)
    return store.folder / "html" / "index.html"
