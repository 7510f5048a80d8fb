"""Pixels: decoding as a viewer shows them, resizing without aliasing, encoding."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from dla_cli.errors import DlaError
from dla_cli.files import digest, unreadable

Pixels = NDArray[np.uint8]
"""`[height, width]` grey, or `[height, width, 3]` in OpenCV's blue, green, red order."""

IMAGE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".jp2", ".gif"})
MAX_PIXELS = 170_000_000
JPEG_QUALITY = 90

_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "JPEG2000", "GIF")
_COPIED = {"PNG": ".png", "JPEG": ".jpg", "MPO": ".jpg", "TIFF": ".tif", "WEBP": ".webp"}
_ORIENTATION = 0x0112
_PNG_UP_FILTER = 2
_PNG_BAND = 64
_PNG_CLEAN = 0.7


def check_size(width: float, height: float, file: Path) -> None:
    """Refuse a page past the pixel limit, before it is decoded or rendered."""
    if width * height > MAX_PIXELS:
        raise _too_large(file)


def _too_large(file: Path) -> DlaError:
    cause = f"the page is past the limit of {MAX_PIXELS // 10**6} megapixels"
    return DlaError(cause, "Scale it down, or for a PDF lower --dpi.", file)


@contextmanager
def open_image(path: Path, content: bytes | None = None) -> Iterator[Image.Image]:
    """The file (or `content`, named by `path`) opened but not decoded; failures in the block become `DlaError`."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Pillow warns about sizes and metadata that are checked here
            image = Image.open(path if content is None else io.BytesIO(content), formats=_FORMATS)
        with image:
            yield image
    except Image.DecompressionBombError:
        raise _too_large(path) from None
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise unreadable(path, error) from None
    except UnidentifiedImageError:
        remedy = "Save it as PNG, JPEG, TIFF, BMP or WebP."
        raise DlaError("it is damaged, or not an image in a known format", remedy, path) from None
    except (OSError, SyntaxError, ValueError, EOFError, TypeError) as error:
        raise DlaError(f"the image is damaged ({error})", "Copy or save it again.", path) from None


def frame_count(path: Path) -> int:
    """Pages in an image file. Only TIFF has several: other formats' frames are previews or animation."""
    with open_image(path) as image:
        return int(getattr(image, "n_frames", 1)) if image.format == "TIFF" else 1


def orientation(image: Image.Image) -> int:
    """The EXIF orientation, 1 (stored upright) to 8."""
    value = image.getexif().get(_ORIENTATION, 1)
    return int(value) if value in range(1, 9) else 1


def read_image(path: Path, frame: int = 0, content: bytes | None = None) -> Pixels:
    """Upright 8-bit pixels, with transparency on white. A truncated file is an error, never a grey band."""
    with open_image(path, content) as image:
        return _upright(image, frame, path)[0]


def _upright(image: Image.Image, frame: int, path: Path) -> tuple[Pixels, int]:
    image.seek(frame)
    check_size(*image.size, path)
    if image.format == "JPEG" and image.mode in ("L", "RGB") and (pixels := _whole_jpeg(image)) is not None:
        return pixels, 1
    # Pillow turns a TIFF, and forgets its tag, as it loads; a PNG's tag may follow its pixels.
    turn = orientation(image) if image.format == "TIFF" else 1
    image.load()
    if orientation(image) != 1:
        turn = orientation(image)
        ImageOps.exif_transpose(image, in_place=True)
    return _to_pixels(image), turn


def _whole_jpeg(image: Any) -> Pixels | None:
    """OpenCV gives the same pixels as Pillow in half the time, but would fill a truncated file with grey."""
    image.fp.seek(0)
    content = image.fp.read()
    if orientation(image) != 1 or not content.endswith(b"\xff\xd9"):
        return None
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    return None if pixels is None else np.asarray(pixels, dtype=np.uint8)


@dataclass(frozen=True)
class Decoded:
    """`as_it_is` holds the file's bytes and suffix if any program reads just these pixels from them."""

    pixels: Pixels
    orientation: int
    as_it_is: tuple[bytes, str] | None


def decode(path: Path, frame: int = 0, content: bytes | None = None) -> Decoded:
    """`read_image`, with what it takes to store the image."""
    with open_image(path, content) as image:
        suffix = _COPIED.get(image.format or "")
        plain = image.mode in ("1", "L", "P", "RGB") and not image.has_transparency_data
        single = image.format == "MPO" or not getattr(image, "is_animated", False)
        pixels, turn = _upright(image, frame, path)
        if suffix and plain and single and turn == 1:
            return Decoded(pixels, turn, (path.read_bytes() if content is None else content, suffix))
        return Decoded(pixels, turn, None)


def _to_pixels(image: Image.Image) -> Pixels:
    if image.mode.startswith("I") or image.mode == "F":
        values = np.asarray(image, dtype=np.float32)
        top = float(values.max())
        white = 1 if image.mode == "F" and top <= 1 else 255 if top <= 255 else max(top, 65535)
        return np.asarray(np.rint(values.clip(min=0) * (255 / white)), dtype=np.uint8)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    palette = np.array(image.getpalette() or (), dtype=np.uint8).reshape(-1, 3)
    if image.mode in ("1", "L") or (image.mode == "P" and (palette == palette[:, :1]).all()):
        return np.asarray(image if image.mode == "L" else image.convert("L"))
    return swap_red_and_blue(np.asarray(image if image.mode == "RGB" else image.convert("RGB")))


def swap_red_and_blue(pixels: Pixels) -> Pixels:
    """A copy in the other order of channels; grey stays as it is."""
    return pixels if pixels.ndim == 2 else np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), dtype=np.uint8)


def to_grey(pixels: Pixels) -> Pixels:
    """One channel."""
    return pixels if pixels.ndim == 2 else np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), dtype=np.uint8)


def to_colour(pixels: Pixels) -> Pixels:
    """Three channels."""
    return pixels if pixels.ndim == 3 else np.asarray(cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR), dtype=np.uint8)


def resize(pixels: Pixels, width: int, height: int) -> Pixels:
    """Resize, averaging when shrinking so that small print does not alias."""
    if pixels.shape[:2] == (height, width):
        return pixels
    shrinks = width < pixels.shape[1] or height < pixels.shape[0]
    method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(pixels, (width, height), interpolation=method), dtype=np.uint8)


def fit(pixels: Pixels, long_side: int) -> Pixels:
    """Resize to a long side, keeping the aspect ratio."""
    height, width = pixels.shape[:2]
    scale = long_side / max(height, width)
    return resize(pixels, max(1, round(width * scale)), max(1, round(height * scale)))


def encode(pixels: Pixels, suffix: str = ".jpg") -> bytes:
    """The bytes of a `.jpg` or `.png` file."""
    if suffix == ".png":
        return png_of(pixels)
    return cv2.imencode(suffix, pixels, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()


def png_of(pixels: Pixels, *, rgb: bool = False) -> bytes:
    """A PNG file of `Pixels`, or with `rgb` of channels in the file's own order.

    Written here to deflate with ISA-L: with zlib, storing a PDF's page takes longer than rendering it.
    """
    height, width = pixels.shape[:2]
    deflate, parts = isal_zlib.compressobj(1), [b"IDAT"]
    # Print on pure white packs faster and smaller as it is; a scan does as differences from the row above.
    clean = (pixels[::32, ::32] == 255).mean() > _PNG_CLEAN
    lines = np.full((_PNG_BAND, 1 + pixels[0].size), 0 if clean else _PNG_UP_FILTER, np.uint8)
    above = np.zeros(pixels[0].size, np.uint8)
    for top in range(0, height, _PNG_BAND):  # in bands, which stay in the processor's cache
        band = pixels[top : top + _PNG_BAND]
        rows = (band if rgb else swap_red_and_blue(band)).reshape(len(band), -1)
        if clean:
            lines[: len(rows), 1:] = rows
        else:
            np.subtract(rows[0], above, out=lines[0, 1:])
            np.subtract(rows[1:], rows[:-1], out=lines[1 : len(rows), 1:])
        data = lines[: len(rows)].reshape(-1).data
        if not top:  # unless its first bytes are flushed, ISA-L's output depends on its address in memory
            parts += [deflate.compress(data[:8]), deflate.flush(isal_zlib.Z_SYNC_FLUSH)]
        parts.append(deflate.compress(data if top else data[8:]))
        above = rows[-1]
    header = struct.pack(">IIBBBBB", width, height, 8, 0 if pixels.ndim == 2 else 2, 0, 0, 0)
    chunks = (b"IHDR" + header, b"".join([*parts, deflate.flush()]), b"IEND")
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", isal_zlib.crc32(chunk)) for chunk in chunks)
    return b"".join((b"\x89PNG\r\n\x1a\n", *framed))


def compact(pixels: Pixels) -> Pixels:
    """The same pixels, in one channel if all three are equal."""
    if pixels.ndim == 2 or not ((coarse := pixels[::16, ::16]) == coarse[..., :1]).all():
        return pixels
    first = np.asarray(cv2.extractChannel(pixels, 0), dtype=np.uint8)
    return pixels if any(cv2.norm(first, cv2.extractChannel(pixels, c), cv2.NORM_INF) for c in (1, 2)) else first


def fingerprint(pixels: Pixels) -> str:
    """A hash that is equal for equal pixels, whatever file they were saved in, grey or colour."""
    pixels = compact(pixels)
    return digest([pixels.shape, digest(np.ascontiguousarray(pixels).data)])
