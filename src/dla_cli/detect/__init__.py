"""Detectors: training, prediction and edge refinement. The only user of Ultralytics."""
