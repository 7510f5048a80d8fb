"""What `synth` takes from `dla_cli.overlay`."""

from dla_cli.overlay import SHEET_PAGES, contact_sheet

__all__ = ["SHEET_PAGES", "contact_sheet"]
