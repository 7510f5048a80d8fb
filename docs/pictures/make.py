"""Draw the manual's pictures again, from built-in pages: `python docs/pictures/make.py`."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from dla_cli import api
from dla_cli.images import Pixels, resize, swap_red_and_blue
from dla_cli.order.drawing import draw_order
from dla_cli.overlay import overlay
from dla_cli.typeset import Document

HERE = Path(__file__).parent
GAP, GREY = 10, (225, 225, 225)


def ordered_pages() -> Iterator[Pixels]:
    """What the starter and `dla order` make of two pages, from the left and from the right."""
    starter = api.open_model("starter")
    for document in (Document("latin"), Document("arabic")):
        truth, pixels = document.page(1)
        (page,) = api.order([starter.predict(pixels)], direction=truth.direction)
        yield draw_order(page, pixels)


def new_pages(workspace: Path) -> Iterator[Pixels]:
    """A labelled page, one from `synth` and one from `augment`."""
    api.ingest("demo:pages:6", jobs=1, workspace=workspace)
    api.split(ratios=(1, 0, 0), workspace=workspace)
    api.synth(engine="remix", n=1, jobs=1, workspace=workspace)
    api.augment(n=6, jobs=1, workspace=workspace)
    for dataset in ("real", "synth", "scene"):
        page = next(iter(api.export(dataset, workspace=workspace)))
        yield overlay(page, api.read_image(page.image), 1000)


def save_row(name: str, pictures: Iterator[Pixels], height: int) -> None:
    scaled = [resize(one, round(one.shape[1] * height / one.shape[0]), height) for one in pictures]
    row = np.hstack([cv2.copyMakeBorder(one, *[GAP] * 4, cv2.BORDER_CONSTANT, value=GREY) for one in scaled])
    Image.fromarray(swap_red_and_blue(row)).save(HERE / name, quality=60, optimize=True)
    print(f"{HERE / name}: {(HERE / name).stat().st_size // 1000} kB")


if __name__ == "__main__":
    save_row("order.jpg", ordered_pages(), 680)
    with tempfile.TemporaryDirectory() as folder:
        save_row("new-pages.jpg", new_pages(Path(folder)), 520)
