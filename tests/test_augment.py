"""`dla augment` as users run it, and its configs."""

import json
import shlex
import warnings
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import yaml
from builders import drawn_page, small_workspace, store

from dla_cli.augment import copies, step
from dla_cli.augment.config import all_off, changed, load_config, preset_config
from dla_cli.augment.copies import make_copy
from dla_cli.augment.original import Original
from dla_cli.augment.settings import DESKS, STEPS
from dla_cli.errors import DlaError
from dla_cli.images import encode, read_image
from dla_cli.page import Origin, Page
from dla_cli.workspace import Selection, Workspace
from dla_cli.workspace.lineage import with_roots

SMALL = ("--size", 240, "-j", 1)


@pytest.fixture
def augment(dla):
    small_workspace(train=4)
    return lambda *arguments, code=0: dla("augment", *SMALL, *arguments, code=code)


def pages(name="scene", root="dla-work"):
    return list(Workspace(root).pages(Selection.parse(name)))


def files(root="dla-work"):
    return {path.relative_to(root): path.read_bytes() for path in Path(root).rglob("*.*") if path.is_file()}


def desks(colour):
    Path("desks").mkdir(exist_ok=True)
    Path("desks/desk.png").write_bytes(encode(np.full((90, 700, 3), colour, np.uint8), ".png"))


def test_a_bare_run_copies_every_training_page_equally(augment):
    summary = json.loads(augment("--json").stdout)
    assert (summary["name"], summary["split"], summary["pages"]) == ("scene", "train", 32)
    assert Counter(page.derived_from[0] for page in pages()) == dict.fromkeys(["p0", "p1", "p2", "p3"], 8)
    assert len({page.id for page in pages()}) == len({json.dumps(page.augment) for page in pages()}) == 32
    assert read_image(Path(summary["sheet"])).shape[1] > 1000
    assert not any("flip" in name for page in pages() for name in page.augment)


def test_pages_without_given_labels_do_not_use_up_the_count(dla):
    drawn = [drawn_page(index) for index in range(3)]
    store(
        "dla-work",
        [
            (page.but(labels=kind), pixels)
            for (page, pixels), kind in zip(drawn, ("none", "given", "model"), strict=True)
        ],
    )
    assert "Left out 2" in dla("augment", *SMALL, "-n", 3).stderr
    assert [page.derived_from for page in pages()] == [["p1"]] * 3


def test_blocks_keep_what_they_say_and_pages_lose_what_was_true_only_flat(dla):
    page, pixels = drawn_page(0)
    blocks = [
        block.model_copy(update={"order": 9 - i, "text": f"ក{i}", "note": i}) for i, block in enumerate(page.blocks)
    ]
    store("dla-work", [(page.but(blocks=blocks, labels="model", origin=Origin(file="a.pdf", page=1)), pixels)])
    dla("augment", "-n", 3, *SMALL)
    for copy in pages():
        assert (copy.labels, copy.document, copy.origin, copy.fingerprint) == ("model", "d0", None, None)
        assert read_image(Workspace().image(copy)).shape[1::-1] == copy.size and max(copy.size) == 240
        for before, after in zip(blocks, copy.blocks, strict=True):
            assert after.model_dump(exclude={"bbox", "polygon"}) == before.model_dump(exclude={"bbox", "polygon"})
            assert after.polygon and after.bbox == after.box


def test_held_out_pages_stay_held_out_through_two_steps(augment):
    augment("real:test", "-n", 2)
    augment("real:val", "--preset", "scan", "-n", 2)
    augment("scene-test", "--preset", "scan", "-n", 2)
    assert [page.split for name in ("scene-test", "scan-val") for page in pages(name)] == ["test"] * 2 + ["val"] * 2
    roots = [roots for _, roots in with_roots(Workspace(), Selection("scan-test"))]
    assert roots == [{page.fingerprint} for page in pages("real:test")]


@pytest.mark.parametrize("worth_processes", [1, 1000])
def test_any_jobs_give_the_same_bytes(dla, monkeypatch, worth_processes):
    monkeypatch.setattr(step, "_WORTH_PROCESSES", worth_processes)
    for jobs in (1, 2):
        small_workspace(f"w{jobs}", train=1)
        dla("augment", "-w", f"w{jobs}", "-j", jobs, "-n", 7, "--size", 240)
    assert files("w1") == files("w2")


def test_the_seed_matters_and_the_name_does_not(augment):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        augment("-n", 2, "--name", name, "--seed", seed)
    a, b, c = ([Workspace().image(page).read_bytes() for page in pages(name)] for name in "abc")
    assert a == b != c


def test_a_repeat_does_nothing_until_the_config_or_a_background_changes(augment):
    def is_new():
        return json.loads(augment("-n", 2, "--config", "c.yaml", "--backgrounds", "desks", "--json").stdout)["new"]

    desks((255, 0, 0))
    Path("c.yaml").write_text("rotation: {degrees: 5}")
    assert is_new()
    before = files()
    Path("c.yaml").write_text("# the same\nrotation:\n  degrees: [5.0, 5]")
    assert not is_new() and files() == before
    Path("c.yaml").write_text("rotation: {degrees: 6}")
    assert is_new()
    desks((0, 255, 0))
    assert is_new()


def test_the_recorded_command_rebuilds_the_dataset_without_the_config_file(augment, dla):
    desks((255, 0, 0))
    Path("c.yaml").write_text("preset: scan\nbackground: {}\nscale: {x: 0.8}\nstains: {chance: 0}")
    augment("-n", 3, "--config", "c.yaml", "--backgrounds", "desks", "--seed", 4)
    Path("c.yaml").unlink()
    small_workspace("again", train=4)
    dla(*shlex.split(Workspace().dataset("scan").recipe.command)[1:], "-w", "again")
    assert files("again") == files()


def test_pages_lie_on_the_users_backgrounds_and_a_broken_one_is_named(augment):
    desks((255, 0, 0))
    Path("desks/broken.jpg").write_bytes(b"no")
    config = json.dumps({"frame": {"margin": 0.15}, "close_up": {"chance": 0}, "book": {"chance": 0}})
    assert "broken.jpg" in augment("-n", 3, "--backgrounds", "desks", "--config", config, code=3).stderr
    for page in pages():
        blue, green, red = read_image(Workspace().image(page))[2, 2].astype(int)
        assert blue > 40 + max(green, red) and page.augment["background"]["image"] == "desk.png"


def test_rejections_are_counted_by_cause(augment):
    config = json.dumps({"frame": {"chance": 0}, "scale": {"chance": 1, "x": [0.8, 2]}})
    rejected = json.loads(augment("-n", 12, "--config", config, "--json").stdout)["rejected"]
    assert rejected["lost_block"] > 5 and rejected["fold"] == 0
    assert f"{rejected['lost_block']} lost too much of a block" in augment("-n", 12, "--config", config).stdout


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["--config", '{"grid": {"chance": 1, "amount": 0.3, "length": 0.1}}'], 1, "200 folded over"),
        (["--config", '{"frame": {"margin": 0.45}}'], 1, "shrank print past reading"),
        (["--config", '{"scale": {"chance": 1, "x": 3, "y": 3}}'], 1, "lost too much of a block"),
        (["--config", "{oops"], 2, "not valid JSON"),
        (["--config", "absent.yaml"], 1, "absent.yaml: it cannot be read"),
        (["--preset", "scene", "--config", '{"preset": "scan"}'], 2, "builds on preset scan"),
        (["--backgrounds", "absent"], 1, "absent: it cannot be read"),
        (["--preset", "scan", "--backgrounds", "."], 2, "draw no background"),
        (["--name", "real"], 2, "is an input"),
        (["synth"], 1, "dla synth"),
    ],
)
def test_a_failure_says_why_and_changes_nothing(augment, arguments, code, words):
    before = files()
    assert words in augment("-n", 1, *arguments, code=code).stderr
    assert files() == before


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("rotate: {chance: 1}", "Did you mean `rotation`?"),
        ("wave: {amout: 0.1}", "unknown key `wave.amout`"),
        ("wave:\nchance: 1", "`wave` holds no settings"),
        ("degrees: [1, 2]", "indent it under a step"),
        ("rotation: {degrees: [9, -9]}", "Write [-9, 9]"),
        ("rotation: {degrees: [1, 2, 3]}", "not a range"),
        ("rotation: {chance: 50}", "from 0 to 1"),
        ("rotation: {chance: yes}", "cannot be True"),
        ("blur: {sigma: .nan}", "cannot be nan"),
        ("scale: {x: 0}", "`scale.x` cannot be 0"),
        ("background: {kinds: [wod]}", "Did you mean `wood`?"),
        ("background: {kinds: []}", "Choose from"),
        ("preset: [scan]", "no preset"),
        ("blur: {sigma: 1}\nblur: {chance: 0}", "'blur' of line 1 is repeated on line 2"),
        ("[1, 2]", "no steps"),
        ("", "no steps"),
    ],
)
def test_a_bad_config_is_explained(augment, text, words):
    Path("c.yaml").write_text(text)
    message = augment("--config", "c.yaml", code=1).stderr
    assert words in message and "c.yaml" in message


@pytest.mark.parametrize("preset", ["scene", "scan"])
@pytest.mark.parametrize("form", [[], ["--json"]])
def test_a_printed_preset_reads_back_the_same(dla, preset, form):
    Path("c").write_text(dla("augment", "--preset", preset, "--print-config", *form).stdout)
    assert load_config(source="c") == (preset, preset_config(preset))


def test_json_may_have_tabs_and_exponents():
    Path("c.json").write_text('{\n\t"wave": {\n\t\t"amount": [1e-3, 2E-3]\n\t}\n}')
    assert load_config(source="c.json")[1]["wave"]["amount"] == [0.001, 0.002]


def picture(changes):
    config = changed(all_off(), changes)
    copy = make_copy(Original(*drawn_page(0)), config, np.random.default_rng(1), 320)
    return np.atleast_3d(read_image(Path("copy"), content=copy.content)).astype(int)


@pytest.mark.parametrize("name", [name for name in STEPS if name not in ("frame", "close_up", "background")])
def test_every_step_changes_the_picture(name):
    assert np.abs(picture({name: {"sigma": 4} if name == "blur" else {}}) - picture({})).max() > 3


@pytest.mark.parametrize("kind", DESKS)
def test_every_desk_surrounds_the_page_and_leaves_it_be(kind):
    smaller = {"scale": {"x": 0.7, "y": 0.7}}
    change = np.abs(picture(smaller | {"background": {"kinds": kind}}) - picture(smaller))
    assert change[:40].mean() > 10 and change[52:268, 40:200].max() == 0


def test_the_test_photos_lie_on_desks_that_training_never_sees():
    file = Path(__file__).parents[1] / "benchmarks" / "photo-test.yaml"
    config = load_config(source=file)[1]
    assert not set(config["background"]["kinds"]) & set(preset_config("scene")["background"]["kinds"])
    for name, settings in yaml.safe_load(file.read_text()).items():
        assert name == "preset" or settings.get("chance") == 0 or settings.keys() == config[name].keys()


@pytest.mark.parametrize("seeds", [range(40), pytest.param(range(40, 1500), marks=pytest.mark.slow)])
def test_any_allowed_values_give_a_page_or_an_explanation(seeds, monkeypatch):
    monkeypatch.setattr(copies, "MAX_DRAWS", 2)
    original, made = Original(*drawn_page(0)), 0
    for seed in seeds:
        random, changes = np.random.default_rng(seed), {}
        for name in random.choice(list(STEPS), 5):
            spans = STEPS[name].spans.items()
            changes[name] = {k: random.choice([s.least, s.low, s.high, s.most]) for k, s in spans}
        with suppress(DlaError), warnings.catch_warnings(action="error"):
            page = make_copy(original, changed(all_off(), changes), random, 200).page
            assert len(Page.model_validate_json(page.to_json()).blocks) == len(original.page.blocks)
            made += 1
    assert made > len(seeds) / 5
