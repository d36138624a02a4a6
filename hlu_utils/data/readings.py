"""The question that is asked where labels can be read in several ways. It is quick to import."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from hlu_utils.errors import InputError

Answer = Mapping[str, Any]  # keywords of `read_collection`


class Reading(NamedTuple):
    meaning: str
    answer: Answer


class UnclearError(InputError):
    """Raised with a question and the readings, whose answers each caller spells in its own way."""

    @property
    def readings(self) -> list[Reading]:
        return self.args[1]

    def worded(self, advice: str, spell: Callable[[Answer], str]) -> str:
        offers = (f"{meaning}\n    {spell(answer)}" for meaning, answer in self.readings)
        return "\n\n".join([self.args[0], advice, *offers])

    def __str__(self) -> str:
        return self.worded(
            "Call it again with the keywords of the reading that fits:",
            lambda answer: ", ".join(f"{key}={value!r}" for key, value in answer.items()),
        )
