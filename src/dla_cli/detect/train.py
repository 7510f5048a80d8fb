"""The `train` step for detectors: `learning.step`'s functions, taking a workspace and `TrainOptions`."""

from functools import partial

from dla_cli.detect.planning import plan_job
from dla_cli.learning import step

train = partial(step.train, plan_job)
resume = partial(step.resume, plan_job)
