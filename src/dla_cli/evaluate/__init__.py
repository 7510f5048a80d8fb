"""The `eval` step: `models.evaluate_models` scores detectors, and `predictions.evaluate_files` saved predictions."""
