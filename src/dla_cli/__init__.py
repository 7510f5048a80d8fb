"""Document layout analysis from a few labelled pages."""
