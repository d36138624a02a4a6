"""The classes that the votes name, each in one spelling."""

from collections import Counter

from hlu_utils.data.own.spellings import merge_spellings
from hlu_utils.data.own.votes import Table
from hlu_utils.errors import InputError, first_few

MAX_CLASSES = 1_000
FEW_CLASSES = 20  # Beyond this, classes used less than twice on average are taken for free text.
LOOKS_LIKE_NO_LABEL = {"na", "n/a", "#n/a", "nan", "none", "null", "-", "--", "?"}


def find_classes(table: Table, notices: list[str]) -> dict[str, str]:
    """The class that each label means, in the classes' order."""
    classes = merge_spellings((e.value for e in table.votes + table.truths), "class", notices)
    names, n_votes = list(dict.fromkeys(classes.values())), len(table.votes)
    examples = first_few((repr(name[:40]) for name in names), 3)
    if len(names) == 1:
        raise InputError(
            f"The labels hold a single class, {examples}, and at least two are needed. "
            "Check that the label column, or the folder above the class folders, is the right one."
        )
    if len(names) > min(MAX_CLASSES, max(FEW_CLASSES, n_votes / 2)):
        raise InputError(
            f"{n_votes:,} labels hold {len(names):,} different classes: {examples}. Is a "
            "column of free text or ids being read as labels? Delete it, or merge rare classes: "
            f"the limit is {MAX_CLASSES:,} classes, with two labels each on average."
        )
    if blanks := [repr(name) for name in names if name.lower() in LOOKS_LIKE_NO_LABEL]:
        notices.append(f"Read as a class: {first_few(blanks)}. Only a blank cell means no label.")
    counts = Counter(classes[vote.value] for vote in table.votes)
    few = min(2, max(counts.values(), default=0) // 5)
    if rare := [repr(name[:40]) for name in names if counts[name] <= few]:
        notices.append(
            f"Classes with at most two votes, which may be typing errors: {first_few(rare)}."
        )
    return classes
