"""One augmented copy of a page: draw parameters until they pass the review, then paint the picture."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from dla_cli.augment.backgrounds import Background
from dla_cli.augment.camera import lit, on_desk
from dla_cli.augment.desks import cropped_desk, generated_desk
from dla_cli.augment.original import Original
from dla_cli.augment.review import CAUSES, reviewed_blocks
from dla_cli.augment.settings import DEFAULT_SIZE, STEPS, Config, Drawn
from dla_cli.augment.warp import Rejected, Warp
from dla_cli.augment.wear import aged, captured, encoded
from dla_cli.errors import DlaError
from dla_cli.images import Pixels, read_image
from dla_cli.page import Block, Page

MAX_DRAWS = 200


@dataclass(frozen=True)
class Copy:
    """`page` has neither id nor image yet; `content` is the image file; `rejected` counts the draws before it."""

    page: Page
    suffix: str
    content: bytes
    rejected: Counter[str]


def make_copy(
    original: Original,
    config: Config,
    random: Generator,
    size: int = DEFAULT_SIZE,
    backgrounds: Sequence[Background] = (),
) -> Copy:
    """A copy whose long side is `size`. Its `augment` key holds the parameters that were drawn."""
    drawn, warp, blocks, rejected = draw_geometry(original, config, random, size)
    desk = _desk(drawn["background"], config, backgrounds, warp.size) if "background" in drawn else None
    suffix, content = encoded(_painted(warp, drawn, desk), drawn)
    source = original.page
    # The source's file and pixel hash describe the flat page: a PDF's text would land in the wrong blocks.
    page = source.but(id=None, image=None, origin=None, fingerprint=None, derived_from=[str(source.id)])
    page = page.but(width=warp.size[0], height=warp.size[1], blocks=blocks, augment=drawn)
    if drawn.keys() & {"flip_horizontal", "flip_vertical"} or abs(drawn.get("rotation", {}).get("degrees", 0)) >= 45:
        page = page.but(shape=None, shape_scores=None)
    return Copy(page, suffix, content, rejected)


def draw(config: Config, random: Generator) -> Drawn:
    """Which steps happen, and with what values."""
    drawn: Drawn = {}
    for name, step in STEPS.items():
        if random.random() < config[name]["chance"]:
            drawn[name] = {key: round(random.uniform(*config[name][key]), 6) for key in step.spans}
            if step.seeded:
                drawn[name]["seed"] = int(random.integers(2**31))
    if "frame" not in drawn:
        drawn.pop("close_up", None)
    if "binarise" in drawn:
        drawn.pop("jpeg", None)
    if "jpeg" in drawn:
        drawn["jpeg"]["quality"] = round(drawn["jpeg"]["quality"])
    return drawn


def draw_geometry(
    original: Original, config: Config, random: Generator, size: int
) -> tuple[Drawn, Warp, list[Block], Counter[str]]:
    """The first draw that passes the review, with its map, its labels and the rejections before it."""
    rejected: Counter[str] = Counter()
    for _ in range(MAX_DRAWS):
        drawn = draw(config, random)
        try:
            warp = Warp(original, drawn, size)
            return drawn, warp, reviewed_blocks(warp, config["review"]), rejected
        except Rejected as rejection:
            rejected[rejection.cause] += 1
    counts = ", ".join(f"{count} {CAUSES[cause][0]}" for cause, count in rejected.most_common())
    cause = f"these settings give no usable copy of page {original.page.id!r}: of {MAX_DRAWS} draws, {counts}"
    raise DlaError(cause, f"{CAUSES[rejected.most_common(1)[0][0]][1]}.")


def _desk(drawn: dict[str, Any], config: Config, backgrounds: Sequence[Background], size: tuple[int, int]) -> Pixels:
    """Also records in `drawn` which desk it is."""
    random = np.random.default_rng(drawn["seed"])
    if backgrounds:
        background = backgrounds[int(random.integers(len(backgrounds)))]
        del drawn["clutter"]
        drawn["image"] = background.name
        return cropped_desk(read_image(background.file), random, size)
    kinds = config["background"]["kinds"]
    drawn["kind"] = kinds[random.integers(len(kinds))]
    return generated_desk(drawn["kind"], drawn["clutter"], random, size)


def _painted(warp: Warp, drawn: Drawn, desk: Pixels | None) -> Pixels:
    pixels = aged(warp.resample(), drawn)
    if desk is not None:
        pixels = on_desk(pixels, warp.edge, desk, drawn)
    if drawn.keys() & {"book", "shadow", "light"}:
        pixels = lit(pixels, drawn, warp.edge)
    return captured(pixels, drawn)
