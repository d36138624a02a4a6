"""Which column of a table holds what. Where there are two readings, it asks for a flag."""

from collections.abc import Iterator, Set
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from hlu_utils.data.own import contents, headers
from hlu_utils.data.own.addresses import file_stem, names_image
from hlu_utils.data.own.columns import Column, listed
from hlu_utils.data.own.hints import FORMS, Hints, as_flags
from hlu_utils.data.own.spellings import spelling_key, split_name
from hlu_utils.errors import InputError

Answer = dict[str, str]  # hints that would settle a doubt
LONG, WIDE, COUNTS = ({"form": form} for form in FORMS)


@dataclass(frozen=True)
class Roles:
    form: str
    image: Column
    labels: list[Column]  # one in a long table, else one per annotator or per class
    annotator: Column | None
    count: Column | None  # where counts are given in a row per image and class
    truth: Column | None
    split: Column | None
    reviews: list[Column]  # which mark rows as rejected


class _DoubtError(Exception):
    def __init__(self, reason: str, *answers: Answer) -> None:
        self.reason, self.answers = reason, answers


def find_roles(columns: list[Column], files: list[str], hints: Hints, notices: list[str]) -> Roles:
    if empty := [column for column in columns if column.header and not column.counts]:
        notices.append(f"Ignored empty columns: {listed(empty)}.")
    filled = [column for column in columns if column.counts]

    def settling(doubt: _DoubtError, given: Answer) -> Iterator[str]:
        """Each answer is tried, so that none is offered which leads to another doubt."""
        for answer in doubt.answers:
            if not any(key in given or getattr(hints, key) for key in answer):
                try:
                    _Reading(filled, files, replace(hints, **given, **answer)).roles([])
                    yield as_flags(**given, **answer)
                except _DoubtError as further:
                    yield from settling(further, given | answer)
                except InputError:
                    continue

    try:
        return _Reading(filled, files, hints).roles(notices)
    except _DoubtError as doubt:
        flags = ", or ".join(islice(settling(doubt, {}), 8))
        raise InputError(
            f"The table's columns cannot be told apart: {doubt.reason}. "
            + (f"Add {flags}. Or head" if flags else "Head")
            + " them 'image, annotator, label' for one label per row, or 'image, annotator_1, "
            "annotator_2, ...' for a column per annotator."
        ) from None


class _Reading:
    """Deals the columns out: first those that were named, then by header and content."""

    def __init__(self, columns: list[Column], files: list[str], hints: Hints) -> None:
        self.columns, self.rest, self.form = columns, list(columns), hints.form
        self.truth = self.named(hints.true_label_column, "true_label_column")
        image = self.named(hints.image_column, "image_column")
        self.annotator = self.named(hints.annotator_column, "annotator_column")
        self.is_annotator_named = self.annotator is not None
        text = hints.label_column or ""
        names = [text] if any(c.header == text for c in columns) else text.split(",")
        self.said = [c for name in names if (c := self.named(name.strip(), "label_column"))]
        self.image = image or self.guess_image(files)
        self.count: Column | None = None

    def roles(self, notices: list[str]) -> Roles:
        keys = headers.SPLIT | ({"usage"} if self.form == "counts" else set())
        splits = [c for c in self.headed(keys) if c.key == "split" or c.is_mostly(split_name)]
        split = self.take(splits, "split")
        if self.form == "counts":
            form, labels = "counts", self.count_columns()
        else:
            labels = self.label_columns()
            form = "wide" if len(labels) > 1 or self.form == "wide" else "long"
            self.check(labels)
        others = [column for column in self.rest if column not in (*labels, self.count)]
        reviews = [c for c in others if form != "counts" and contents.void_values(c)]
        if form == "wide":  # ada_status is about one of a row's votes, not about all.
            reviews = [c for c in reviews if c.key in headers.VOID_FLAGS | {"status", "state"}]
        verdicts = [column for column in others if column.has_word(headers.VERDICT_WORDS)]
        if form == "wide":
            notices.append(f"Columns read as one annotator each: {listed(labels)}.")
        if ignored := [column for column in others if column not in verdicts + reviews]:
            notices.append(f"Ignored columns that hold no annotator's labels: {listed(ignored)}.")
        if verdicts:
            hint = (
                "" if self.truth else " If one holds true labels, name it as the true label column."
            )
            notices.append(f"Ignored columns that are no one's own vote: {listed(verdicts)}.{hint}")
        if form == "long" and not self.annotator and (who := self.headed(headers.AUTHOR)):
            flag = as_flags(annotator_column=who[0].header)
            notices.append(f"If {who[0].header} names the annotators, add {flag}.")
        return Roles(
            form, self.image, labels, self.annotator, self.count, self.truth, split, reviews
        )

    def named(self, name: str | None, hint: str) -> Column | None:
        if not name:
            return None
        found = [column for column in self.columns if column.header == name]
        found = found or [c for c in self.columns if c.key == headers.header_key(name)]
        if len(found) != 1:
            raise InputError(
                f"The table has no column {name!r} with values in it. "
                f"Correct {as_flags(**{hint: name})}, or leave it out."
            )
        if found[0] in self.rest:
            self.rest.remove(found[0])
        elif (found[0], hint) != (self.truth, "label_column"):
            raise InputError(f"The column {name!r} is named twice. Give each flag its own column.")
        return found[0]

    def headed(self, keys: Set[str]) -> list[Column]:
        return [column for column in self.rest if column.key in keys]

    def take(self, candidates: list[Column], role: str) -> Column | None:
        candidates = [column for column in candidates if column.key == role] or candidates
        if len(candidates) > 1:
            answers = [{f"{role}_column": c.header} for c in candidates if role != "split"]
            wide = self.if_a_row_each(WIDE) if role in ("annotator", "label") else []
            reason = f"each of {listed(candidates)} could be the {role} column"
            raise _DoubtError(reason, *answers, *wide)
        if candidates:
            self.rest.remove(candidates[0])
        return next(iter(candidates), None)

    def unknown(self) -> list[Column]:
        """The columns whose headers do not rule out labels."""
        return [
            column
            for column in self.rest
            if not column.has_word(headers.VERDICT_WORDS | headers.METADATA_WORDS)
            and column.key not in headers.AUTHOR
            and not (column.key in headers.VOID_FLAGS and column.numbers is None)
            and not contents.is_total(column)
        ]

    def if_a_row_each(self, *answers: Answer) -> list[Answer]:
        """These answers fit only a table with one row for each image."""
        return list(answers) if max(self.image.counts.values()) == 1 else []

    def one_of_the_rest(self) -> list[Answer]:
        others = [column for column in self.rest if not column.has_word(headers.NEVER_A_CLASS)]
        likeliest_first = dict.fromkeys(self.unknown() + others)
        return [{"label_column": c.header} for c in likeliest_first if contents.may_be_classes(c)]

    def guess_image(self, files: list[str]) -> Column:
        by_header = self.headed(headers.IMAGE)
        by_value = [column for column in self.rest if column.is_mostly(names_image)]
        if image := self.take([column for column in by_value if column in by_header], "image"):
            return image
        stems = {spelling_key(file_stem(file)) for file in files}

        def found(columns: list[Column]) -> list[Column]:
            """Those that name the folder's files. Of two that name the same, the first."""
            fitting = [c for c in columns if c.is_mostly(lambda name: file_stem(name) in stems)]
            return [*{tuple(map(file_stem, c.cells)): c for c in reversed(fitting)}.values()][::-1]

        candidates = found(by_header + by_value) or by_header or by_value
        if image := self.take(candidates or self.headed(headers.IMAGE_AS_LAST_RESORT), "image"):
            return image
        answers = [{"image_column": column.header} for column in found(self.rest)]
        raise _DoubtError("none is headed like a column of images (--image-column)", *answers)

    def label_columns(self) -> list[Column]:
        if len(self.said) > 1:
            if self.annotator or self.form == "long":
                raise InputError("A long table has one column of labels. Give --label-column one.")
            return self.said
        if self.form == "wide":
            return self.said or self.wide_columns(None)
        self.annotator = self.annotator or self.take(
            self.headed(headers.ANNOTATOR)
            or [c for c in self.rest if headers.unqualified(c.header) in headers.USUAL_ANNOTATOR]
            or [c for c in self.headed(headers.AUTHOR) if c.varies_within(self.image)],
            "annotator",
        )
        headed = [
            column
            for column in self.headed(headers.LABEL)
            if not (column.has_word({"id"}) and contents.are_ids(column))
            and (self.annotator or not contents.is_total(column))
        ]
        label = self.said[0] if self.said else self.take(headed, "label")
        if self.annotator or self.form == "long":
            return [self.long_column(label)]
        return self.said or self.wide_columns(label)

    def long_column(self, headed: Column | None) -> Column:
        unknown = [column for column in self.unknown() if not contents.are_ids(column)]
        if answers := [column for column in self.rest if headers.ANSWER.match(column.header)]:
            unknown = [column for column in unknown if column in answers]
        unknown = [column for column in unknown if len(column.counts) > 1] or unknown
        if not headed and (len(unknown) != 1 or headers.declares_annotator(unknown[0].header)):
            offers = self.one_of_the_rest() + self.if_a_row_each(WIDE, COUNTS)
            raise _DoubtError("none is headed label (--label-column)", *offers)
        label, annotator = headed or unknown[0], self.annotator
        if annotator and not (self.is_annotator_named or self.form):
            # Annotators and classes are both often 0, 1, 2, so the usual headers vouch for numbers.
            may_be_numbered = headed is not None and annotator.key in headers.USUAL_ANNOTATOR
            if max(self.image.counts.values()) == 1 and annotator.is_mostly(
                lambda name: name in label.counts and not (may_be_numbered and name.isdigit())
            ):
                reason = f"{annotator.header} holds classes where names were expected"
                raise _DoubtError(reason, WIDE, LONG, COUNTS)
        if not self.said and not label.varies_within(self.image):
            # It may describe the image, while the votes stand under a header that we do not know.
            rivals = [
                column
                for column in (self.unknown() if headed else self.rest)
                if (column.is_mostly(label.counts.__contains__) if headed else column.is_words())
                and all(column.cells)
                and contents.may_be_classes(column)
                and column.varies_within(self.image)
                and not contents.void_values(column)
            ]
            if rivals:
                reason = f"{label.header} never differs on an image, but {listed(rivals)} does"
                raise _DoubtError(reason, *({"label_column": c.header} for c in (*rivals, label)))
        return label

    def wide_columns(self, label: Column | None) -> list[Column]:
        """The columns whose headers say that they hold labels, or else all, if they look alike."""
        unknown = self.unknown()
        declared = (
            [label] if label else [c for c in unknown if headers.declares_annotator(c.header)]
        )
        labels, others = declared or unknown, [c for c in unknown if c not in declared]
        if not labels:
            if self.truth:
                return [self.truth]
            reason = "none is headed like a column of labels"
            raise _DoubtError(reason, COUNTS, *self.one_of_the_rest())
        classes = {value for column in declared for value in column.counts}
        if alike := [column for column in others if column.is_mostly(classes.__contains__)]:
            if self.form != "wide":
                raise _DoubtError(
                    f"the values in {listed(alike)} are like those in {listed(declared)}, "
                    "but the headers are not",
                    WIDE,
                    _only(declared),
                    COUNTS,
                )
            labels = declared + alike
        # One column such as worker_country is no more likely to hold the labels than its neighbour.
        is_lone = len(labels) == len(declared) == 1 and not label and labels[0].key.isalpha()
        if is_lone and any(map(contents.may_be_classes, others)):
            raise _DoubtError("none is headed label", *self.one_of_the_rest())
        if len(labels) == 1 and not declared and labels[0].numbers is not None:
            # Of two counted classes, one may be called clean.
            pair = labels + self.headed({"clean", "correct", "true"})
            if contents.offset_each_other(pair):
                self.check_not_counts(pair)
        self.check_not_counts(labels)
        is_declared = bool(declared) or contents.are_people(labels)
        if len(labels) > 1 and (strangers := contents.strangers(labels, is_declared)):
            alike = [column for column in labels if column not in strangers]
            raise _DoubtError(
                f"the values in {listed(strangers)} are unlike those in the other columns",
                *(self.if_a_row_each(_only(alike)) if len(alike) > 1 else []),
                *([] if self.form else self.one_of_the_rest()),
                *self.if_a_row_each(_only(labels)),
            )
        return labels

    def check_not_counts(self, columns: list[Column]) -> None:
        if not self.form and contents.may_be_counts(columns):
            reason = f"{listed(columns)} look like counts or shares per class, not like labels"
            raise _DoubtError(reason, COUNTS, WIDE)

    def check(self, labels: list[Column]) -> None:
        if self.said:
            self.check_not_counts(labels)
        if len(labels) > 1:
            return
        (label,) = labels
        if not self.said and contents.are_ids(label):
            answers = self.one_of_the_rest() or [_only(labels)]
            raise _DoubtError(f"{label.header} looks like ids, not like classes", *answers)
        if not (self.annotator or self.form) and label.varies_within(self.image):
            totals = list(filter(_is_count, self.rest))
            repeats = [column for column in self.rest if max(column.counts.values()) > 1]
            people = [c for c in repeats if c is not label and c.tells_apart_rows_of(self.image)]
            raise _DoubtError(
                f"{label.header} differs between rows of one image, and there is no column headed "
                "annotator. In the long form each row is a vote, even without a name",
                *([COUNTS] if totals else []),
                *({"annotator_column": c.header} for c in people if c not in totals),
                LONG,
            )

    def count_columns(self) -> list[Column]:
        numeric = [
            column
            for column in self.rest
            if (column.numbers is not None or any(map(str.isdigit, column.counts)))
            and not column.has_word(headers.NEVER_A_CLASS)
        ]
        if len(self.said) > 1:
            return self.said
        label = self.said or self.headed(headers.LABEL - {"votes"})
        label = label or [column for column in self.unknown() if column not in numeric]
        counts = [column for column in numeric if column not in label]
        if len(label) == len(counts) == 1 and (label[0] not in numeric or _is_count(counts[0])):
            self.count = counts[0]
            return label
        classes = [column for column in numeric if not contents.is_total(column)]
        whole = [c for c in classes if c.numbers is None or not np.nansum(c.numbers % 1)]
        if self.said or len(whole) < 2:
            raise InputError(
                "--form counts needs whole numbers of votes: a column for each class, or one "
                "beside a column of labels. Multiply shares by the number of votes."
            )
        sums = contents.sums_among(whole)
        other_words = headers.VERDICT_WORDS | (headers.METADATA_WORDS - headers.COUNT_WORDS)
        plain = [
            column
            for column in whole
            if not (column.has_word(other_words) or column.key in headers.LABEL | headers.ANNOTATOR)
            and column not in sums
        ]
        if doubtful := [column for column in classes if column not in plain]:
            choices = [plain, whole] if 1 < len(plain) < len(whole) else [whole]
            reason = f"{listed(doubtful)} may or may not count the votes for a class"
            raise _DoubtError(reason, *map(_only, choices))
        return classes


def _is_count(column: Column) -> bool:
    return contents.is_total(column) or column.key in ("n", "frequency")


def _only(columns: list[Column]) -> Answer:
    return {"label_column": ",".join(column.header for column in columns)}
