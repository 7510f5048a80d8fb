"""The user's own background pictures: found, hashed, and reduced once so that no page decodes a full photo."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from dla_cli.errors import DlaError, or_error
from dla_cli.files import as_utf8, digest, unreadable
from dla_cli.formats.scans import walk
from dla_cli.images import IMAGE_SUFFIXES, encode, fit, read_image
from dla_cli.parallel import parallel_map
from dla_cli.reporter import Reporter


@dataclass(frozen=True)
class Background:
    """`name` is that of the user's file, and `file` holds the pixels."""

    name: str
    file: Path


def find_backgrounds(paths: Iterable[Path]) -> list[Background]:
    """The given images, and those below the given folders."""
    found = []
    for path in paths:
        files = [file for file in walk(path) if file.suffix.lower() in IMAGE_SUFFIXES] if path.is_dir() else [path]
        if not files:
            raise DlaError("the folder has no images", "Give --backgrounds a folder of JPEG or PNG pictures.", path)
        found += [Background(as_utf8(file.name), file) for file in files]
    return found


def hash_backgrounds(backgrounds: Iterable[Background]) -> str:
    """A hash of their names and content, wherever they lie."""
    hashes = []
    for background in backgrounds:
        try:
            hashes.append([background.name, digest(background.file.read_bytes())])
        except OSError as error:
            raise unreadable(background.file, error) from None
    return digest(hashes)


def reduce_backgrounds(
    backgrounds: Sequence[Background], size: int, folder: Path, reporter: Reporter, jobs: int | None
) -> list[Background]:
    """Copies in `folder` that are at most `size` long. A picture that will not decode is skipped and named."""

    def reduce(index: int) -> Background:
        pixels, file = read_image(backgrounds[index].file), folder / f"{index}.jpg"
        file.write_bytes(encode(fit(pixels, min(size, max(pixels.shape[:2])))))
        return Background(backgrounds[index].name, file)

    usable = list(reporter.usable(parallel_map(partial(or_error, reduce), range(len(backgrounds)), jobs, threads=True)))
    if backgrounds and not usable:
        raise DlaError("none of the backgrounds could be read", "Correct them as each message above says.")
    return usable
