"""Cases of `train`, `predict`, `suggest` and `export-mineru`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import floors
import peers
from harness import Call, Case, Peer
from inputs import Inputs

from dla_cli import api
from dla_cli.page import DEFAULT_DPI, Page


def train(inputs: Inputs) -> Iterator[Case]:
    imgsz, device = inputs.size(512, 128), inputs.device
    large = (min(inputs.many, 50), inputs.size(4, 1)) if device == "cpu" else (inputs.many, inputs.size(20, 1))
    for size, epochs in ((10, 1), large):
        workspace = inputs.workspace(size)
        export = partial(api.export, "real", to="yolo", workspace=workspace)
        data = inputs.kept(f"yolo-{size}", lambda folder, export=export: export(output=folder)) / "data.yaml"
        pages = epochs * api.status(workspace=workspace)["datasets"][0]["splits"]["train"]["pages"]
        stock = partial(peers.ultralytics_train, data, epochs, imgsz, device)
        others = [Peer("Ultralytics, given every core", partial(stock, inputs.jobs))] if device == "cpu" else []
        if not others or (epochs > 1 and inputs.jobs > 1):
            others.append(Peer("Ultralytics, as it comes", partial(stock, None)))
        call = Call("train", init="random", model="yolo11n", imgsz=imgsz, epochs=epochs, val="none", device=device)
        yield Case(f"{pages} pages seen at {imgsz} px", call, others, _saw_as_many, pages, workspace)


def predict(inputs: Inputs) -> Iterator[Case]:
    def case(title: str, pages: int, source: Path, empty_cache: bool = False) -> Case:
        call = Call("predict", source, model=inputs.detector, device=inputs.device)
        return Case(title, call, [_stock_predict(inputs, source)], _found_blocks, pages, empty_cache=empty_cache)

    one, many = inputs.images(1)[0], inputs.many
    yield case("1 JPEG page", 1, one)
    _require_refinement(inputs)
    yield case("1 JPEG page, with nothing compiled yet", 1, one, empty_cache=True)
    yield case(f"{many} JPEG pages", many, inputs.images(many)[0].parent)
    yield case(f"A PDF of {many} pages; only `dla` reads its text", many, inputs.pdf(many))
    files, model = inputs.images(inputs.size(many // 2, 2)), inputs.kept("shape-model", _write_shape_model)
    call = Call("predict", files[0].parent, model=model / "model.safetensors", device="cpu")
    api.open_model(model / "model.safetensors", device="cpu")  # compiles it, unless that is in the cache
    floor = partial(floors.bare_network, model / "model.safetensors", files, inputs.jobs)
    peer = Peer("Decoding, and the bare network in torch", floor)
    yield Case(f"The shapes of {len(files)} pages", call, [peer], lambda ours, pages: len(ours) == pages, len(files))


def suggest(inputs: Inputs) -> Iterator[Case]:
    for pages in (6, inputs.many // 2):
        folder = inputs.images(pages)[0].parent
        options = {"model": inputs.detector, "device": inputs.device, "workspace": inputs.ingested(folder)}
        call, peer = Call("suggest", n=5, strategy="entropy", **options), _stock_predict(inputs, folder)
        yield Case(f"5 of {pages} pages, by entropy", call, [peer], lambda ours, _: len(ours) == 5, pages)


def export_mineru(inputs: Inputs) -> Iterator[Case]:
    peer = Peer("Ultralytics' unchecked ONNX export", partial(peers.ultralytics_export, inputs.detector))
    call = Call("export-mineru", inputs.detector)
    yield Case("A model file", call, [peer], _exported)
    yield Case(
        f"The same, in a workspace of {inputs.many} pages",
        call,
        [peer],
        _exported,
        changes=inputs.workspace(inputs.many),
    )


def _stock_predict(inputs: Inputs, source: Path) -> Peer:
    work = partial(peers.ultralytics_predict, inputs.detector, source, DEFAULT_DPI, inputs.jobs, inputs.device)
    return Peer("Ultralytics' `predict`", work)


def _require_refinement(inputs: Inputs) -> None:
    """A detector that refines no edge would be timed on less work than the table claims."""
    model = api.open_model(inputs.detector, device="cpu")
    pages = map(api.read_image, inputs.images(6))
    if all(model.predict(pixels) == model.predict(pixels, no_refine=True) for pixels in pages):
        raise SystemExit(f"{inputs.detector} refines no edge on these pages. Name another detector with --model.")


def _write_shape_model(folder: Path) -> None:
    """With random weights, which cost the same."""
    from dla_cli.augment.separators import View
    from dla_cli.learning.machine import Machine
    from dla_cli.shape.classifier import Classifier
    from dla_cli.shape.facts import Facts
    from dla_cli.shape.network import ShapeNetwork
    from dla_cli.shape.options import BACKBONE
    from dla_cli.shapes import SHAPES

    network, facts = ShapeNetwork(BACKBONE, len(SHAPES), View().side), Facts(BACKBONE, list(SHAPES), View())
    (folder / "model.safetensors").write_bytes(Classifier(network, facts, Machine.prepare("cpu", 1)).to_bytes())


def _saw_as_many(summary: dict, pages: int) -> bool:
    """`dla` fills its last batch."""
    (stage,) = summary["stages"]
    return 0 <= stage["pages_seen"] - pages < stage["batch"]


def _found_blocks(ours: list[Page], pages: int) -> bool:
    return len(ours) == pages and any(page.blocks for page in ours)


def _exported(summary: dict, size: int) -> bool:
    return summary["check"]["matched"] > 0 and size > 0
