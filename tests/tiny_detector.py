"""A detector of a few layers that learns `builders.drawn_page` in seconds."""

from functools import cache

import cv2
import numpy as np
import torch
from builders import drawn_page

from dla_cli.detect import yolo
from dla_cli.detect.detector import PADDING, Detector, as_input
from dla_cli.detect.edges import EdgeFinder
from dla_cli.images import fit, to_colour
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
        small = fit(pixels, _IMGSZ)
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


def _learn(network, images, targets, steps=120):
    weights = [weight.requires_grad_() for name, weight in network.named_parameters() if ".dfl." not in name]
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 0.3
    loss, optimiser = yolo.Loss(network.train()), torch.optim.Adam(weights)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = 0.015 * (1 - step / steps)
        optimiser.zero_grad()
        loss(network(images), targets).backward()
        optimiser.step()
    network.eval().requires_grad_(False)
