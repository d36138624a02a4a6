import re
import shutil
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import sync_playwright

PHONE = {"width": 390, "height": 800}
RAW = re.compile(r"\$\$|\\(?:frac|sum|text|mathrm|sigma|lambda)\b|\{cite|\{download|:::")
PROSE = """() => {
    const article = document.querySelector('article').cloneNode(true);
    article.querySelectorAll('math, pre, code').forEach(element => element.remove());
    return article.textContent;
}"""
LINKS = "[...document.links].map(link => link.href).filter(href => href.startsWith('file:'))"
CLIPPED = """[...document.querySelectorAll('.hlu-table, .pst-scrollable-table-container')]
    .some(frame => frame.scrollWidth > frame.clientWidth + 1)"""


def is_dead(link):
    address = urlsplit(link)
    target, anchor = Path(unquote(address.path)), unquote(address.fragment)
    return not target.exists() or (anchor and f'id="{anchor}"' not in target.read_text("utf-8"))


@pytest.fixture
def read_in_browser():
    """Opens every page of a book, fails on what a reader should never meet, returns their text."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not installed")

    def read(html, tables_fit_at=()):
        texts, faults = {}, []
        pages = [html / "index.html", html / "references.html"]
        pages += [*html.glob("0*.html"), *html.glob("protocol.html"), *html.glob("guide/*.html")]
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium)
            page = browser.new_page(viewport=PHONE, offline=True)
            page.on("request", lambda r: r.url.startswith("http") and faults.append(r.url))
            page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
            for path in pages:
                page.goto(path.as_uri())
                texts[path.stem] = page.inner_text("article")
                checks = {
                    "broken picture": "[...document.images].some(image => !image.naturalWidth)",
                    "picture without text": "!!document.querySelector('article img:not([alt])')",
                    "raw TeX": "[...document.querySelectorAll('article .math')]"
                    ".some(formula => !formula.querySelector('math'))",
                    "program output": "!!document.querySelector('.output.stream, .text_plain')",
                    "too wide": "document.documentElement.scrollWidth > innerWidth",
                }
                faults += [f"{path.name}: {k}" for k, test in checks.items() if page.evaluate(test)]
                faults += [f"{path.name}: {mark}" for mark in RAW.findall(page.evaluate(PROSE))]
                faults += [f"{path.name}: {link}" for link in page.evaluate(LINKS) if is_dead(link)]
                page.add_style_tag(content=".sd-tab-content { display: block !important }")
                for width in tables_fit_at:
                    page.set_viewport_size({"width": width, "height": 800})
                    if page.evaluate(CLIPPED):
                        faults.append(f"{path.name}: clipped table at {width} pixels")
                page.set_viewport_size(PHONE)
        assert not faults
        return texts

    return read
