"""Train, val and test splits. `step.split` is the Python API of `dla split`."""
