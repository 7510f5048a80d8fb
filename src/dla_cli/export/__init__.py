"""A dataset in another tool's format. `step.export` does the work of `dla export`."""
