"""What earlier audits left in the folder: labels to compare with, and decisions to keep."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from hlu_utils.data.own.joining import Collection
from hlu_utils.errors import InputError, first_few
from hlu_utils.runs.folder import check_replaceable
from hlu_utils.spreadsheets import unguarded

_TABLES = pd.DataFrame | pd.Series
_HOW_TO_DECIDE = (
    "To change labels, fill in review.csv, or any table with the columns image and label that "
    "holds only the images you have checked, and name it with --checked."
)


class Earlier:
    def __init__(self, folder: Path, files: Sequence[str], checked: Sequence[Any]) -> None:
        """Refuses a folder in which one of `files` is the user's, bar a review handed in."""
        self.folder, review = folder, folder / "review.csv"
        paths = [Path(c).expanduser().resolve() for c in checked if not isinstance(c, _TABLES)]
        self.is_review_given = review in paths
        try:
            check_replaceable(folder, set(files) - ({review.name} if review in paths else set()))
        except InputError as error:
            raise InputError(f"{error} {_HOW_TO_DECIDE if folder.is_dir() else ''}") from None
        self.labels, self.decisions = self._read("labels.csv"), self._read("checked.csv")

    def _read(self, name: str) -> pd.DataFrame:
        if not (self.folder / name).exists():
            return pd.DataFrame({"image": [], "label": []}, dtype=str)
        table = pd.read_csv(self.folder / name, dtype=str, keep_default_na=False)
        images = table.image.map(unguarded).str.removeprefix("./")
        return table.assign(image=images, label=table.label.map(unguarded))

    def decisions_on(self, root: Path) -> list[pd.DataFrame]:
        """As a table to be read before the new ones, if there are any."""
        present = self.decisions.loc[[(root / name).exists() for name in self.decisions.image]]
        return [present] if len(present) else []

    def all_decisions(self, collection: Collection) -> pd.DataFrame:
        """Those that the table's own column of true labels holds are left to it."""
        decided, classes = collection.decided, pd.Series(collection.class_names)
        is_new = (decided >= 0) & (decided != collection.truths)
        new = {"image": collection.names[is_new], "label": classes[decided[is_new]]}
        absent = self.decisions[~self.decisions.image.isin(collection.names)]
        return pd.concat([absent, pd.DataFrame(new)]).sort_values("image")

    def refuse_losses(self, collection: Collection) -> None:
        dropped = self.labels.image[~self.labels.image.isin(collection.names)]
        present = [name for name in dropped if (collection.root / name).exists()]
        # If most are gone, the images are those of another folder.
        if present or len(dropped) > len(self.labels) / 2:
            raise InputError(
                f"{self.folder / 'labels.csv'} labels {len(dropped):,} images that this audit has "
                f"no vote for, and would lose them: {first_few(present or dropped)}. Name the "
                "earlier tables too, as in hlu audit IMAGES first.csv second.csv, or write to "
                "another folder with --out."
            )

    def changes(self, labels: pd.DataFrame) -> dict[str, Any] | None:
        if "votes" not in self.labels:
            return None
        both = self.labels.merge(labels, on="image", suffixes=("_before", ""))
        changed = both[both.label_before != both.label].rename(columns={"label_before": "before"})
        checked_before = self.labels.get("checked", pd.Series()).eq("True").sum()
        return {
            "new_images": len(labels) - len(both),
            "removed_images": len(self.labels) - len(both),
            "new_votes": int(labels.votes.sum() - both.votes_before.astype(int).sum()),
            "new_decisions": int(labels.checked.sum() - checked_before),
            "changed_labels": changed[["image", "before", "label"]].to_dict("records"),
        }

    @contextmanager
    def review_set_aside(self) -> Iterator[None]:
        """A review.csv that was filled in where it lay keeps its notes, under a new name."""
        review = self.folder / "review.csv"
        free = next(p for k in count(1) if not (p := review.with_stem(f"review-{k}")).exists())
        try:
            check_replaceable(self.folder, [review.name] if self.is_review_given else [])
        except InputError:
            review.rename(free)
        try:
            yield
        finally:
            if free.exists() and not review.exists():
                free.rename(review)


def refuse_whole_audits(checked: Sequence[Any]) -> None:
    """Each row of our labels.csv has a label, and would pass for a person's decision."""
    for table in checked:
        if isinstance(table, _TABLES):
            header = str(list(pd.DataFrame(table).columns)).encode()
        else:
            path = Path(table).expanduser()
            header = path.read_bytes().partition(b"\n")[0] if path.is_file() else b""
        if b"confidence" in header and b"majority" in header:
            raise InputError(f"Not every row of an audit's labels is a decision. {_HOW_TO_DECIDE}")
