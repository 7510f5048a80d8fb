"""Training on several devices. Two processes on the CPU take the path that two GPUs do."""

import copy
import json
import multiprocessing
from pathlib import Path

import numpy as np
import pytest
import torch
from builders import small_workspace

from dla_cli.detect import yolo
from dla_cli.detect.presets import PRESETS
from dla_cli.detect.training import _loss_of, learner_of
from dla_cli.errors import DlaError
from dla_cli.learning.learner import Batch
from dla_cli.learning.machine import Machine
from dla_cli.learning.team import team_for


def batch(seed):
    images = np.random.default_rng(seed).integers(0, 255, (2, 64, 64, 3), np.uint8)
    return Batch(images, torch.tensor([[0, 0, 0.5, 0.5, 0.4, 0.3, 0]])[:seed])


def test_a_team_adds_up_gradients_at_the_present_weights_and_a_dead_member_is_named():
    machine = Machine.prepare("cpu,cpu", jobs=2)
    network = yolo.build_network(yolo.layout_of("yolo11n", "aabb"), ["text"])
    learner_of(network, PRESETS["default"].main, machine)
    before = set(multiprocessing.active_children())
    with team_for(network, _loss_of, machine) as team:
        for ours, theirs in ((1, 2), (3, 0)):  # batch 0 has no blocks
            with torch.no_grad():
                next(network.parameters()).mul_(-1)
            network.zero_grad()
            alone = copy.deepcopy(network)
            losses = [_loss_of(alone, machine)(batch(seed)) for seed in (ours, theirs)]
            sum(losses).backward()
            team.hand_out([batch(theirs)])
            _loss_of(network, machine)(batch(ours)).backward()
            assert team.collect() == pytest.approx(losses[1].item(), rel=1e-4)
            for got, expected in zip(network.parameters(), alone.parameters(), strict=True):
                if got.requires_grad:
                    torch.testing.assert_close(
                        got.grad, expected.grad, rtol=0.02, atol=0.02 * expected.grad.abs().max()
                    )
        (member,) = set(multiprocessing.active_children()) - before
        member.terminate()
        member.join()
        with pytest.raises(DlaError, match=f"process {member.pid}"):
            team.hand_out([batch(1)])


def test_each_device_takes_a_batch_and_one_model_comes_of_it(dla):
    small_workspace()
    options = ("--init", "random", "--imgsz", 64, "--pages", 24, "--val", "none", "--device", "cpu,cpu", "--json")
    (stage,) = json.loads(dla("train", *options).stdout)["stages"]
    assert (stage["pages_seen"], stage["updates"]) == (24, 3)
    assert [path.name for path in Path("dla-work/models").iterdir()] == ["yolo11n-1.pt"]


@pytest.mark.parametrize(
    ("options", "message"), [("--device cpu,99", "no device '99'"), ("--device cpu,cpu --task shape", "one device")]
)
def test_devices_that_cannot_be_used(dla, options, message):
    small_workspace()
    assert message in dla("train", *options.split(), code=2).stderr
