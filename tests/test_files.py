"""Reading users' YAML."""

from pathlib import Path

import pytest

from dla_cli.errors import DlaError
from dla_cli.files import MAX_NESTING, read_yaml


def read(text):
    Path("file.yaml").write_text(text)
    return read_yaml(Path("file.yaml"))


@pytest.mark.parametrize("text", ["a: 1\nb: [c]\na: 2", 'a: {b: 1}\nc: 1\n"a": 2', '[{"a": 1,\n\n"a": 1}]'])
def test_a_repeated_key_is_refused_with_both_lines(text):
    with pytest.raises(DlaError, match=r"file.yaml.*'a' of line 1 is repeated on line 3"):
        read(text)


def test_values_items_and_the_keys_of_other_maps_may_repeat():
    text = "a: &x {a: a}\nb: *x\nc: [a, a, a]\nd: {<<: *x, a: b}\ne: a"
    assert read(text) == {"a": {"a": "a"}, "b": {"a": "a"}, "c": ["a"] * 3, "d": {"a": "b"}, "e": "a"}


def test_nesting_is_limited():
    assert read("[" * MAX_NESTING + "]" * MAX_NESTING)
    with pytest.raises(DlaError, match="nested past the limit"):
        read("[" * (MAX_NESTING + 1) + "]" * (MAX_NESTING + 1))
