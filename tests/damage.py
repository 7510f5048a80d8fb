"""A workspace made as users make one, and a way to tell whether two are the same."""

import shutil
from pathlib import Path

from builders import drawn_page
from label_files import labelme, put

from dla_cli.files import digest
from dla_cli.images import encode
from dla_cli.workspace import Evaluation, Model, Recipe, Selection, Workspace

ROOT = Path("dla-work")
TINY = Path(__file__).with_name("format-1") / "models/tiny.pt"


def label_pages(folder, indices):
    """Drawn pages with LabelMe files, each a document of its own."""
    for index in indices:
        page, pixels = drawn_page(100 + index)
        name = f"{chr(ord('a') + index)}book"
        put(f"{folder}/{name}.json", labelme(f"{name}.png", [(b.label, b.box) for b in page.blocks], page.size))
        Path(folder, f"{name}.png").write_bytes(encode(pixels, ".png"))


def add_model(name="tiny", data=("real:train",), init="random"):
    """Record a small detector as if it had been trained on `data`."""
    workspace = Workspace()
    inputs = workspace.inputs(map(Selection.parse, data))
    command = "dla train --init random --imgsz 64 --pages 2 --pretrain none --val none"
    recipe = Recipe(step="train", command=command, parameters={"init": init}, inputs=inputs)
    file, mark = f"models/{name}.pt", digest(TINY.read_bytes())
    with workspace.edit() as manifest:
        (ROOT / "models").mkdir(exist_ok=True)
        shutil.copy(TINY, ROOT / file)
        manifest.models[name] = Model(recipe=recipe, task="aabb", classes=["text", "title"], file=file, hash=mark)


def files(root=ROOT):
    """The hash of everything below a folder but locks."""
    paths = (path for path in Path(root).rglob("*") if path.is_file() and not path.name.endswith(".lock"))
    return {path.relative_to(root).as_posix(): digest(path.read_bytes()) for path in paths}


def ingested(dla, pages=6):
    """`labels/` as dataset `real`, split."""
    label_pages("labels", range(pages))
    dla("ingest", "labels", "-j", 1)
    dla("split")
    return Workspace()


def add_scores(model="tiny", on="real:test", workspace=None):
    """Record an evaluation without running a model."""
    workspace = workspace or Workspace()
    recipe = Recipe(step="eval", command="dla eval", inputs=workspace.inputs([Selection.parse(on)]))
    with workspace.edit() as manifest:
        scores = Evaluation(recipe=recipe, model=model, on=on, held_out=True, classes=[], scores={"map50": 1.0})
        manifest.evaluations.append(scores)


def add_run(name, init="random", data="real:train"):
    """An unfinished training run."""
    inputs = Workspace().inputs([Selection.parse(data)])
    recipe = Recipe(step="train", command="dla train", parameters={"init": init}, inputs=inputs)
    put(ROOT / "runs" / name / "recipe.json", recipe.model_dump_json())
    put(ROOT / "runs" / name / "state.pt", "weights")
