"""Which column of a table holds what. Where there are two readings, it asks for a flag."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from hlu_utils.data.own import headers
from hlu_utils.data.own.addresses import file_stem, names_image
from hlu_utils.data.own.columns import Column, listed
from hlu_utils.data.own.deal import Answer, Deal, DoubtError, is_count
from hlu_utils.data.own.hints import Hints, as_flags
from hlu_utils.data.own.label_columns import count_columns, label_columns
from hlu_utils.data.own.spellings import spelling_key, split_name
from hlu_utils.errors import InputError


def find_roles(
    columns: list[Column], files: list[str], hints: Hints, notices: list[str]
) -> "Roles":
    def settling(doubt: DoubtError, given: Answer) -> Iterator[str]:
        """Each answer is tried, so that none is offered which leads to another refusal."""
        for answer in doubt.answers:
            if any(key in given or getattr(hints, key) for key in answer):
                continue
            try:
                tried = Roles(columns, files, replace(hints, **given, **answer))
                may_repeat = tried.form == "long" or (tried.count and is_count(tried.count))
                if may_repeat or not tried.image.has_repeats():
                    yield as_flags(**given, **answer)
            except DoubtError as further:
                yield from settling(further, given | answer)
            except InputError:
                continue

    try:
        roles = Roles(columns, files, hints)
    except DoubtError as doubt:
        flags = ", or ".join(islice(settling(doubt, {}), 8))
        raise InputError(
            f"The table's columns cannot be told apart: {doubt.reason}. "
            + (f"Add {flags}. Or head" if flags else "Head")
            + " them 'image, annotator, label' for one label per row, or 'image, annotator_1, "
            "annotator_2, ...' for a column per annotator."
        ) from None
    if empty := [column for column in columns if not column.counts]:
        notices.append(f"Ignored empty columns: {listed(empty)}.")
    if roles.form == "wide":
        notices.append(f"Columns read as one annotator each: {listed(roles.labels)}.")
    verdicts = [column for column in roles.rest if column.has_word(headers.VERDICT_WORDS)]
    if ignored := [column for column in roles.rest if column not in verdicts + roles.reviews]:
        notices.append(f"Ignored columns that hold no annotator's labels: {listed(ignored)}.")
    if verdicts:
        hint = "" if roles.truth else " A study or hlu dilute can take one for the true labels."
        notices.append(f"Ignored columns that are no one's own vote: {listed(verdicts)}.{hint}")
    if roles.form == "long" and not roles.annotator and (who := roles.headed(headers.AUTHOR)):
        flag = as_flags(annotator_column=who[0].header)
        notices.append(f"If {who[0].header} names the annotators, add {flag}.")
    return roles


class Roles(Deal):
    """The columns, dealt out: first those that were named, then by header and content."""

    def __init__(self, columns: list[Column], files: list[str], hints: Hints) -> None:
        super().__init__(columns, hints)
        image, self.annotator = self.named(hints.image_column), self.named(hints.annotator_column)
        text = hints.label_column or ""
        names = [text] if any(c.header == text for c in columns) else text.split(",")
        said = [column for name in names if (column := self.named(name.strip(), self.truth))]
        self.image = image or self.image_column(files)
        keys = headers.SPLIT | ({"usage"} if hints.form == "counts" else set())
        splits = [c for c in self.headed(keys) if c.key == "split" or c.is_mostly(split_name)]
        self.split = self.take(splits, "split")
        # One column in a long table, else one per annotator or per class.
        self.labels = (count_columns if hints.form == "counts" else label_columns)(self, said)
        self.form = hints.form or ("wide" if len(self.labels) > 1 else "long")
        self.rest = [column for column in self.rest if column not in (*self.labels, self.count)]
        self.reviews = [c for c in self.rest if self.form != "counts" and c.void_values()]
        if self.form == "wide":  # ada_status is about one of a row's votes, not about all.
            self.reviews = [c for c in self.reviews if c.key in headers.VOID_FLAGS | headers.STATUS]

    def image_column(self, files: list[str]) -> Column:
        by_header = self.headed(headers.IMAGE)
        by_value = [column for column in self.rest if column.is_mostly(names_image)]
        if image := self.take([column for column in by_value if column in by_header], "image"):
            return image
        stems = {spelling_key(file_stem(file)) for file in files}

        def found(columns: list[Column]) -> list[Column]:
            """Those that name the folder's files. Of two that name the same, the last."""
            fitting = [c for c in columns if c.is_mostly(lambda name: file_stem(name) in stems)]
            return [*{tuple(map(file_stem, column.cells)): column for column in fitting}.values()]

        candidates = found((by_header + by_value)[::-1]) or by_header or by_value
        if image := self.take(candidates or self.headed(headers.IMAGE_AS_LAST_RESORT), "image"):
            return image
        answers = [{"image_column": column.header} for column in found(self.rest)]
        raise DoubtError("none is headed like a column of images (--image-column)", *answers)
