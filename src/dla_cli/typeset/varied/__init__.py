"""`demo:varied`: pages of many genres, each in a style of its own. Lengths are in pixels, on a page 1024 long."""
