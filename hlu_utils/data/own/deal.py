"""A table's columns while they are given their roles, and the doubts that come up on the way."""

from collections.abc import Set

from hlu_utils.data.own import headers
from hlu_utils.data.own.columns import Column, listed
from hlu_utils.data.own.hints import FORMS, Hints
from hlu_utils.errors import InputError

Answer = dict[str, str]  # hints that would settle a doubt
LONG, WIDE, COUNTS = ({"form": form} for form in FORMS)


class DoubtError(Exception):
    def __init__(self, reason: str, *answers: Answer) -> None:
        self.reason, self.answers = reason, answers


class Deal:
    image: Column

    def __init__(self, columns: list[Column], hints: Hints) -> None:
        self.hints = hints
        self.rest = [column for column in columns if column.counts]  # still without a role
        self.truth = self.named(hints.true_label_column)
        self.annotator: Column | None = None
        self.count: Column | None = None  # where counts are given in a row per image and class

    def named(self, name: str | None, shared: Column | None = None) -> Column | None:
        """`shared` has a role already, and may take this one too."""
        if not name:
            return None
        free = [*self.rest, shared] if shared else self.rest
        found = [column for column in free if column.header == name]
        found = found or [column for column in free if column.key == headers.header_key(name)]
        if len(found) != 1:
            raise InputError(
                f"The table has no column {name!r} with values in it, or it is named twice. "
                "Correct the flag that names it, such as --label-column, or leave that out."
            )
        return self.take(found, "named")

    def headed(self, keys: Set[str]) -> list[Column]:
        return [column for column in self.rest if column.key in keys]

    def unknown(self) -> list[Column]:
        """The columns whose headers do not rule out labels."""
        return [
            column
            for column in self.rest
            if not column.has_word(headers.VERDICT_WORDS | headers.METADATA_WORDS)
            and not (column.key in headers.AUTHOR or column.is_total())
            and not (column.key in headers.VOID_FLAGS and column.numbers is None)
        ]

    def take(self, candidates: list[Column], role: str, *other_answers: Answer) -> Column | None:
        candidates = [column for column in candidates if column.key == role] or candidates
        if len(candidates) > 1:
            answers = [{f"{role}_column": c.header} for c in candidates if role != "split"]
            reason = f"each of {listed(candidates)} could be the {role} column"
            raise DoubtError(reason, *answers, *other_answers)
        self.rest = [column for column in self.rest if column not in candidates]
        return next(iter(candidates), None)

    def one_of_the_rest(self) -> list[Answer]:
        others = [column for column in self.rest if not column.has_word(headers.NEVER_A_CLASS)]
        return [only(c) for c in dict.fromkeys(self.unknown() + others) if c.may_be_classes()]


def is_count(column: Column) -> bool:
    return column.is_total() or column.key in ("n", "frequency")


def only(*columns: Column) -> Answer:
    return {"label_column": ",".join(column.header for column in columns)}
