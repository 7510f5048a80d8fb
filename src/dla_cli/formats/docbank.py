"""DocBank: a line for each token, in thousandths of the page. The tokens are merged into blocks."""

import re
from collections.abc import Iterator
from pathlib import Path

from dla_cli.errors import DlaError
from dla_cli.formats.entry import Entry, Findings, number
from dla_cli.formats.limits import MAX_TOKENS
from dla_cli.formats.parsing import read_lines
from dla_cli.formats.tokens import Token, merge_tokens

_TOKEN = re.compile(r"[^\t]*(\t-?[\d.]+){7}\t[^\t]*\t[a-z]+\s*")
_COPIES = (".jpg", "_ann.jpg", "_ori.jpg")


def is_token(line: str) -> bool:
    """Whether a line is text, box, colour, font and label."""
    return bool(_TOKEN.fullmatch(line) or _TOKEN.fullmatch("\t" + line))


def read(file: Path, findings: Findings) -> Iterator[Entry]:
    """The file's one entry."""
    paper = file.stem.rpartition("_")[0]
    copies = [f"{file.stem}{ending}" for ending in _COPIES] + [f"{paper}_{kind}.pdf" for kind in ("black", "color")]
    stems = f"{file.stem}_ori", file.stem
    entry = Entry(file, stems=stems, fractions=True, name=file.stem, byproducts=tuple(map(file.with_name, copies)))
    lines = read_lines(file)
    if len(lines) > MAX_TOKENS:
        raise DlaError(f"it is past the limit of {MAX_TOKENS:,} tokens", "Leave this page out.", file)
    tokens = []
    for index, line in enumerate(lines, 1):
        if line.strip() and entry.error is None:
            with entry.reading(f"line {index}"):
                text, left, top, right, bottom, _, _, _, font, label = line.rstrip().rsplit("\t", 9)
                tokens.append(
                    Token(text, (number(left), number(top), number(right), number(bottom)), font, label.strip())
                )
    with entry.reading("a token"):
        blocks, unused = merge_tokens(tokens)
        for label, (x0, y0, x1, y1) in blocks:
            entry.add(label, [(x0 / 1000, y0 / 1000), (x1 / 1000, y1 / 1000)])
        findings.add("DocBank tokens merged into blocks", file, len(tokens) - unused)
        findings.add("DocBank rules and specks outside any block skipped", file, unused)
    yield entry
