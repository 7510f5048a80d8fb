"""A detector of a few layers that learns `builders.drawn_page` in seconds."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import torch
from builders import drawn_page

from dla_cli.detect import yolo
from dla_cli.detect.detector import Detector, as_input
from dla_cli.detect.edges import EdgeFinder
from dla_cli.detect.pipeline import PADDING
from dla_cli.detect.resampling import resampled
from dla_cli.images import to_colour
from dla_cli.learning.machine import one_thread_each

CLASSES = ["title", "text"]
PORTRAIT, LANDSCAPE = (230, 320), (320, 250)
_IMGSZ = 96
LAYOUT = {
    "backbone": [*([-1, 1, "Conv", [width, 3, 2]] for width in (8, 16, 32)), [-1, 1, "SPPF", [32, 3]]],
    "head": [[[3], 1, "Detect", ["nc"]]],
    "nc": len(CLASSES),
    "reg_max": 12,
}


def tinted_page(index, size=PORTRAIT):
    """A drawn page in colour, so that swapped channels show."""
    page, pixels = drawn_page(index, size=size)
    return page, cv2.multiply(to_colour(pixels), (0.6, 0.9, 1.0, 0))


@cache
def tiny_detector():
    """It knows the first four tinted pages in each of the two shapes, and that a blank page has no blocks.

    Its edge finder has random weights: that moves each edge by what the ink is like there, which is all a test needs.
    """
    pages = [tinted_page(index, size) for index in range(4) for size in (PORTRAIT, LANDSCAPE)]
    canvas, targets = np.full((len(pages) + 1, _IMGSZ, _IMGSZ, 3), PADDING, np.uint8), []
    canvas[-1] = 255
    for index, (page, pixels) in enumerate(pages):
        small = resampled(pixels, _IMGSZ)
        top, left = (-side % 8 // 2 for side in small.shape[:2])
        canvas[index, top:, left:][: small.shape[0], : small.shape[1]] = small
        for block in page.blocks:
            box = np.array(block.box) / max(page.size) + np.array([left, top] * 2) / _IMGSZ
            targets.append([index, CLASSES.index(block.label), *(box[:2] + box[2:]) / 2, *box[2:] - box[:2]])
    with one_thread_each(), torch.random.fork_rng():
        torch.manual_seed(0)
        network = yolo.build_network(dict(LAYOUT), CLASSES)
        _learn(network, as_input(canvas, torch.device("cpu")), torch.tensor(targets, dtype=torch.float32))
        edges = EdgeFinder(len(CLASSES), 300, _IMGSZ).requires_grad_(False)
        edges.last.weight *= 8
    return Detector(network, _IMGSZ, torch.zeros(len(CLASSES), dtype=torch.bool), edges)


def tilted_detector():
    """The tiny detector, with a head that turns every box by 0.1 radians."""
    tiny = tiny_detector()
    network = yolo.build_network(LAYOUT | {"head": [[[3], 1, "OBB", ["nc", 1]]]}, CLASSES, tiny.network).eval()
    network.model[-1].cv4[0][-1].bias.fill_(torch.logit(torch.tensor(0.25 + 0.1 / np.pi)))
    return replace(tiny, network=network)


def noise(height, width, seed=0):
    coarse = np.random.default_rng(seed).integers(0, 229, (height // 8, width // 8, 3), dtype=np.uint8)
    return cv2.resize(coarse, (width, height))


def random_detector(architecture, task):
    """Untrained, with batch norms fitted to noise, so that its many boxes depend on the pixels."""
    torch.manual_seed(0)
    network = yolo.build_network(yolo.layout_of(architecture, task), CLASSES).train()
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum, module.eps = 1.0, 0.01
            module.weight.fill_(0.5)
    for branch in getattr(network.model[-1], "cv4", ()):
        branch[-1].bias += 0.3
    for branch in network.model[-1].cv3:
        branch[-1].weight *= 6
        branch[-1].bias.fill_(-3)
    network(as_input(np.stack([noise(256, 256, seed) for seed in range(2)]), torch.device("cpu")))
    return Detector(network.eval(), 320, torch.ones(2, dtype=torch.bool))


def _learn(network, images, targets, steps=120):
    weights = [weight.requires_grad_() for name, weight in network.named_parameters() if ".dfl." not in name]
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 0.3
    loss, optimiser = yolo.Loss(network.train()), torch.optim.Adam(weights)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = 0.015 * (1 - step / steps)
        optimiser.zero_grad()
        loss(yolo.raw_output(network, images), images, targets).backward()
        optimiser.step()
    network.eval().requires_grad_(False)
