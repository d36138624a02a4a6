"""The votes that a table's columns hold, still in the table's own words."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import compress
from typing import NamedTuple

from hlu_utils.data.own.columns import Column, listed
from hlu_utils.data.own.headers import declares_annotator
from hlu_utils.data.own.hints import Hints
from hlu_utils.data.own.roles import Roles
from hlu_utils.data.own.spellings import TICKS, spelling_key, split_name
from hlu_utils.errors import InputError, first_few

MAX_COUNTED_VOTES = 50_000_000
_NUMBER = re.compile(r"(?!\d+\.\d{3}$)\d+(\.\d+)?(e\+?\d+)?")  # 1.000 may be one or a thousand.
_COUNT_AFFIX = re.compile(r"(?i)^(n|num|votes?|counts?)[ _]|[ _](votes?|counts?)$")
_JSON = re.compile(r"""\{\s*["'].*:.*\}|\[\s*["'{\[].*\]|\[[\d\s,]+\]|\(["'].*,.*\)""", re.DOTALL)


class Entry(NamedTuple):
    """What one cell says about an image."""

    row: int
    image: str
    value: str
    annotator: str = ""
    times: int = 1


@dataclass(frozen=True)
class Table:
    votes: list[Entry]
    form: str  # one of the tables' forms, or "folders"
    source: str  # where the votes were found, in a sentence
    has_annotator_names: bool = False
    is_pooled: bool = False  # an image's votes come from several people without names
    truths: list[Entry] = field(default_factory=list)
    splits: list[Entry] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)


def list_votes(roles: Roles, hints: Hints, notices: list[str]) -> Table:
    rows, blank = roles.image.rows, hints.no_label_keys()

    def entries(column: Column | None, annotators: Column | None = None) -> list[Entry]:
        if column is None:
            return []
        names = annotators.cells if annotators else [column.header] * len(rows)
        cells = zip(rows, roles.image.cells, column.cells, names, strict=True)
        return [Entry(row, image, value, name) for row, image, value, name in cells if value]

    votes = [vote for column in roles.labels for vote in entries(column, roles.annotator)]
    rejected: set[int] = set()
    for review in roles.reviews:
        rejected.update(compress(rows, map(review.void_values().__contains__, review.values)))
    votes = [vote for vote in votes if vote.row not in rejected]
    if roles.form == "counts":
        votes = _counted(votes, roles.count, blank, notices)
    given = _unwrapped(votes)
    votes = _without(given, blank)
    if not votes:
        raise InputError("No label is left in the table. Check --label-column and --no-label.")
    for part in ("image", "annotator"):
        if unnamed := sorted({vote.row for vote in votes if not getattr(vote, part)}):
            raise InputError(
                f"These rows have a label but no {part}: {first_few(unnamed)}. "
                f"Give the {part} in every row, without merged cells, or delete the rows."
            )
    splits = entries(roles.split)
    if unknown := [f"{e.value} (row {e.row})" for e in splits if not split_name(e.value)]:
        raise InputError(
            f"The split column holds {first_few(unknown)}. Write train, validation or test, "
            "or delete the column to get a seeded split."
        )

    left_out = []
    if rejected:
        left_out.append(f"rejected or withdrawn rows ({len(rejected):,})")
        notices.append(
            f"Skipped rows that {listed(roles.reviews)} marks as rejected or withdrawn: "
            f"{first_few(sorted(rejected))}."
        )
    if unlabelled := sorted(set(rows) - rejected - {vote.row for vote in votes}):
        left_out.append(f"rows without a label ({len(unlabelled):,})")
        notices.append(f"Skipped rows without an annotator's label: {first_few(unlabelled)}.")
    if len(votes) < len(given):
        left_out.append(f"labels that say {hints.no_label} ({len(given) - len(votes):,})")
    is_pooled = not roles.annotator and hints.form in ("long", "counts")
    is_named = roles.annotator or roles.form == "wide" or declares_annotator(roles.labels[0].header)
    return Table(
        votes=votes,
        form=roles.form,
        source=_source(roles),
        has_annotator_names=bool(is_named) and not is_pooled,
        is_pooled=is_pooled,
        truths=_without(_unwrapped(entries(roles.truth)), blank),
        splits=splits,
        left_out=left_out,
    )


def _without(entries: list[Entry], keys: set[str]) -> list[Entry]:
    dropped = {value for value in {e.value for e in entries} if spelling_key(value) in keys}
    return [entry for entry in entries if entry.value not in dropped]


def _counted(
    cells: list[Entry], count: Column | None, blank: set[str], notices: list[str]
) -> list[Entry]:
    """The class is a cell's header, or else the cell itself, with its number under `count`."""
    numbers = dict(zip(count.rows, count.cells, strict=True)) if count else {}
    key_of = cache(lambda text: str(TICKS.get(key := spelling_key(text), key)))
    class_of = cache(lambda header: _COUNT_AFFIX.sub("", header))
    votes, wrong = [], []
    for row, image, value, header, _ in cells:
        name, text = (value, numbers[row]) if count else (class_of(header) or header, value)
        key = key_of(text)
        if _NUMBER.fullmatch(key) and float(key).is_integer():
            votes.append(Entry(row, image, name, name, int(float(key))))
        elif key not in blank:
            wrong.append(f"{text[:40]} (row {row}, {name})")
    if wrong:
        raise InputError(
            f"These are not whole numbers of votes: {first_few(wrong)}. Correct them, or give a "
            "word that means no votes to --no-label."
        )
    if (total := sum(vote.times for vote in votes)) > MAX_COUNTED_VOTES:
        raise InputError(
            f"The counts add up to {total:,} votes, above the limit of {MAX_COUNTED_VOTES:,}. "
            "If a column holds other numbers, list those of the classes in --label-column."
        )
    given = [vote for vote in votes if vote.times]
    if unused := {vote.value for vote in votes} - {vote.value for vote in given}:
        notices.append(f"Left out classes without a vote: {first_few(sorted(unused))}.")
    return given


def _unwrapped(entries: list[Entry]) -> list[Entry]:
    """JSON is read where each cell holds one answer, and all answer the same question."""
    answers = {text: _answer(text) for text in {e.value for e in entries} if _JSON.fullmatch(text)}
    in_json = [entry for entry in entries if entry.value in answers]
    several = [entry for entry in in_json if not answers[entry.value][1]]
    if several or len({question for question, _ in answers.values()}) > 1:
        several = several or in_json
        raise InputError(
            "These rows hold JSON with several choices, or with other things than one label: "
            f"{first_few(sorted({entry.row for entry in several}))}, such as "
            f"{several[0].value[:80]}. A vote is one class. Leave one in each cell or delete the "
            "rows, or name another column with --label-column."
        )
    return [e._replace(value=answers[e.value][1]) if e.value in answers else e for e in entries]


def _answer(text: str) -> tuple[str, str]:
    """The keys that lead to a cell's one value, and that value; empty if it has not just one."""
    question, value = "", None
    with suppress(ValueError, RecursionError):  # pandas writes lists with single quotes.
        value = json.loads(text if '"' in text else text.replace("'", '"'))
    while isinstance(value, dict | list) and len(value) == 1:
        key, value = value.popitem() if isinstance(value, dict) else ("", value[0])
        question += key
    return question, str(value).strip() if type(value) in (str, int) else ""


def _source(roles: Roles) -> str:
    is_per_class = roles.form == "counts" and not roles.count
    parts: dict[str, list[Column | None]] = {
        "images": [roles.image],
        "annotators": [roles.annotator],
        "votes per class" if is_per_class else "labels": [*roles.labels],
        "numbers of votes": [roles.count],
        "true labels": [roles.truth],
        "the split": [roles.split],
    }
    used = [f"{part} in {listed(filter(None, held))}" for part, held in parts.items() if any(held)]
    return f"Table in the {roles.form} form: {'; '.join(used)}."
