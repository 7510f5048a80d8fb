"""Built-in pages with exact labels, typeset with the fonts inside PyMuPDF. For one thread, or for processes."""

from dla_cli.typeset.demo import demo_page_count, demo_pages, is_demo
from dla_cli.typeset.documents import Document
from dla_cli.typeset.shaped.pages import shaped_page
from dla_cli.typeset.varied.pages import varied_page

__all__ = ["Document", "demo_page_count", "demo_pages", "is_demo", "shaped_page", "varied_page"]
