"""A dataset in another tool's format. `step.export` is the Python API of `dla export`."""
