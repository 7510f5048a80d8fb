"""The page-shape classifier."""
