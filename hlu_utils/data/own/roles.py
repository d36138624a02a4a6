"""Which column holds what. Each step gives one table if it knows, and else one per reading."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import pandas as pd

from hlu_utils.data.own import headers
from hlu_utils.data.own.matching import Folder, file_stem, names_image
from hlu_utils.data.own.table import Column, Table, listed, most_classes
from hlu_utils.data.own.votes import count_column, entries, split_column, void_rows, void_values
from hlu_utils.data.readings import Answer
from hlu_utils.errors import InputError

MOST_READINGS = 8


def find_image(table: Table, folder: Folder) -> list[Table]:
    if not table.columns:
        raise InputError(f"{table.name} has no rows below its header. Add a row for each image.")
    if said := table.named(table.hints.image_column):
        return [replace(table, image=said[0])]
    signs = {c: (c.key in headers.IMAGE) + c.is_mostly(names_image) for c in table.rest}
    best = [column for column, n in signs.items() if n == max(1, *signs.values())]
    best = best or table.headed(headers.IMAGE_AS_LAST_RESORT)
    if len(best) > 1:
        best = [c for c in best if c.is_mostly(folder.has_stem)] or best
        best = [column for column in best if column.key == "image"] or best
        # Of two that name the same files, either will do.
        best = [*{tuple(map(file_stem, c.cells)): c for c in reversed(best)}.values()]
    if len(best) == 1:
        return [replace(table, image=best[0])]
    doubt = f"It is not clear which column of {table.name} names the images (--image-column)."
    best = best or [column for column in table.rest if column.is_mostly(folder.has_stem)]
    if not best:
        raise InputError(f"{doubt} Its columns are: {listed(table.columns, 50)}.")
    return [replace(table.supposing(doubt, image_column=c.header), image=c) for c in best]


def find_labels(table: Table) -> list[Table]:
    if labels := _known_labels(table):
        return [replace(table, labels=labels)]
    doubt = f"It is not clear which columns of {table.name} hold the votes (--label-column)."
    readings: dict[object, Table] = {}
    for answer in islice(_plausible_answers(table), 2 * MOST_READINGS):
        if labels := _known_labels(supposed := table.supposing(doubt, **answer)):
            same = supposed.hints.form == "counts", frozenset(labels)
            readings.setdefault(same, replace(supposed, labels=labels))
    if not readings:
        raise InputError(f"{doubt} Its columns are: {listed(table.columns, 50)}.")
    return list(readings.values())[:MOST_READINGS]


def find_annotator(table: Table) -> list[Table]:
    hints, (label, *others) = table.hints, table.labels
    if table.image in (*table.labels, *table.named(hints.annotator_column)):
        raise InputError(f"The column {table.image.header} names the images, and nothing else.")
    if others and (hints.annotator_column or hints.form == "long"):
        raise InputError("A long table has one column of labels. Give --label-column one.")
    if others or hints.form in ("wide", "counts"):
        return [table]
    people = table.named(hints.annotator_column) or _annotator_columns(table)
    if len(people) == 1:
        return [replace(table, annotator=people[0])]
    doubt = f"Each of {listed(people)} could name the annotators."
    forms = []
    if not people:
        if hints.form == "long" or not _varies_within_image(table, label):
            return [table]
        doubt = f"{label.header} differs between rows of one image, and no column says who voted."
        people = [c for c in table.rest if c.has_repeats and _varies_within_image(table, c)]
        people = [column for column in people if not column.is_total]
        counted = count_column(table.supposing(doubt, form="counts"))
        forms = ["counts", "long"] if counted else ["long"]
    named = [
        replace(table.supposing(doubt, annotator_column=c.header), annotator=c) for c in people
    ]
    return named[:MOST_READINGS] + [table.supposing(doubt, form=form) for form in forms]


def _known_labels(table: Table) -> list[Column]:
    """The user's word, the format's, the one label's header, or a wide table's annotators."""
    hints, said = table.hints, table.named(table.hints.label_column)
    if hints.form == "counts":
        return _known_counts(table, said)
    if said:
        return said
    if answers := _answers(table):
        return answers if len(answers) == 1 else []
    unknown = _unknown(table)
    if hints.form != "wide" and (headed := _headed_label(table)):
        has_rival = any(_rivals(table, c, headed[0]) for c in unknown if c not in headed)
        return [] if has_rival or len(headed) > 1 else headed
    if not unknown:
        return table.named(hints.true_label_column)
    if hints.form == "long" or (hints.form != "wide" and _is_long(table)):
        return []
    return _known_wide(unknown, is_said=hints.form == "wide")


def _known_wide(columns: list[Column], is_said: bool) -> list[Column]:
    people = [column for column in columns if _is_numbered_annotator(column)]
    named = [c for c in columns if len(c.words) == 2 and c.has(headers.PERSON_WORDS)]
    if not people and len(named) > 1 and len(_by_classes(named)) == 1:
        people = named
    if not people:
        in_words = len(columns) > 1 and not any(column.is_numeric for column in columns)
        return columns if (is_said or in_words) and len(_by_classes(columns)) == 1 else []
    others = [column for column in columns if column not in people]
    alike = [column for column in others if column.shares_classes(people)]
    if is_said:
        return people + alike
    is_in_doubt = alike or any(len(people) == 1 or c.has(headers.LABEL) for c in others)
    return [] if is_in_doubt else people


def _known_counts(table: Table, said: list[Column]) -> list[Column]:
    """A column of classes beside one of numbers, or numbers whose headers can only be classes."""
    label = said or _headed_label(table)
    if len(said) > 1 or (len(label) == 1 and count_column(replace(table, labels=label))):
        return label
    plain, numeric = _counted_classes(table)
    return numeric if plain == numeric and len(numeric) > 1 and not said else []


def _plausible_answers(table: Table) -> Iterator[Answer]:
    """The likelier first. Those that leave a doubt or fail are not offered."""
    form, unknown = table.hints.form, _unknown(table)
    headed, others = _headed_label(table), (split_column(table), *_annotator_columns(table))
    singles = _answers(table) or [
        column
        for column in (*table.named(table.hints.true_label_column), *table.rest)
        if 1 < len(column.counts) <= most_classes(column.counts.sum())
        and (column.key in headers.LABEL or not column.has(headers.ID_WORDS | headers.MODEL_WORDS))
        and column not in others
    ]
    singles.sort(key=lambda c: (c not in headed, c.is_numeric, c not in unknown))
    is_long = bool(_answers(table)) or (_is_long(table) and table.image.has_repeats)
    if form in (None, "counts") and not table.hints.annotator_column:
        yield {"form": "counts"}
        for columns in filter(_can_be_listed, _counted_classes(table)):
            yield {"form": "counts"} | _naming(columns)
        if not table.hints.label_column and (form or table.image.has_repeats):
            yield from ({"form": "counts"} | _naming([c]) for c in singles if not c.is_numeric)
    if form in (None, "wide") and not (is_long or table.hints.annotator_column):
        people = list(filter(_is_numbered_annotator, unknown))
        groups = list(filter(_can_be_listed, [people, *_by_classes(unknown)]))
        if groups:
            yield {"form": "wide"}
        yield from map(_naming, groups)
        is_one_kind = len({column.is_numeric for column in unknown}) == 1
        if (groups or form) and is_one_kind and _can_be_listed(unknown):
            yield _naming(unknown)
    if form != "counts":
        yield from (_naming([column]) for column in singles)


def _naming(columns: Sequence[Column]) -> dict[str, str]:
    return {"label_column": ",".join(column.header for column in columns)}


def _can_be_listed(columns: Sequence[Column]) -> bool:
    return len(columns) > 1 and not any("," in column.header for column in columns)


def _answers(table: Table) -> list[Column]:
    """The columns in which a tool keeps what people answered."""
    if table.answers:
        return [column for column in table.rest if column.header in table.answers]
    if {column.key for column in table.columns} >= headers.LABEL_STUDIO:
        # Its CSV mixes the answers, under names that the user chose, with the imported columns.
        headed, own = _headed_label(table), headers.LABEL_STUDIO | headers.LABEL_STUDIO_MAY_ADD
        others = [column for column in table.rest if column.key not in own]
        return headed if [column.key for column in headed] == ["choice"] else others
    return [column for column in table.rest if headers.ANSWER.match(column.header)]


def _headed_label(table: Table) -> list[Column]:
    headed = [column for column in table.headed(headers.LABEL) if not column.is_total]
    return [column for column in headed if not void_values(column)] or headed


def _unknown(table: Table) -> list[Column]:
    """The columns whose headers do not say that they hold something other than votes."""
    split, about_rows = split_column(table), headers.AUTHOR | headers.VOID_FLAGS
    return [
        column
        for column in table.rest
        if not (column.has(headers.NO_VOTE_WORDS) or column.is_total)
        and not (column.key in about_rows or column is split)
    ]


def _rivals(table: Table, other: Column, label: Column) -> bool:
    """Whether a column may hold votes as well. Annotators and classes are both often 0, 1, 2."""
    is_person = other.has(headers.PERSON_WORDS) and other.key not in headers.USUAL_ANNOTATOR
    may_vote = not other.is_numeric or (is_person and not table.image.has_repeats)
    return _is_numbered_annotator(other) or (may_vote and other.shares_classes([label]))


def _is_numbered_annotator(column: Column) -> bool:
    return bool(headers.NUMBERED_ANNOTATOR.fullmatch(" ".join(column.words)))


def _by_classes(columns: list[Column]) -> list[list[Column]]:
    """Groups that draw on the same classes. One or two stray words may be a rare class."""
    groups: list[list[Column]] = []
    for column in sorted(columns, key=lambda column: -len(column.values)):
        is_stray = column.values.total() < 3 and " " not in "".join(column.values)
        if fitting := [group for group in groups if is_stray or column.shares_classes(group)]:
            fitting[0].append(column)
        else:
            groups.append([column])
    return [sorted(group, key=columns.index) for group in groups]


def _counted_classes(table: Table) -> tuple[list[Column], list[Column]]:
    """The columns of numbers that surely count a class's votes, and all that may."""
    numeric = [c for c in table.rest if c.is_numeric and not c.is_total]
    numeric = [c for c in numeric if headers.ID_WORDS.isdisjoint(c.words[-1:])]
    numbers = pd.DataFrame({c: pd.to_numeric(c.cells, errors="coerce") for c in numeric}).fillna(0)
    total = numbers.sum(axis=1)
    plain = [
        column
        for column in numeric
        if not (
            column.has(headers.NO_VOTE_WORDS) or column.key in headers.LABEL | headers.ANNOTATOR
        )
        and not (numbers[column] % 1).any()
        and not (len(numeric) > 2 and (2 * numbers[column] == total).all())  # the others' sum
    ]
    return plain, numeric


def _annotator_columns(table: Table) -> list[Column]:
    usual = headers.USUAL_ANNOTATOR  # also after a prefix, as in ASSIGNMENT:worker_id
    return (
        table.headed({"annotator"})
        or table.headed(headers.ANNOTATOR)
        or [c for c in table.rest if headers.header_key(c.header.rpartition(":")[2]) in usual]
        or [c for c in table.headed(headers.AUTHOR) if _varies_within_image(table, c)]
    )


def _is_long(table: Table) -> bool:
    return bool(table.hints.annotator_column or _annotator_columns(table))


def _varies_within_image(table: Table, column: Column) -> bool:
    if not table.image.has_repeats:
        return False
    pairs = entries(table, column).set_index("row")
    pairs = pairs[~void_rows(table)[pairs.index] & (pairs.image != "")].drop_duplicates()
    pairs = pairs.assign(label=pairs.label.map(table.hints.class_key)).drop_duplicates()
    return bool(pairs.image.duplicated().any())
