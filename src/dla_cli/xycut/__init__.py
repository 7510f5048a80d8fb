"""The recursive XY-cut on pixels: blocks in reading order with no model."""

from dla_cli.xycut.step import Settings, cut_page, cut_pages

__all__ = ["Settings", "cut_page", "cut_pages"]
