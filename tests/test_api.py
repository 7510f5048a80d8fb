"""`dla_cli.api`: each function once, its likeness to the commands, and its manual."""

import errno
import inspect
import json
import pickle
import re
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import typer
from builders import drawn_page, small_workspace, store
from conftest import ROOT
from damage import label_pages
from PIL import Image

from dla_cli import api, parallel
from dla_cli.cli.main import COMMANDS, build_app
from dla_cli.images import encode

FOR_THE_TERMINAL = {"--json", "--quiet", "--yes"}
ONE_BLOCK = {"blocks": [{"bbox": [0, 0, 9, 9]}]}


def function_of(command):
    return getattr(api, {"eval": "evaluate"}.get(command, command.replace("-", "_")))


def parameters_of(command):
    own = FOR_THE_TERMINAL | ({"--format"} if command == "order" else set())  # which `as_markdown` stands for
    found = typer.main.get_command(build_app([command])).commands[command].params
    return [parameter for parameter in found if not own & set(parameter.opts)]


@pytest.fixture
def scan():
    Path("page.png").write_bytes(encode(drawn_page(0)[1], ".png"))
    Path("damaged.png").write_text("no image")
    return "page.png"


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    from tiny_detector import tiny_detector

    file = tmp_path_factory.mktemp("api") / "tiny.pt"
    file.write_bytes(tiny_detector().to_bytes())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DLA_CACHE", str(file.with_name("cache")))
        yield file


@pytest.mark.parametrize("command", COMMANDS)
def test_each_option_is_a_keyword_with_the_same_default(command):
    keywords = inspect.signature(function_of(command)).parameters
    for parameter in parameters_of(command):
        assert parameter.name in keywords, f"`dla {command} {parameter.opts[0]}` is missing from the API"
        if parameter.param_type_name == "option":
            assert parameter.name in [name.lstrip("-").replace("-", "_") for name in parameter.opts]
        default = keywords[parameter.name].default
        if parameter.name == "ratios":
            default = ",".join(map(str, default))
        assert parameter.required or parameter.name == "workspace" or parameter.default == default, parameter.name


@pytest.mark.parametrize("command", COMMANDS)
def test_values_that_a_command_refuses_are_refused(command):
    small_workspace(train=1, val=0, test=0)
    function = partial(function_of(command), *["real"] * (command in ("ingest", "remove")))
    options = inspect.signature(sys.modules[f"dla_cli.cli.{command.replace('-', '_')}"].command).parameters
    for parameter in parameters_of(command):
        kind, option = options[parameter.name].annotation.__origin__, options[parameter.name].annotation.__metadata__[0]
        wrong = [limit + step for limit, step in ((option.min, -1), (option.max, 1)) if limit is not None]
        for value in [object(), *wrong, *["nonsense"] * ("Literal" in str(kind))]:
            if parameter.name not in ("pages", "selection", "pred") or command == "train":  # these may be pages
                with pytest.raises(api.UsageError, match=f"{parameter.name} (cannot be|.* is malformed)"):
                    function(**{parameter.name: value}) if parameter.opts[0][0] == "-" else function_of(command)(value)


def test_importing_loads_nothing_heavy():
    code = "import sys, dla_cli.api as api; print(*sys.modules); [getattr(api, name) for name in api.__all__]"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "dla_cli.api" in loaded and not {"torch", "cv2", "numba", "numpy", "typer", "rich"} & set(loaded)


def test_the_steps_that_need_no_model(dla, monkeypatch):
    monkeypatch.setenv("DLA_WORKSPACE", "elsewhere")
    label_pages("labels", range(6))
    assert api.ingest("labels", jobs=1)["pages"] == 6 and not Path("dla-work").exists()
    assert api.split(ratios=(50, 25, 25), by="page")["ratios"] == [0.5, 0.25, 0.25]
    made = api.synth("real", n=2, size=160, engine="balance", jobs=1)
    assert made == json.loads(dla("synth", "-n", 2, "--size", 160, "--engine", "balance", "--json").stdout)
    config = api.augment(preset="scan", print_config=True)
    assert api.augment(config=config, n=1, size=160, jobs=1)["name"] == "scan"
    assert (
        len(list(api.order(api.xycut(on="scan", name="cut"), draw="drawn"))) == len(list(Path("drawn").iterdir())) == 1
    )
    assert [page.to_json() for page in api.export("real")] == dla("export").stdout.splitlines()
    assert api.export("real", to="coco", output=Path("coco"))["pages"] == 6
    assert api.report(output="out.html", jobs=1)["bytes"] == Path("out.html").stat().st_size
    with pytest.raises(api.DlaError, match="needed by cut"):
        api.remove("scan")
    assert api.remove("scan", force=True).dependents == ["cut"]
    assert api.status(workspace=Path("elsewhere")) == json.loads(dla("status", "--json").stdout)


def test_suggested_pages_go_into_an_export():
    store("dla-work", [(page.but(blocks=[], labels="none"), pixels) for page, pixels in map(drawn_page, range(4))])
    assert api.export(api.suggest(n=2, jobs=1), to="labelme")["output"] == "to-label"
    assert len(list(Path("to-label").rglob("*.png"))) == 2


def test_pages_are_scored_and_a_missed_gate_keeps_the_scores():
    small_workspace()
    halved = [page.but(blocks=page.blocks[::2]) for page in api.export("real:test")]
    assert (
        api.evaluate(pred=api.export("real:test"), on="real:test", fail_under="recall=1").results[0].scores.map50 == 1
    )
    with pytest.raises(api.GateError) as missed:
        api.evaluate(pred=halved, on="real:test", fail_under={"recall": 0.99})
    assert 0.4 < missed.value.result.results[0].headline["recall"] < 0.99


def test_damage_raises_with_its_repairs():
    small_workspace()
    assert api.status(verify=True)["verify"]["problems"] == []
    Path(next(api.export()).image).unlink()
    with pytest.raises(api.DlaError, match="needs repair") as damage:
        api.status(verify=True)
    assert [problem["state"] for problem in damage.value.result["verify"]["problems"]] == ["missing"]


def test_a_skipped_input_raises_once_the_rest_is_done(scan, caplog):
    with pytest.raises(api.SkippedInputs, match=r"damaged\.png") as partly:
        api.ingest(Path().glob("*.png"), jobs=1)
    assert partly.value.result["pages"] == len(partly.value.skipped) == 1
    assert pickle.loads(pickle.dumps(partly.value)).result["pages"] == 1
    caplog.clear()
    pages = api.order(api.xycut(["damaged.png", scan]), headers="drop", name="kept")
    assert next(pages).blocks and caplog.text.count("damaged.png") == 1
    with pytest.raises(api.SkippedInputs, match=r"damaged\.png"):
        next(pages)
    assert len(list(api.export("kept"))) == 1


def test_a_reporter_takes_the_skipped_inputs_of_several_calls(scan, caplog):
    reporter = api.Reporter()
    assert len(list(api.xycut([scan, "damaged.png"], reporter=reporter))) == 1
    assert api.ingest(scan, reporter=reporter)["skipped"] == []
    assert [Path(error.file).name for error in reporter.skipped] == ["damaged.png"] and "damaged.png" in caplog.text


def test_a_stream_refuses_at_once_and_warns_if_it_stores_nothing(scan, caplog):
    with pytest.raises(api.DlaError, match="no such model file"):
        api.predict(scan, model="missing.pt")
    api.xycut(scan, name="unread")
    list(api.xycut(scan, name="read"))
    assert [message.partition(":")[0] for message in caplog.messages] == ["Dataset 'unread' was not stored"]


def test_one_page_is_not_read_key_by_key():
    for pages in (api.Page(**ONE_BLOCK), ONE_BLOCK, [ONE_BLOCK]):
        assert [page.blocks[0].order for page in api.order(pages)] == [0]
    with pytest.raises(api.DlaError, match="page 1"):
        list(api.order([ONE_BLOCK, 7]))


def test_a_streams_cluster_does_not_reach_the_callers_code(scan, monkeypatch):
    class Here:
        """A cluster that works in this thread."""

        used = 0

        @classmethod
        @contextmanager
        def open(cls, address):
            yield cls()

        def map(self, function, items, thread_safe):
            Here.used += 1
            return map(function, items)

    monkeypatch.setattr("dla_cli.parallel.cluster.Cluster", Here)
    for _ in api.xycut(scan, cluster="stand-in"):
        assert list(parallel.parallel_map(abs, [-1])) == [1]
    assert Here.used == 1


def test_a_full_disk_is_explained(scan, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(api.DlaError, match="disk is full"):
        list(api.xycut(scan, name="cut"))


def test_a_detector_on_arrays_finds_what_predict_does(detector, scan):
    model, pixels = api.open_model(detector, device="cpu"), api.read_image(scan)
    (page,) = api.predict(Path(scan), model=detector, device="cpu")
    assert page.blocks and pickle.loads(pickle.dumps(model)).predict(pixels).blocks == page.blocks
    for wrong in (scan, Image.open(scan), pixels / 255, pixels[:0], np.dstack([pixels] * 4)):
        with pytest.raises(api.UsageError, match="uint8"):
            model.predict(wrong)


def test_a_shape_model_on_arrays(scan, monkeypatch):
    from tiny_classifier import tiny_classifier

    monkeypatch.setenv("DLA_CACHE", "cache")
    Path("shapes.safetensors").write_bytes(tiny_classifier().to_bytes())
    model = api.open_model("shapes.safetensors", device="cpu")
    page = model.predict(api.read_image(scan))
    assert page.shape in model.classes and page.shape_scores[page.shape] == max(page.shape_scores.values())


def test_the_export_to_mineru(detector, monkeypatch, tmp_path):
    from dataclasses import replace

    from tiny_detector import tinted_page

    from dla_cli.mineru.versions import GENERATIONS

    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setitem(GENERATIONS, 4, replace(GENERATIONS[4], side=400))
    store("dla-work", [tinted_page(0)])
    summary = api.export_mineru(detector, out="layout", mineru_version=4, on="real")
    assert summary["check"]["matched"] and list(Path("layout").rglob("*.onnx"))


def test_the_manual_runs(detector, scan, monkeypatch, capsys):
    label_pages("labels", range(6))
    Image.open(scan).save("report.pdf", resolution=150)
    code = "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S))
    smaller = {"n=2000": "n=2, size=160, engine='balance'", "minutes=15": f"pages=4, init={str(detector)!r}, jobs=1"}
    for documented, small in smaller.items():
        assert documented in code
        code = code.replace(documented, small)
    exec(code, {})
    printed = capsys.readouterr().out
    assert "map50_95" in printed and "\ntext 0." in printed and "damaged.png it is damaged" in printed
