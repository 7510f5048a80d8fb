"""Filler text in each script, from the word lists in `words.toml`."""

import tomllib
from functools import cache
from importlib.resources import files
from random import Random

from dla_cli.typeset.scripts import Script

_SLOTS = {"S": "subjects", "V": "verbs", "O": "objects", "T": "tails", "J": "joins"}


@cache
def _word_lists(script: str) -> dict[str, list[str]]:
    lists = tomllib.loads(files(__package__).joinpath("words.toml").read_text("utf-8"))[script]
    return {name: entries.split("|") for name, entries in lists.items()}


def vocabulary(script: Script) -> list[str]:
    """Every entry that `Prose` may use, in lower case and with a capital."""
    entries = [entry for entries in _word_lists(script.name).values() for entry in entries]
    return entries + [_capital(entry) for entry in entries]


class Prose:
    """Writes plain text. Words are joined by the script's `gap`, so a line may break there."""

    def __init__(self, script: Script, random: Random) -> None:
        self._script = script
        self._random = random
        self._lists = _word_lists(script.name)

    def pick(self, kind: str) -> str:
        """One entry of a word list."""
        return self._random.choice(self._lists[kind]).replace(" ", self._script.gap)

    def name(self, kind: str) -> str:
        """One entry of a word list, as a label."""
        return _capital(self.pick(kind))

    def sentence(self) -> str:
        """With its full stop."""
        gap, text = self._script.gap, ""
        for slot in self.pick("patterns"):
            text += self._script.comma if slot == "," else gap + self.pick(_SLOTS[slot])
        return _capital(text.removeprefix(gap)) + self._script.stop

    def passage(self, length: float) -> str:
        """Whole sentences, at least one, that come to about `length` characters."""
        text = self.sentence()
        while len(text) + len(following := self.sentence()) / 2 < length:
            text += self._script.gap + following
        return text.strip()

    def heading(self, topics: int) -> str:
        """Some topics, linked."""
        first, *others = self._random.sample(self._lists["topics"], topics)
        text = " ".join([first, *(f"{self.pick('links')} {topic}" for topic in others)])
        return _capital(text.replace(" ", self._script.gap))

    def terms(self, count: int) -> list[str]:
        """Up to ten different short labels."""
        return [_capital(term) for term in self._random.sample(self._lists["terms"], count)]


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]
