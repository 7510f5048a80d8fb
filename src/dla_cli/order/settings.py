"""The thresholds of the ordering rules that were chosen on data."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """Lengths are shares of the height of the page's content."""

    column_overlap: float = 0.15
    """Two blocks are in one column if they share this much of the narrower one's width."""
    row_overlap: float = 0.25
    """Two blocks are side by side if they share this much of the shorter one's height."""
    nesting: float = 0.5
    """A block lies in another if this much of its width and of its height does."""
    slack: float = 0.006
    """How far an edge may reach over a line that it is meant to stop at."""
    near: float = 0.03
    """Blocks whose edges are this close start or end one row."""
    note_width: float = 0.3
    """A side note is at most this share of its paragraph's width."""
    tall: float = 0.15
    """Blocks this tall do not all end at one height by chance."""
