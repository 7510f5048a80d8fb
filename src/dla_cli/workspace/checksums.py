"""The list, in each folder of images, by which a changed file is told from a whole one."""

from pathlib import Path

from isal import isal_zlib

CHECKSUMS = "checksums.txt"


def checksum(content: bytes) -> str:
    """CRC-32: it guards against accidents, and takes a hundredth of the time that encoding the image does."""
    return f"{isal_zlib.crc32(content):08x}"


def entry(file_name: str, mark: str) -> bytes:
    """One line of the list."""
    return f"{mark} {file_name}\n".encode()


def read_checksums(folder: Path) -> dict[str, str]:
    """By file name. Folders that format 1 wrote have none."""
    try:
        with (folder / CHECKSUMS).open(encoding="utf-8", errors="replace") as lines:
            return {line[9:-1]: line[:8] for line in lines}
    except OSError:
        return {}


def list_checksums(folder: Path) -> None:
    """Write the list of a folder that has none yet."""
    entries = [entry(file.name, checksum(file.read_bytes())) for file in sorted(folder.iterdir())]
    (folder / CHECKSUMS).write_bytes(b"".join(entries))


def move_in(source: Path, target: Path) -> None:
    """Move the files of one listed folder into another, which may be in use, and join their lists."""
    target.mkdir(parents=True, exist_ok=True)
    new = read_checksums(source)
    marks = read_checksums(target) | new
    for name in new:
        (source / name).replace(target / name)
    names = sorted(marks.keys() & {file.name for file in target.iterdir()})
    (source / CHECKSUMS).write_bytes(b"".join(entry(name, marks[name]) for name in names))
    (source / CHECKSUMS).replace(target / CHECKSUMS)
