"""Ordering one page."""

from typing import Literal

import numpy as np

from dla_cli.order import crowds, simple
from dla_cli.order.arrays import Array
from dla_cli.order.flow import rank_blocks
from dla_cli.order.kinds import kind_of
from dla_cli.order.layout import normalise, turn
from dla_cli.order.skew import level_boxes
from dla_cli.page import Block, Direction, Page

Method = Literal["flow", "xycut", "sort"]

_NOT_A_SPREAD = np.ones(2)


def order_page(page: Page, method: Method = "flow", direction: Direction | None = None) -> Page:
    """The page with its blocks in reading order and numbered from 0. `direction` defaults to the page's, then `ltr`.

    With `flow`, a caption's `caption_of` is the id of its figure or table, which gets an id if it has none.
    """
    if not page.blocks:
        return page
    direction = direction or page.direction or "ltr"
    # This settles only the order of blocks in the very same place, which must not depend on the input's.
    blocks = sorted(page.blocks, key=lambda block: (block.label or "", block.text or "", str(block.id)))
    boxes = level_boxes(blocks)
    links: dict[int, int] = {}
    if method == "flow":
        size = (page.width, page.height) if page.width and page.height else boxes[:, 2:].max(0) - boxes[:, :2].min(0)
        kind = np.array([kind_of(block.label) for block in blocks], dtype=np.int64)
        sequence, links = _flow(boxes, kind, np.array(size, dtype=np.float64), direction)
    else:
        sequence = (simple.xy_cut if method == "xycut" else simple.line_sort)(_turned(boxes, direction)).tolist()
    return page.but(blocks=_numbered(blocks, sequence, links))


def _turned(boxes: Array, direction: Direction) -> Array:
    return np.stack(normalise(turn(boxes, direction)), axis=1)


def _flow(boxes: Array, kind: Array, size: Array, direction: Direction) -> tuple[list[int], dict[int, int]]:
    groups = [np.arange(len(boxes))]
    if len(boxes) > crowds.MAX_WHOLE:
        groups, size = list(crowds.pieces(_turned(boxes, direction))), _NOT_A_SPREAD
    sequence: list[int] = []
    links: dict[int, int] = {}
    for group in groups:
        rank, caption_of = rank_blocks(boxes[group], kind[group], size, direction)
        sequence += group[rank.argsort()].tolist()
        links |= {a: b for a, b in zip(group.tolist(), group[caption_of].tolist(), strict=True) if a != b}
    return sequence, links


def _numbered(blocks: list[Block], sequence: list[int], links: dict[int, int]) -> list[Block]:
    changes: dict[int, dict[str, object]] = {index: {"order": place} for place, index in enumerate(sequence)}
    taken = {block.id for block in blocks}
    for caption, target in links.items():
        name = blocks[target].id
        if name is None:
            name = f"b{changes[target]['order']}"
            while name in taken:
                name += "-1"
            changes[target]["id"] = name
        changes[caption]["caption_of"] = name
    return [blocks[index].but(**change) for index, change in changes.items()]
