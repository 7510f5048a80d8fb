"""Users' pages and labels, added to a dataset. `step.ingest` is the Python API of `dla ingest`."""
