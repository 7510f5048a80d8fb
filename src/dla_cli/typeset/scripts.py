"""The writing systems that can be typeset, and how each differs."""

from dataclasses import dataclass

from dla_cli.page import Direction

ZERO_WIDTH_SPACE = "\u200b"


@dataclass(frozen=True)
class Script:
    """`gap` stands between words, and `comma` and `stop` end clauses.

    `scale` and `leading` multiply the Latin sizes; `pitch` is a character's mean width in ems.
    """

    name: str
    direction: Direction = "ltr"
    gap: str = " "
    comma: str = ","
    stop: str = "."
    digits: str = "0123456789"
    scale: float = 1.0
    leading: float = 1.0
    pitch: float = 0.47

    def numeral(self, value: object) -> str:
        """`value` as text, in this script's digits."""
        return str(value).translate(str.maketrans("0123456789", self.digits))


SCRIPTS = {
    script.name: script
    for script in (
        Script("latin"),
        Script("khmer", gap=ZERO_WIDTH_SPACE, comma=" ", stop="។ ", digits="០១២៣៤៥៦៧៨៩", scale=0.95, leading=1.4),
        Script("hebrew", direction="rtl", scale=0.95),
        Script("arabic", direction="rtl", comma="،", digits="٠١٢٣٤٥٦٧٨٩", scale=1.1, leading=1.25, pitch=0.4),
        Script("chinese", gap="", comma="\N{FULLWIDTH COMMA}", stop="。", leading=1.2, pitch=1.0),
    )
}
