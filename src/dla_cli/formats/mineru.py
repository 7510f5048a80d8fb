"""MinerU's output, from 0.x to 4.x: what its layout model found, or else its finished blocks. Both are drafts."""

import re
from collections.abc import Iterator, Set
from pathlib import Path
from typing import Any

from dla_cli.classes import MINERU_2
from dla_cli.formats.entry import Entry, Findings, number, pairs, size_of

_ENDING = re.compile(r"_?(model|middle|model_output|middle_json|layout)$")
_SPANS = frozenset({"inline_formula", "inline_equation", "ocr_text", "low_score_text"})
_MADE = ("layout", "span", "spans", "model", "line_sort", "origin", "source")
_LAST_SPAN_ID = 16
_PARTS = ("_body", "_caption", "_footnote")


def recognises(file: Path, content: Any) -> bool:
    """Whether a JSON value is a model's or a middle file."""
    if isinstance(content, dict):
        return "pdf_info" in content or str(content.get("schema")).startswith(("docvortex.model", "docvortex.middle"))
    if not isinstance(content, list) or not content:
        return False
    return "layout_dets" in content[0] if isinstance(content[0], dict) else file.stem.endswith("_model")


def read(file: Path, content: Any, others: Set[Path], findings: Findings) -> Iterator[Entry]:
    """One entry for each page. A middle file whose model file is among `others` gives none."""
    stem = _ENDING.sub("", file.stem)
    if {
        file.with_name(f"{stem}_model.json"),
        file.with_name("model_output.json"),
    } & others and "model" not in file.stem[len(stem) :]:
        findings.add("MinerU middle files passed over for the model file beside them", file)
        return
    byproducts = tuple(file.with_name(name) for name in (*(f"{stem}_{x}.pdf".lstrip("_") for x in _MADE), "images"))
    # The `origin` copy holds just the pages that were parsed, so it is right even if those were a range.
    stems: tuple[str, ...] = f"{stem}_origin", stem
    if not stem:  # 4.x, and the web service, name their files alike for every PDF
        pdfs = [path.stem for path in file.parent.glob("*.pdf") if path not in byproducts]
        stems = "origin", "source", *(pdfs if len(pdfs) == 1 else ()), file.parent.name
    pages = content if isinstance(content, list) else content.get("pdf_info") or content["pages"]
    places = content.get("page_index_map") if isinstance(content, dict) else None
    for index, page in enumerate(pages):
        entry = Entry(file, stems=stems, labels="model", name=stem or file.parent.name, byproducts=byproducts)
        with entry.reading(f"page {index + 1}"):
            if isinstance(page, dict) and "layout_dets" in page:
                _add_detections(entry, page, findings)
            else:
                listed = {"blocks": page, "page_idx": places[index] if places else index}
                _add_blocks(entry, listed if isinstance(page, list) else page, findings)
            if not stem and file.with_name("origin.pdf") in others:
                entry.number = index + 1
        yield entry


def _add_detections(entry: Entry, page: dict[str, Any], findings: Findings) -> None:
    info = page["page_info"]
    entry.number, entry.size = int(info["page_no"]) + 1, size_of(info["width"], info["height"])
    for found in page["layout_dets"]:
        label = found.get("label") or None
        kind = 0 if label else int(found["category_id"])
        if label in _SPANS or len(MINERU_2) <= kind <= _LAST_SPAN_ID:
            findings.add("spans (formulas and text lines inside blocks) skipped", entry.file)
            continue
        label = label or ("figure_footnote" if kind == 101 else MINERU_2[kind])
        score = None if found.get("score") is None else round(number(found["score"]), 4)
        order = int(found["index"]) if "index" in found else None
        entry.add(label, pairs(found.get("poly") or found["bbox"]), score=score, order=order)


def _add_blocks(entry: Entry, page: dict[str, Any], findings: Findings) -> None:
    """Up to 3.x in points, and before paragraphs are joined across columns; from 4.x in fractions."""
    entry.number = int(page["page_idx"]) + 1
    entry.fractions = "page_size" not in page
    entry.size = None if entry.fractions else size_of(*page["page_size"])
    flow = page["blocks"] if entry.fractions else page.get("preproc_blocks") or page.get("para_blocks") or []
    for ordered, blocks in ((True, flow), (False, page.get("discarded_blocks") or [])):
        for block in (part for whole in blocks for part in _parts(whole)):
            if block["type"] in _SPANS or not block.get("bbox"):
                findings.add("spans (formulas and text lines inside blocks) skipped", entry.file)
            else:
                entry.add(
                    block["type"].removesuffix("_body"),
                    pairs(block["bbox"]),
                    order=len(entry.shapes) if ordered else None,
                )


def _parts(block: dict[str, Any]) -> list[dict[str, Any]]:
    """A figure or table is a body with captions and footnotes, each a region of its own."""
    inner = block.get("blocks") or block.get("content")
    parts = [part for part in inner if isinstance(part, dict)] if isinstance(inner, list) else []
    return [part for part in parts if str(part.get("type")).endswith(_PARTS) and part.get("bbox")] or [block]
