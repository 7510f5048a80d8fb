"""Telling what a user has edited in a page's blocks from what a format has rounded or lost."""

from dla_cli.page import Block

_TOLERANCE = 0.5  # pixels by which a format may round a block that was not edited


def plain(blocks: list[Block]) -> list[dict[str, object]]:
    """What the blocks say, without their ids and scores."""
    return [block.model_dump(exclude={"id", "score"}) for block in blocks]


def same_blocks(a: list[Block], b: list[Block]) -> bool:
    """Whether they have the same classes and outlines, but for rounding."""
    return len(a) == len(b) and all(x.label == y.label and _close(x, y) for x, y in zip(a, b, strict=True))


def _close(a: Block, b: Block) -> bool:
    if len(a.outline) != len(b.outline):
        return False
    corners = zip(a.outline, b.outline, strict=True)
    return all(abs(p - q) <= _TOLERANCE for one, other in corners for p, q in zip(one, other, strict=True))


def with_what_formats_lose(blocks: list[Block], before: list[Block], kind: str) -> list[Block]:
    """Blocks that come back from an export unmoved get back their text, and an outline that YOLO made a box of."""
    if kind == "jsonl":
        return blocks
    unused = dict(enumerate(before))
    result, edited = [], len(blocks) != len(before)
    for block in blocks:
        index = next((index for index, old in unused.items() if _unmoved(block, old, kind)), None)
        if index is not None:
            old = unused.pop(index)
            own = {"label": block.label, "order": old.order if kind == "yolo" else block.order}
            block = old.but(**own, text=block.text or old.text, id=block.id)
            edited |= plain([block]) != plain([old])
        result.append(block.but(score=None))
    return result if edited or unused else [block.but(score=None) for block in before]


def _unmoved(block: Block, old: Block, kind: str) -> bool:
    if kind != "yolo" or old.polygon is None:
        return _close(block, old)
    from dla_cli.polygons import oriented_box

    outline = None if block.polygon is None else [tuple(corner) for corner in oriented_box(old.outline).tolist()]
    return _close(block, Block(bbox=old.box, polygon=outline))
