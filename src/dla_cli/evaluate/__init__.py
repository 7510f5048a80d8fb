"""The `eval` step: `models.evaluate_models` scores models, and `predictions.evaluate_files` saved predictions."""
