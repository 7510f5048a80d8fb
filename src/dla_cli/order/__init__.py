"""Reading order of a page's blocks, from their geometry and labels."""

from dla_cli.order.pages import Method, order_page

__all__ = ["Method", "order_page"]
