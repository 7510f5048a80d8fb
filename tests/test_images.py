"""Decoding, encoding and fingerprints."""

import io
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from dla_cli.images import encode, fingerprint, png_of, read_image


@given(st.integers(1, 150), st.integers(1, 20), st.sampled_from([(), (3,)]), st.booleans())
def test_png_keeps_every_pixel(height, width, channels, on_white):
    pixels = np.random.default_rng(height).integers(0, 256, (height, 2 * width, *channels), np.uint8)[:, ::2]
    pixels[::2] |= 255 * on_white
    content = encode(pixels, ".png")
    assert png_of(pixels[..., ::-1] if channels else pixels, rgb=True) == content
    Image.open(io.BytesIO(content)).verify()
    assert np.array_equal(read_image(Path("p.png"), content=content), pixels)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"subsampling": 0}])
def test_a_jpeg_has_the_pixels_of_its_lossless_copy(options):
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (45, 67, 3), np.uint8)).save("p.jpg", **options)
    Image.open("p.jpg").save("p.png")
    assert np.array_equal(read_image(Path("p.jpg")), read_image(Path("p.png")))


def test_grey_has_one_fingerprint_in_one_channel_or_three():
    grey = np.random.default_rng(0).integers(0, 255, (40, 40), np.uint8)
    colour = np.dstack([grey] * 3)
    assert fingerprint(colour) == fingerprint(grey)
    colour[7, 7, 2] += 1
    assert fingerprint(colour) != fingerprint(grey)
