"""The known class schemes, and mapping between classes by name."""

import re
import unicodedata
from collections.abc import Iterable
from enum import StrEnum
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path

from dla_cli.errors import DlaError
from dla_cli.files import read_yaml

DOCLAYNET = (
    "caption", "footnote", "formula", "list-item", "page-footer", "page-header",
    "picture", "section-header", "table", "text", "title",
)  # fmt: skip
PUBLAYNET = ("text", "title", "list", "table", "figure")
DOCBANK = (
    "abstract", "author", "caption", "date", "equation", "figure", "footer",
    "list", "paragraph", "reference", "section", "table", "title",
)  # fmt: skip
KHMER = (
    "caption", "equation-block", "figure", "footnote", "form", "image", "list-item",
    "page-footer", "page-header", "section-header", "table", "table-of-contents", "text",
)  # fmt: skip
# In both of MinerU's schemes a class's index is its id.
MINERU_2 = (
    "title", "plain text", "abandon", "figure", "figure_caption",
    "table", "table_caption", "table_footnote", "isolate_formula", "formula_caption",
)  # fmt: skip
MINERU_4 = (
    "abstract", "algorithm", "aside_text", "chart", "content", "display_formula", "doc_title", "figure_title",
    "footer", "footer_image", "footnote", "formula_number", "header", "header_image", "image", "inline_formula",
    "number", "paragraph_title", "reference", "reference_content", "seal", "table", "text", "vertical_text",
    "vision_footnote",
)  # fmt: skip
# The types of a text region, then the other kinds of region.
PAGE = (
    "paragraph", "heading", "caption", "header", "footer", "page-number", "drop-capital", "credit", "floating",
    "signature-mark", "catch-word", "marginalia", "footnote", "footnote-continued", "endnote", "TOC-entry",
    "list-label", "other", "TextRegion", "ImageRegion", "LineDrawingRegion", "GraphicRegion", "TableRegion",
    "ChartRegion", "MapRegion", "SeparatorRegion", "MathsRegion", "ChemRegion", "MusicRegion", "AdvertRegion",
    "NoiseRegion", "UnknownRegion", "CustomRegion",
)  # fmt: skip
SEGMONTO = (
    "CustomZone", "DamageZone", "DigitizationArtefactZone", "DropCapitalZone", "GraphicZone", "MainZone",
    "MarginTextZone", "MusicZone", "NumberingZone", "QuireMarksZone", "RunningTitleZone", "SealZone", "StampZone",
    "TableZone", "TitlePageZone",
)  # fmt: skip
SCHEMES = {
    "DocLayNet": DOCLAYNET, "PubLayNet": PUBLAYNET, "DocBank": DOCBANK, "Khmer": KHMER,
    "MinerU 2": MINERU_2, "MinerU 4": MINERU_4, "PAGE": PAGE, "SegmOnto": SEGMONTO,
}  # fmt: skip


class Role(StrEnum):
    """What a class is for, whatever its scheme calls it. `FURNITURE` is a header, footer or page number alike."""

    TEXT = "text"
    VERTICAL_TEXT = "vertical-text"
    ABSTRACT = "abstract"
    LIST = "list"
    CONTENTS = "contents"
    REFERENCE = "reference"
    CODE = "code"
    DROP_CAPITAL = "drop-capital"
    TITLE = "title"
    HEADING = "heading"
    FIGURE = "figure"
    CHART = "chart"
    TABLE = "table"
    CAPTION = "caption"
    FIGURE_CAPTION = "figure-caption"
    TABLE_CAPTION = "table-caption"
    FLOAT_NOTE = "float-note"
    FORMULA = "formula"
    INLINE_FORMULA = "inline-formula"
    FORMULA_NUMBER = "formula-number"
    FOOTNOTE = "footnote"
    MARGIN_NOTE = "margin-note"
    HEADER = "header"
    HEADER_IMAGE = "header-image"
    FOOTER = "footer"
    FOOTER_IMAGE = "footer-image"
    PAGE_NUMBER = "page-number"
    FURNITURE = "furniture"
    SEAL = "seal"
    NOISE = "noise"
    OTHER = "other"


# Names besides the role's own, without separators, case, or a final "region" or "zone".
_NAMES = {
    Role.TEXT: "plaintext paragraph body bodytext textblock main author date credit endnote titlepage handwriting",
    Role.LIST: "listitem listlabel",
    Role.CONTENTS: "content tableofcontents toc tocentry documentindex index",
    Role.REFERENCE: "references referencecontent reftext bibliography",
    Role.CODE: "algorithm codeblock",
    Role.DROP_CAPITAL: "dropcap initial",
    Role.TITLE: "doctitle",
    Role.HEADING: "sectionheader section sectiontitle paragraphtitle headline subheading subtitle",
    Role.FIGURE: "picture image imagebody graphic illustration photo photograph linedrawing map music advert",
    Role.TABLE: "tablebody form",
    Role.CAPTION: "figuretitle codecaption",
    Role.FIGURE_CAPTION: "imagecaption chartcaption charttitle",
    Role.TABLE_CAPTION: "tabletitle",
    Role.FLOAT_NOTE: "tablefootnote figurefootnote imagefootnote chartfootnote visionfootnote",
    Role.FORMULA: "equation equationblock isolateformula displayformula interlineequation equationisolated maths chem",
    Role.INLINE_FORMULA: "inlineequation",
    Role.FORMULA_NUMBER: "formulacaption equationcaption equationnumber",
    Role.FOOTNOTE: "footnotecontinued pagefootnote criticalapparatus",
    Role.MARGIN_NOTE: "marginalia margin margintext asidetext pageasidetext sidenote floating textnumber linenumber",
    Role.HEADER: "pageheader runningtitle runninghead",
    Role.FOOTER: "pagefooter signaturemark catchword quiremarks",
    Role.PAGE_NUMBER: "number numbering",
    Role.FURNITURE: "abandon discarded",
    Role.SEAL: "stamp",
    Role.NOISE: "separator damage digitizationartefact",
    Role.OTHER: "unknown custom",
}
_ROLES = {name: role for role in Role for name in (role.replace("-", ""), *_NAMES.get(role, "").split())}
# Names that mean something else in one scheme than in the rest.
_EXCEPTIONS = {
    DOCBANK: {"footer": Role.FOOTNOTE},
    PUBLAYNET: {"title": Role.HEADING},
    MINERU_2: {"title": Role.HEADING},
}


def normal(name: str) -> str:
    """The spelling in which class names are compared: `Section_Header` is `section-header`."""
    return re.sub(r"[\s_-]+", "-", unicodedata.normalize("NFKC", name).strip()).casefold()


@lru_cache(maxsize=1024)
def role_of(label: str | None) -> Role | None:
    """A label's role, or None for an unknown name. In `Zone:subtype#2`, a known subtype decides, else the zone."""
    parts = normal(label or "").replace("-", "").partition("#")[0].split(":")
    names = (part.removesuffix("region").removesuffix("zone") for part in reversed(parts))
    return next((_ROLES[name] for name in names if name in _ROLES), None)


def roles_of(classes: Iterable[str]) -> dict[str, Role | None]:
    """The roles of a model's or dataset's classes. Seen together, they tell that DocBank's `footer` is a footnote."""
    roles = {name: role_of(name) for name in classes}
    names = set(map(normal, roles))
    for scheme, exceptions in _EXCEPTIONS.items():
        if names <= set(map(normal, scheme)) and len(names) >= 0.75 * len(scheme):
            return {name: exceptions.get(normal(name), role) for name, role in roles.items()}
    return roles


class ClassMap:
    """Renames labels. A rule's key is a label or a shell-style pattern; its value is a class, or None to drop."""

    def __init__(self, rules: dict[str, str | None] | None = None) -> None:
        self.rules = rules or {}

    @classmethod
    def read(cls, path: Path | None) -> ClassMap:
        """The rules of a YAML or JSON file; with no file, a map that changes nothing."""
        if path is None:
            return cls()
        rules = read_yaml(path)
        remedy = 'Write one `"source label": class` a line, in quotes; `null` drops a label.'
        if not isinstance(rules, dict) or not rules:
            raise DlaError("it is not a map of labels to classes", remedy, path)
        for label, target in rules.items():
            # YAML reads a bare `no` as False and `1.10` as 1.1: the name that was meant is gone.
            if type(label) not in (str, int) or type(target) not in (str, int, type(None)) or target == "":
                raise DlaError(f"the rule `{label}: {target}` does not map a name to a name", remedy, path)
        return cls({str(label): None if target is None else str(target) for label, target in rules.items()})

    def rule(self, label: str) -> str | None:
        """The key that applies to `label`: the label itself, or else the first pattern that matches."""
        if label in self.rules:
            return label
        return next((pattern for pattern in self.rules if fnmatchcase(label, pattern)), None)

    def __call__(self, label: str) -> str | None:
        """The class for `label`, which keeps its name when no rule applies; None when it is dropped."""
        key = self.rule(label)
        return label if key is None else self.rules[key]
