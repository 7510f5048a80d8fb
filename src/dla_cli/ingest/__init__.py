"""Users' pages and labels, added to a dataset. `step.ingest` does the work of `dla ingest`."""
