"""ALTO 2 to 4. A region's class is its tag's label, or else its type."""

import re
from collections.abc import Iterator
from pathlib import Path

from dla_cli.formats.entry import Entry, Findings, Points, ellipse, number, pairs, rectangle, size_of
from dla_cli.formats.parsing import Element, tag_of

_CLASSES = {"TextBlock": "text", "Illustration": "illustration", "ComposedBlock": "composed"}
_SPACES = ("PrintSpace", "TopMargin", "LeftMargin", "RightMargin", "BottomMargin")


def read(file: Path, root: Element, findings: Findings) -> Iterator[Entry]:
    """One entry for each `Page`."""
    tags = {tag.get("ID"): tag.get("LABEL") for tag in root.iterfind("{*}Tags/*") if tag_of(tag) != "NamedEntityTag"}
    image = (root.findtext("{*}Description/{*}sourceImageInformation/{*}fileName") or "").strip()
    unit = (root.findtext("{*}Description/{*}MeasurementUnit") or "pixel").strip()
    pages = root.findall("{*}Layout/{*}Page")
    if not pages:
        raise KeyError("Page")
    for index, page in enumerate(pages, 1):
        entry = Entry(file, image or None, (file.stem,), number=index if len(pages) > 1 else None)
        with entry.reading(f"page {index}"):
            entry.size = size_of(page.get("WIDTH"), page.get("HEIGHT"))
            if entry.size is None and unit != "pixel":
                raise ValueError(f"it measures in {unit} and gives no page size")
            spaces = [space for space in page if tag_of(space) in _SPACES]
            regions = [region for space in spaces for region in _regions(space, tags, file, findings)]
            ranks = _reading_order(root, [block for block, _ in regions])
            for block, label in regions:
                if points := _points(block):
                    entry.add(label, points, id=block.get("ID"), order=ranks.get(block), text=_text(block))
                else:  # eScriptorium keeps the lines that lie in no region in a block with no position
                    findings.add("blocks with no position skipped", file)
        yield entry


def _regions(parent: Element, tags: dict[str, str], file: Path, findings: Findings) -> Iterator[tuple[Element, str]]:
    for block in parent:
        kind = tag_of(block)
        tagged = [tags[ref] for ref in (block.get("TAGREFS") or "").split() if tags.get(ref)]
        label = tagged[0] if tagged else block.get("TYPE")
        if kind == "GraphicalElement" and not tagged:
            findings.add("separators skipped", file)
        elif kind == "ComposedBlock":
            if label:  # without a class it only groups other blocks
                yield block, label
            yield from _regions(block, tags, file, findings)
        elif kind in _CLASSES or kind == "GraphicalElement":
            yield block, label or _CLASSES[kind]


def _points(block: Element) -> Points:
    polygon = block.find("{*}Shape/{*}Polygon")
    if polygon is not None and len(points := pairs(re.findall(r"[^\s,;()]+", polygon.get("POINTS", "")))) > 2:
        return points
    circle = block.find("{*}Shape/{*}Circle")
    if circle is not None:
        return ellipse(*(number(circle.get(key)) for key in ("HPOS", "VPOS", "RADIUS", "RADIUS")))
    if block.get("HPOS") is None:
        return []
    return rectangle(*(number(block.get(key)) for key in ("HPOS", "VPOS", "WIDTH", "HEIGHT")))


def _text(block: Element) -> str | None:
    lines = (line.iterfind("{*}String") for line in block.iterfind("{*}TextLine"))
    return "\n".join(" ".join(word.get("CONTENT", "") for word in words) for words in lines).strip() or None


def _reading_order(root: Element, blocks: list[Element]) -> dict[Element, int]:
    """By `ReadingOrder` (ALTO 4.3), else by `IDNEXT` chains, else as the blocks stand in the file."""
    by_id = {block.get("ID"): block for block in blocks}
    references = root.iterfind("{*}ReadingOrder//{*}ElementRef")
    named = [by_id[name] for ref in references for name in ref.get("REF", "").split() if name in by_id]
    if named:
        return {block: rank for rank, block in enumerate(dict.fromkeys(named))}
    followers = {block.get("IDNEXT") for block in blocks} - {None}
    ranks: dict[Element, int] = {}
    for block in sorted(blocks, key=lambda block: block.get("ID") in followers):
        while block is not None and block not in ranks:
            ranks[block] = len(ranks)
            block = by_id.get(block.get("IDNEXT") or "")
    return ranks
