"""File formats, each a reader and a writer of `Page`."""
