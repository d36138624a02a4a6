"""What the project ships, and where that is: in the wheel, or in the checkout."""

import json
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parent

NOTEBOOKS = ROOT / "notebooks"
PROFILES = ROOT / "params"
BOOK = ROOT / "book"
PUBLISHED = BOOK / "published"

MARK = ".made-by-hlu"  # a file in each folder that a book fills
MARK_TEXT = b"hlu made this folder, and takes no picture in it for one of yours.\n"

# A checkout may also hold its owner's files, and her edits of ours. `make seal` writes this list.
RELEASE_FILE = PACKAGE / "release.json"
RELEASE = json.loads(RELEASE_FILE.read_bytes())
