"""PAGE XML of every schema year. A region's class is its structure tag, or else its type, or else its kind."""

import re
from collections.abc import Iterator
from pathlib import Path

from lxml import etree

from dla_cli.classes import PAGE
from dla_cli.formats.entry import Entry, Findings, Points, pairs, size_of, text_of
from dla_cli.formats.parsing import Element, tag_of
from dla_cli.formats.writing import Export
from dla_cli.page import Block, Direction, Page

HOLDS = frozenset({"outlines", "order", "text"})
NAMESPACE = "http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15"

_DIRECTIONS: dict[str, Direction] = {"left-to-right": "ltr", "right-to-left": "rtl", "top-to-bottom": "vertical"}
_WORDS = {direction: word for word, direction in _DIRECTIONS.items()}
_TEXT_TYPES = [name for name in PAGE if not name.endswith("Region")]
_KINDS = {name: name for name in PAGE if name.endswith("Region") and name != "SeparatorRegion"} | {
    "image": "ImageRegion", "picture": "ImageRegion", "figure": "ImageRegion", "illustration": "ImageRegion",
    "table": "TableRegion", "chart": "ChartRegion", "formula": "MathsRegion", "equation": "MathsRegion",
}  # fmt: skip
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def read(file: Path, root: Element, findings: Findings) -> Iterator[Entry]:
    """The file's one entry, with nested regions too."""
    page = root.find("{*}Page")
    if page is None:
        raise KeyError("Page")
    entry = Entry(file, page.get("imageFilename"), (file.stem,))
    findings.add("table cells skipped", file, len(page.findall(".//{*}TableCell")))
    with entry.reading("a region"):
        entry.size = size_of(page.get("imageWidth"), page.get("imageHeight"))
        entry.direction = _DIRECTIONS.get(page.get("readingDirection"))
        listed = [name for group in page.iterfind("{*}ReadingOrder/*") for name in _references(group)]
        ranks = {name: rank for rank, name in enumerate(dict.fromkeys(listed))}
        for region in (element for element in page.iter() if tag_of(element).endswith("Region")):
            if tag_of(region) == "SeparatorRegion":
                findings.add("separators skipped", file)
                continue
            index = _custom(region, "readingOrder", "index")
            order = ranks.get(region.get("id")) if ranks else index and int(index)
            entry.add(_label(region), _points(region), id=region.get("id"), order=order, text=_text(region))
    yield entry


def _references(group: Element) -> Iterator[str]:
    """The ids in a group and the groups inside it, by their `index` where they have one."""
    if group.get("regionRef"):
        yield group.get("regionRef")
    for member in sorted(group, key=lambda member: int(member.get("index", 0))):
        yield from _references(member)


def _custom(region: Element, name: str, key: str) -> str | None:
    """A value of Transkribus's `custom="name {key:value;}"`, which escapes with `\\uXXXX`."""
    match = re.search(rf"\b{name}\s*\{{(?:[^{{}}]*;)?\s*{key}\s*:([^;}}]*)", region.get("custom", "")[:2000])
    if match is None:
        return None
    return text_of(re.sub(r"\\u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), match[1].strip())) or None


def _label(region: Element) -> str:
    kind = tag_of(region)
    # A chart's `type` is bar or pie, and a graphic's is logo or stamp: the kind of region is the class.
    own = region.get("type") if kind in ("TextRegion", "CustomRegion") else None
    if kind == "TextRegion" and tag_of(region.getparent()) == "TableRegion":
        kind = "table-cell"
    return _custom(region, "structure", "type") or own or kind


def _points(region: Element) -> Points:
    coords = region.find("{*}Coords")
    if coords is None:
        return []
    if coords.get("points") is None:  # before 2013
        return pairs(point.get(axis) for point in coords for axis in "xy")
    return pairs(coords.get("points").replace(",", " ").split())


def _text(region: Element) -> str | None:
    own = region.findtext("{*}TextEquiv/{*}Unicode") or ""
    lines = (line.findtext("{*}TextEquiv/{*}Unicode") or "" for line in region.iterfind("{*}TextLine"))
    return own.strip() or "\n".join(lines).strip() or None


def write(export: Export) -> None:
    """Each image with its XML beside it, in the schema of 2019. An unlabelled page has only its image."""
    for item in export.items:
        image = export.put_image(item, Path())
        if item.page.labels != "none":
            content = etree.tostring(
                _tree(item.page, image.name), xml_declaration=True, encoding="UTF-8", pretty_print=True
            )
            export.put_labels([item], image.with_suffix(".xml"), content)


def _child(parent: Element, tag: str, text: str | None = None, **attributes: str) -> Element:
    element = etree.SubElement(parent, f"{{{NAMESPACE}}}{tag}", attributes)
    element.text = text and _NOT_XML.sub("\ufffd", text)
    return element


def _tree(page: Page, image: str) -> Element:
    root = etree.Element(f"{{{NAMESPACE}}}PcGts", nsmap={None: NAMESPACE})  # type: ignore[dict-item]
    metadata = _child(root, "Metadata")
    _child(metadata, "Creator", "dla")
    for required in ("Created", "LastChange"):  # not the clock, so that the same pages give the same bytes
        _child(metadata, required, "1970-01-01T00:00:00")
    width, height = page.size
    direction = {"readingDirection": _WORDS[page.direction]} if page.direction else {}
    body = _child(root, "Page", imageFilename=image, imageWidth=str(width), imageHeight=str(height), **direction)
    if ordered := sorted((block.order, index) for index, block in enumerate(page.blocks) if block.order is not None):
        group = _child(_child(body, "ReadingOrder"), "OrderedGroup", id="order")
        for rank, (_, index) in enumerate(ordered):
            _child(group, "RegionRefIndexed", index=str(rank), regionRef=f"r{index}")
    for index, block in enumerate(page.blocks):
        _add_region(body, block, f"r{index}")
    return root


def _add_region(body: Element, block: Block, name: str) -> None:
    label = str(block.label)
    kind = "TextRegion" if block.text else _KINDS.get(label, "TextRegion")  # only a text region can hold text
    escaped = re.sub(r"[\x00-\x20:;{}\\\ufffe\uffff]", lambda match: f"\\u{ord(match[0]):04x}", label)
    typed = {"type": label} if kind == "TextRegion" and label in _TEXT_TYPES else {}
    region = _child(body, kind, id=name, custom=f"structure {{type:{escaped};}}", **typed)
    _child(region, "Coords", points=" ".join(f"{max(0, round(x))},{max(0, round(y))}" for x, y in block.outline))
    if block.text:
        _child(_child(region, "TextEquiv"), "Unicode", block.text)
