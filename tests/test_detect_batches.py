"""What the network is fed: labels that stay on their pixels through every variation."""

from collections import Counter
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from dla_cli.detect.batches import Painter, Pool, draw_pages
from dla_cli.detect.boxes import corners
from dla_cli.detect.presets import Variation
from dla_cli.detect.samples import Sample, SmallPages
from dla_cli.images import encode
from dla_cli.page import Block, Page

WILD = Variation(mosaic=0.5, flip=0.5, scale=0.5, shift=0.2)


def sample_with(outlines, name="page", size=(600, 800)):
    pixels = np.full(size[::-1], 255, np.uint8)
    for outline in outlines:
        cv2.fillPoly(pixels, [np.rint((np.array(outline) - 0.5) * 16).astype(np.int32)], 0, shift=4)
    Path(f"{name}.png").write_bytes(encode(pixels, ".png"))
    blocks = [Block(label="Text", polygon=np.array(outline, float).tolist()) for outline in outlines]
    return Sample.of(Page(width=size[0], height=size[1], blocks=blocks), Path(f"{name}.png"))


def painted(sample, task, variation, seed):
    painter = Painter([Pool([sample])], ["text"], task, SmallPages(256), 32)
    batch = painter([sample] * 4, variation, np.random.default_rng(seed))
    height, width = batch.images.shape[1:3]
    for number, image in enumerate(batch.images):
        rows = batch.targets[batch.targets[:, 0] == number, 2:] * torch.tensor([width, height, width, height, 1])
        yield image[..., 0] < 60, corners(rows).numpy()


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("task", "degrees"), [("aabb", 0), ("obb", 0), ("obb", 20)])
def test_labels_lie_on_their_ink(task, degrees, seed):
    outlines = [cv2.boxPoints((centre, (240, 130), degrees)) for centre in ((200, 180), (380, 560))]
    checked = 0
    for ink, labels in painted(sample_with(outlines), task, WILD, seed):
        for label in labels:
            if label.min() > 1 and (label < np.array(ink.shape[::-1]) - 1).all():  # the border bends no whole block
                mask = cv2.fillPoly(
                    np.zeros(ink.shape, np.uint8), [np.rint((label - 0.5) * 16).astype(np.int32)], 1, shift=4
                )
                near = cv2.dilate(mask, np.ones((7, 7), np.uint8)) > 0
                centre = np.argwhere(ink & near).mean(axis=0)[::-1] + 0.5
                assert centre == pytest.approx(label.mean(axis=0), abs=0.6)
                assert ink[mask > 0].mean() > 0.8
                checked += 1
    assert checked


def test_batches_have_the_pages_shape():
    assert next(painted(sample_with([], size=(600, 900)), "aabb", WILD, 0))[0].shape == (256, 192)
    assert next(painted(sample_with([], size=(900, 450)), "aabb", WILD, 0))[0].shape == (128, 256)


def test_a_hairline_and_a_block_on_the_border_keep_their_labels():
    outlines = [[(20, 100), (580, 100), (580, 101), (20, 101)], [(0, 700), (600, 700), (600, 800), (0, 800)]]
    assert all(len(labels) == 2 for _, labels in painted(sample_with(outlines), "aabb", Variation(), 0))


def test_pools_are_drawn_by_share_and_every_page_in_turn():
    real = [sample_with([], f"r{index}", (60, 80)) for index in range(5)]
    wide = [sample_with([], f"w{index}", (80, 60)) for index in range(40)]
    batches = list(islice(draw_pages([Pool(real, 0.75), Pool(wide, 0.25)], 4, np.random.default_rng(0)), 500))
    assert all(len({sample.size for sample in batch}) == 1 for batch in batches)
    counts = Counter(sample for batch in batches for sample in batch)
    assert sum(counts[sample] for sample in wide) / 2000 == pytest.approx(0.25, abs=0.03)
    assert np.ptp([counts[sample] for sample in real]) <= 2
