"""A shape model of a few layers, with random weights: its scores mean nothing, but differ from page to page."""

from functools import cache

import torch

from dla_cli.augment.separators import View
from dla_cli.learning.machine import Machine
from dla_cli.shape.classifier import Classifier
from dla_cli.shape.facts import Facts
from dla_cli.shape.network import ShapeNetwork
from dla_cli.shapes import SHAPES

BACKBONE = "test_convnext"


@cache
def tiny_classifier():
    """Write `to_bytes()` into a `.safetensors` file for the commands."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = ShapeNetwork(BACKBONE, len(SHAPES), 64).eval().requires_grad_(False)
    network.head.weight *= 8
    return Classifier(network, Facts(BACKBONE, list(SHAPES), View(side=64)), Machine(torch.device("cpu"), False, 1))
