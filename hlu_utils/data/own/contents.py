"""What a column's values look like: ids, counts, one set of classes, or a review's verdicts."""

from collections import Counter

import numpy as np

from hlu_utils.data.own import headers
from hlu_utils.data.own.columns import Column

# With fewer labels than this, an annotator may share no class with the others by chance.
ENOUGH_LABELS = 3
ENOUGH_LABELS_IF_DECLARED = 10
FEW_CLASSES = 20  # Beyond this, classes used less than twice on average are taken for free text.
LEAST_KAPPA = 0.2  # Columns of numbers that agree less than this may be counts.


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


def are_numbered_people(columns: list[Column]) -> bool:
    """As under a1, a2 and a3."""
    return all(headers.NUMBERED_PERSON.fullmatch(column.key) for column in columns)


def is_total(column: Column) -> bool:
    """As under votes, or n_annotators."""
    words = headers.header_words(column.header)
    is_headed_so = column.has_word(headers.COUNT_WORDS) or len(words) > 1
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
        return column.counts.keys() - {"false", "f", "no", "n", "0"}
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


def are_tallies(columns: list[Column]) -> bool:
    """Annotators' numbers agree; counts per class offset each other, or are unrelated."""
    numeric = [column.numbers for column in columns if column.numbers is not None]
    if len(numeric) < 2 or columns[0].has_word(headers.PERSON_WORDS):
        return False
    numbers = np.array(numeric).T
    filled = np.nan_to_num(numbers)
    # Blanks offset labels too, so with blanks only equal totals are evidence.
    share = 1e-9 if np.isnan(numbers).any() else 0.5
    if filled.sum(axis=1).var() < share * filled.var(axis=0).sum():
        return True
    # Counts write "no votes" as 0 or as a blank, but hardly as both.
    has_both = np.isnan(numbers).mean() > 0.1 and (numbers == 0).any()
    return not (are_numbered_people(columns) or has_both) and _agree_by_chance(numbers)


def _agree_by_chance(numbers: np.ndarray) -> bool:
    """False where there are too few pairs of numbers to tell."""
    rows = np.nonzero(~np.isnan(numbers))[0]
    values, codes = np.unique(numbers[~np.isnan(numbers)], return_inverse=True)
    given, same = np.bincount(rows), np.unique(rows * len(values) + codes, return_counts=True)[1]
    pairs, agreeing = given @ (given - 1) / 2, same @ (same - 1) / 2
    if pairs < (1 if len(values) > max(3, len(numbers)) else 10 if len(values) > 2 else 30):
        return False
    chance = ((np.bincount(codes) / len(codes)) ** 2).sum()
    return bool(agreeing / pairs - chance < LEAST_KAPPA * (1 - chance))
