"""Where the chapters, profiles and book sources are: in the wheel, or in the checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent

NOTEBOOKS = _ROOT / "notebooks"
PROFILES = _ROOT / "params"
BOOK = _ROOT / "book"
PUBLISHED = BOOK / "published"

MARK = ".made-by-hlu"  # a file in each folder that a book fills
