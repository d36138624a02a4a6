"""What a column's values look like: ids, counts, one set of classes, or a review's verdicts."""

from collections import Counter

import numpy as np

from hlu_utils.data.own import headers
from hlu_utils.data.own.columns import Column
from hlu_utils.data.own.spellings import BLANK_WORDS

# With fewer labels than this, an annotator may share no class with the others by chance.
ENOUGH_LABELS = 3
ENOUGH_LABELS_IF_DECLARED = 10
FEW_CLASSES = 20  # Beyond this, classes used less than twice on average are taken for free text.
LEAST_KAPPA = 0.2  # Columns of numbers that agree less than this may be counts.
SHORT_SCALE = 5  # Numbers up to this are more often grades than counts.


def are_ids(column: Column) -> bool:
    distinct, total = len(column.counts), column.counts.total()
    if column.has_word({"id"}) and not column.has_word({"label", "class", "category"}):
        return 2 * distinct >= total
    return distinct == total > 5 and all(
        " " not in value and any(map(str.isdigit, value)) for value in column.counts
    )


def may_be_classes(column: Column) -> bool:
    most = max(FEW_CLASSES, column.counts.total() / 2)
    return 1 < len(column.counts) <= most and not are_ids(column)


def are_people(columns: list[Column]) -> bool:
    """As under a1, a2 and a3, or expert A and expert B."""
    return all(headers.PERSON.fullmatch(" ".join(headers.header_words(c.header))) for c in columns)


def is_total(column: Column) -> bool:
    """As under votes, or n_annotators."""
    words = headers.header_words(column.header)
    is_number = len(words) > 1 and column.has_word({"n", "num", "number"})
    is_headed_so = is_number or column.has_word(headers.COUNT_WORDS)
    return is_headed_so and headers.TOTAL_WORDS.issuperset(words) and column.numbers is not None


def sums_among(columns: list[Column]) -> list[Column]:
    """Those that add up two or more others, whatever their header."""
    numbers = {c: np.nan_to_num(c.numbers) for c in columns if c.numbers is not None}
    total = sum(numbers.values())
    return [c for c in numbers if len(numbers) > 2 and np.array_equal(2 * numbers[c], total)]


def void_values(column: Column) -> set[str]:
    """The values by which a column says that its row was rejected or withdrawn."""
    if column.has_word({"status", "state"}):
        return column.counts.keys() & headers.VOID_STATES
    is_count = any(value.isdigit() and value not in ("0", "1") for value in column.counts)
    if column.key in headers.VOID_FLAGS and not is_count:
        return column.counts.keys() - BLANK_WORDS - {"false", "f", "no", "n", "0"}
    return set()


def strangers(columns: list[Column], is_declared: bool) -> list[Column]:
    """The columns that do not draw on the same classes as the others."""
    # Two yes/no columns vouch for each other, so all must be linked through shared values.
    linked = set(max(columns, key=lambda column: column.counts.total()).counts)
    while new := {v for c in columns if linked & c.counts.keys() for v in c.counts} - linked:
        linked |= new
    apart = [column for column in columns if linked.isdisjoint(column.counts)]
    if is_declared:
        return [column for column in apart if column.counts.total() >= ENOUGH_LABELS_IF_DECLARED]
    users = Counter(value for column in columns for value in column.counts)
    unlike = [c for c in columns if not c.is_mostly(lambda value: users[value] > 1)] or apart
    # Of one or two stray values, only a phrase is sure to be a note.
    return [c for c in unlike if c.counts.total() >= ENOUGH_LABELS or " " in "".join(c.counts)]


def offset_each_other(columns: list[Column]) -> bool:
    """Annotators' numbers rise and fall together; a vote for one class is none for the others."""
    numbers = np.array([c.numbers for c in columns if c.numbers is not None]).T
    filled = np.nan_to_num(numbers)
    # Blanks offset labels too, so with blanks only equal totals are evidence.
    share = 1e-9 if np.isnan(numbers).any() else 0.5
    return bool(filled.sum(axis=1).var() < share * filled.var(axis=0).sum())


def may_be_counts(columns: list[Column]) -> bool:
    """Columns of numbers may be votes per class, unless something shows that they are labels."""
    numbers = np.array([c.numbers for c in columns if c.numbers is not None]).T
    if numbers.ndim < 2 or numbers.shape[1] < 2 or columns[0].has_word(headers.PERSON_WORDS):
        return False
    if offset_each_other(columns):
        return True
    numbers = numbers[~np.isnan(numbers).all(axis=1)]
    is_given, has_zero = ~np.isnan(numbers), (numbers == 0).any()
    # Counts write "no votes" as 0 or as a blank, but hardly as both.
    if not numbers.size or are_people(columns) or (has_zero and is_given.mean() < 0.9):
        return False
    given, per_row = numbers[is_given], is_given.sum(axis=1)
    if _agree(given, per_row):
        return False
    if given.max() > SHORT_SCALE:
        return True
    if not is_given.all():
        # Counts would add up more evenly than the same numbers do when shuffled.
        shuffled = per_row.mean() * given.var() + per_row.var() * given.mean() ** 2
        return bool(np.nansum(numbers, axis=1).var() < 0.7 * shuffled)
    # Such low counts would hold a 0, and up to 2 they would offset each other. 1 may be a tick.
    is_enough = per_row @ (per_row - 1) / 2 >= (10 if given.max() > 1 else 30)
    return bool(has_zero and given.max() != 2 and is_enough)


def _agree(given: np.ndarray, per_row: np.ndarray) -> bool:
    """Whether two numbers of one row are equal clearly more often than by chance."""
    rows = np.repeat(np.arange(len(per_row)), per_row)
    values, codes = np.unique(given, return_inverse=True)
    same = np.unique(rows * len(values) + codes, return_counts=True)[1]
    if not (pairs := per_row @ (per_row - 1)):
        return True  # The annotators shared out the images.
    chance = ((np.bincount(codes, per_row[rows] - 1) / pairs) ** 2).sum()
    return bool(same @ (same - 1) / pairs - chance >= LEAST_KAPPA * (1 - chance))
