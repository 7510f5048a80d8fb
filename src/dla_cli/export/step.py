"""`dla export`: write a dataset's pages, with their images, for another tool."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, Literal

from dla_cli import defaults
from dla_cli.errors import DISK_FULL, DlaError, UsageError
from dla_cli.export.choosing import names_a_stream, selected_pages, streamed_pages
from dla_cli.page import Block, Page
from dla_cli.reporter import Reporter
from dla_cli.workspace import Selection, Workspace, command_line
from dla_cli.workspace.folders import draft_beside, write_output

Target = Literal["jsonl", "coco", "yolo", "yolo-obb", "labelme", "page", "shapes"]
Chosen = str | list[Page]
"""`DATASET[:SPLIT]`; or what names pages of the workspace: a file of page JSON, `-` for standard input, or pages."""

_FOR_LABELLING = ("labelme", "page", "shapes")


def exported_pages(
    workspace: Path | str, selection: Chosen = defaults.DATASET, reporter: Reporter | None = None
) -> Iterator[Page]:
    """The chosen pages, unless they are stale. Their `image` opens from the caller's folder."""
    return _chosen(Workspace(workspace), selection, reporter or Reporter())[1]


def _chosen(workspace: Workspace, selection: Chosen, reporter: Reporter) -> tuple[str, Iterator[Page]]:
    if isinstance(selection, list) or names_a_stream(selection, workspace):
        dataset, pages = streamed_pages(workspace, selection, reporter)
        return dataset, map(workspace.for_caller, pages)
    chosen = Selection.parse(selection)
    return chosen.dataset, map(workspace.for_caller, selected_pages(workspace, chosen))


def export(
    workspace: Path | str,
    selection: Chosen,
    to: Target,
    output: Path | str | None = None,
    reporter: Reporter | None = None,
) -> dict[str, Any]:
    """Write a folder, or for `jsonl` a file, and return the summary that `--json` prints.

    A folder that has anything in it is never written to: it may hold somebody's corrections.
    """
    opened, reporter = Workspace(workspace), reporter or Reporter()
    shown = selection if isinstance(selection, str) else "-"
    default = "to-label" if names_a_stream(shown, opened) else f"{shown.replace(':', '-')}-{to}"
    output = Path(output or default)
    own = ("datasets", ".staging", "manifest.yaml")
    if any(output.resolve().is_relative_to(opened.root.resolve() / name) for name in own):
        raise UsageError(f"{output} is one of the workspace's own files", "Choose another -o.")
    dataset, chosen = _chosen(opened, selection, reporter)
    pages, record = list(chosen), opened.dataset(dataset)
    if to == "jsonl":
        dropped = _write_lines(pages, output)
    else:
        pages, dropped = _write_folder(pages, to, output, record.classes, record.summary.get("class_ids", {}), reporter)
    editable = to in _FOR_LABELLING and record.recipe.step == "ingest"
    shaped = pages if to in ("jsonl", "shapes") else []
    again = command_line("ingest", [output], name=None if dataset == "real" else dataset)
    return {
        "selection": shown,
        "to": to,
        "output": str(output),
        "pages": len(pages),
        "regions": 0 if to == "shapes" else sum(len(page.blocks) for page in pages),
        "drafts": 0 if to == "shapes" else sum(page.labels == "model" for page in pages),
        "shapes": sum(bool(page.given_shape) for page in shaped),
        "guesses": sum(page.shape != page.given_shape for page in shaped),
        "dropped": dropped,
        "next": opened.here(again) if editable else None,
    }


def _write_lines(pages: list[Page], output: Path) -> dict[str, int]:
    """A file outlives the caller's folder, so its images are named in full."""
    pages = [page.but(image=page.image and str(Path(page.image).resolve())) for page in pages]
    content = "".join(page.to_json() + "\n" for page in pages).encode()
    if output.is_dir():
        raise UsageError(f"{output} is a folder, and JSON Lines are one file", "Name a file with -o, or add --to.")
    if output.exists() and not output.is_file():  # a pipe or a device
        output.write_bytes(content)
    elif output.exists() and output.stat().st_size and output.read_bytes() != content:
        raise DlaError("the file exists, and may hold corrections", "Delete it, or choose another -o.", output)
    else:
        output.parent.mkdir(parents=True, exist_ok=True)
        write_output(output, content)
    return {}


def _write_folder(
    pages: list[Page], to: Target, output: Path, classes: list[str], ids: dict[str, int], reporter: Reporter
) -> tuple[list[Page], dict[str, int]]:
    from dla_cli.formats import coco, labelme, page_xml, shape_table, yolo
    from dla_cli.formats.writing import Export, items_of

    writers: dict[str, tuple[Callable[[Export], None], frozenset[str]]] = {
        "coco": (coco.write, coco.HOLDS),
        "yolo": (yolo.write, yolo.HOLDS),
        "yolo-obb": (partial(yolo.write, oriented=True), yolo.HOLDS | {"turned boxes"}),
        "labelme": (labelme.write, labelme.HOLDS),
        "page": (page_xml.write, page_xml.HOLDS),
        "shapes": (shape_table.write, shape_table.HOLDS),
    }
    write, holds = writers[to]
    kept = _exportable(pages, to)
    dropped = _losses(kept, holds) + Counter(
        {"unlabelled pages, which would pass for empty ones": len(pages) - len(kept)}
    )
    labels = list(dict.fromkeys([*classes, *(str(block.label) for page in kept for block in page.blocks)]))
    target = output.resolve()
    try:
        with draft_beside(target) as draft, reporter.progress(f"Writing {output}", len(kept)) as progress:
            job = Export(draft, items_of(kept), labels, ids, progress)
            write(job)
            job.put_marks()
            _put_in_place(draft, target, output)
    except OSError as error:
        if error.errno not in DISK_FULL:
            raise
        raise OSError(error.errno, error.strerror, str(output)) from None  # a failed copy names its source
    return kept, dict(dropped)


def _exportable(pages: list[Page], to: Target) -> list[Page]:
    """Formats for labelling take unlabelled pages as bare images. Formats for training cannot say what they are."""
    for page in pages:
        if page.image is None:
            raise DlaError(f"page {page.id!r} was stored without an image", "Export the dataset as jsonl.")
    kept = [page for page in pages if page.labels != "none" or page.blocks or to in _FOR_LABELLING]
    if not kept and any(page.shape for page in pages):
        raise DlaError(f"the pages have only shapes, which {to} cannot hold", "Export them with --to shapes.")
    if not kept:
        raise DlaError("none of the pages has labels", "Export them with --to labelme, label them, and ingest them.")
    return [page.but(blocks=[b if b.label else b.but(label="block") for b in page.blocks]) for page in kept]


def _losses(pages: list[Page], holds: frozenset[str]) -> Counter[str]:
    if "shapes" in holds:
        return Counter(regions=sum(len(page.blocks) for page in pages))
    losses = Counter({"page shapes": sum(page.shape is not None for page in pages)})
    for block in (block for page in pages for block in page.blocks):
        if block.polygon and "outlines" not in holds:
            turned = "turned boxes" in holds
            losses[f"outlines, which become {'turned' if turned else 'upright'} boxes"] += not (
                turned and _is_rectangle(block)
            )
        losses["places in the reading order"] += block.order is not None and "order" not in holds
        losses["texts"] += bool(block.text) and "text" not in holds
        losses["scores"] += block.score is not None and "scores" not in holds
        losses["other keys of regions"] += len(block.model_extra or ())
    return losses


def _is_rectangle(block: Block) -> bool:
    import numpy as np

    from dla_cli.polygons import oriented_box

    distances = np.linalg.norm(oriented_box(block.outline)[:, None] - np.array(block.outline), axis=2)
    return bool(max(distances.min(axis=0).max(), distances.min(axis=1).max()) <= 0.5)


def _put_in_place(draft: Path, target: Path, shown: Path) -> None:
    """A folder that holds this very export already is left alone."""
    if not target.exists():
        draft.rename(target)
    elif target.is_dir() and not os.listdir(target):  # noqa: PTH208
        for child in draft.iterdir():  # not the folder itself, which may be the caller's own
            child.rename(target / child.name)
    elif not all(_same_file(file, target / file.relative_to(draft)) for file in draft.rglob("*") if file.is_file()):
        cause = "it exists and is not empty, so it may hold corrections"
        raise DlaError(cause, "Name a new or empty folder with -o.", shown)


def _same_file(a: Path, b: Path) -> bool:
    return b.is_file() and a.read_bytes() == b.read_bytes()
