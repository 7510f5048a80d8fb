"""Reading and writing page JSON."""

import io
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dla_cli.errors import DlaError
from dla_cli.formats.page_json import parse_pages, read_pages

number = st.integers(-(10**6), 10**6) | st.floats(-1e6, 1e6)
scalar = st.none() | st.booleans() | number | st.text(max_size=6)
anything = st.recursive(
    scalar,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=6,
)
unknown_keys = st.dictionaries(st.text(max_size=4).map("x{}".format), anything, max_size=2)
bbox = st.tuples(*[number] * 4).map(lambda v: [min(v[:2]), min(v[2:]), max(v[:2]), max(v[2:])])
polygon = st.lists(st.lists(number, min_size=2, max_size=2), min_size=3, max_size=5)


def merged(*parts):
    return st.tuples(*parts).map(lambda dicts: {key: value for part in dicts for key, value in part.items()})


block = merged(
    st.fixed_dictionaries({"bbox": bbox}) | st.fixed_dictionaries({"polygon": polygon}),
    st.fixed_dictionaries({}, optional={"label": st.text(), "score": st.floats(0, 1), "order": st.integers(0, 9)}),
    unknown_keys,
)
page = merged(
    st.fixed_dictionaries(
        {"blocks": st.lists(block, max_size=3)},
        optional={"id": st.text() | st.integers(0, 9), "width": st.integers(1, 9999), "split": st.just("val")},
    ),
    unknown_keys,
)
LAYOUTS = {
    "lines": lambda pages: "".join(json.dumps(page, ensure_ascii=False) + "\n" for page in pages),
    "blank lines": lambda pages: "\n \n".join(map(json.dumps, pages)),
    "list": json.dumps,
    "indented list": lambda pages: json.dumps(pages, indent=2),
    "indented pages": lambda pages: "\n".join(json.dumps(page, indent=1) for page in pages),
    "joined": lambda pages: "".join(map(json.dumps, pages)),
}
GOOD = '{"blocks": [{"bbox": [0, 0, 5, 5]}]}'


def parse(text):
    return [json.loads(page.to_json()) for page in parse_pages(io.StringIO(text), "in.json")]


def failure(text):
    with pytest.raises(DlaError) as caught:
        parse(text)
    return str(caught.value)


@given(st.lists(page, max_size=3), st.sampled_from(list(LAYOUTS)))
def test_pages_pass_through_unchanged_in_every_layout(pages, layout):
    # Compared as text, so that 1 and 1.0 differ.
    assert json.dumps(parse(LAYOUTS[layout](pages)), sort_keys=True) == json.dumps(pages, sort_keys=True)


@given(anything, st.sampled_from(["page", "blocks", "block", "bbox", "polygon", "id", "origin", "width", "label"]))
def test_any_value_anywhere_is_a_page_or_a_clear_error(value, place):
    shape = {"bbox": [0, 0, 1, 1]}
    whole = {"page": value, "blocks": {"blocks": value}, "block": {"blocks": [value]}}
    text = json.dumps(whole.get(place, {place: value, "blocks": [shape | {place: value}]}))
    try:
        assert all("blocks" in page for page in parse(text))
    except DlaError as error:
        assert str(error).startswith("in.json:1")


@given(page, st.data())
def test_a_file_that_was_cut_short_is_never_read_as_whole(page, data):
    text = json.dumps(page, indent=data.draw(st.sampled_from([None, 1])))
    assert "the JSON is broken" in failure(f"{GOOD}\n{text[: data.draw(st.integers(1, len(text) - 1))]}")


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        ('{"id": "x", "bbox": [5, 0, 1, 1]}', "block 1 (id 'x'): bbox [5, 0, 1, 1] is inverted"),
        ('{"bbox": [0, 0, NaN, 1]}', "block 1: `bbox`: input should be a finite number"),
        ('{"bbox": [0, 0, 1e999, 1]}', "block 1: `bbox`: input should be a finite number"),
        ('{"bbox": [0, 0, 1e12, 1]}', "block 1: it has a coordinate past the limit"),
        ('{"bbox": [0, 0, 1]}', "block 1: `bbox`: it needs four numbers"),
        ('{"bbox": [0, 0, "1", "1"]}', "block 1: `bbox`: input should be a valid number"),
        ('{"bbox": [0, 0, true, 1]}', "block 1: `bbox`: input should be a valid number"),
        ('{"polygon": [[0, 0], [1, 1]]}', "block 1: `polygon`: list should have at least 3 items"),
        ('{"label": "text"}', "block 1: it has neither bbox nor polygon"),
        ('{"id": "a", "bbox": [0, 0, 1, 1]}', "blocks 0 and 1 share the id 'a'"),
        ('{"bbox": [0, 0, 1, 1], "score": NaN}', "block 1: `score`: input should be a finite number"),
        ("7", "block 1: input should be"),
    ],
)
def test_an_error_names_the_line_and_the_block(bad, words):
    message = failure(f'{GOOD}\n\n{{"blocks": [{{"id": "a", "bbox": [0, 0, 1, 1]}}, {bad}]}}\n')
    assert message.startswith(f"in.json:3: {words}")


def test_an_order_may_be_a_whole_number_with_a_point():
    assert parse(GOOD.replace("]}]", '], "order": 3.0}]'))[0]["blocks"][0]["order"] == 3
    assert "`order`" in failure(GOOD.replace("]}]", '], "order": 3.5}]'))


def test_an_error_in_a_list_names_the_page():
    assert failure(f"[{GOOD}, {{}}]").startswith("in.json:1, page 1: `blocks`")


def test_broken_json_is_named_by_its_own_line():
    assert failure(f'{GOOD}\n{{\n "blocks": [\n  oops\n ]\n}}').startswith("in.json:4: the JSON is broken")
    assert failure(f"{GOOD}\n{GOOD[:-1]}\n{GOOD}\n").count("line 2") == 1
    assert "starts on line" not in failure(f"{GOOD}\n{GOOD}\n{{oops}}")


@pytest.mark.parametrize("text", ["[" * 100_000, '{"blocks": [], "width": ' + "9" * 5000 + "}"], ids=["deep", "long"])
def test_json_past_pythons_limits_is_refused(text):
    assert failure(text).startswith("in.json")


@pytest.mark.parametrize(
    "extra", ['"x": "\\ud83d"', '"id": "\\ud83d"', '"x": ' + "[" * 400 + "]" * 400], ids=["unknown", "id", "deep"]
)
def test_what_cannot_be_written_again_is_a_clear_error(extra):
    assert "Correct" in failure(f'{{"blocks": [], {extra}}}')


def test_each_line_is_a_page_before_the_next_is_read():
    def lines():
        yield GOOD + "\n"
        raise AssertionError("read too far")

    assert len(next(parse_pages(lines(), "pipe")).blocks) == 1


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_file_saved_on_windows_reads_the_same(layout):
    pages = [{"id": "ក្រ\u2028é", "blocks": []}] * 2
    Path("pages.json").write_text(LAYOUTS[layout](pages), encoding="utf-8-sig", newline="\r\n")
    assert [json.loads(page.to_json()) for page in read_pages(Path("pages.json"))] == pages


def test_files_that_cannot_be_read_are_named():
    Path("wide.json").write_text(GOOD, encoding="utf-16")
    for name, words in (("wide.json", "not UTF-8"), ("absent.json", "cannot be read"), (".", "cannot be read")):
        with pytest.raises(DlaError, match=words) as caught:
            list(read_pages(Path(name)))
        assert str(caught.value.file) == name
