"""Unpacking a zip of labels and images, within the limits and never outside the target."""

import lzma
import re
import shutil
import zipfile
import zlib
from pathlib import Path

from dla_cli.errors import DISK_FULL, DlaError
from dla_cli.formats.limits import ANY_RATIO_BYTES, MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO, MAX_ZIP_FILES

_UTF8_NAMES = 0x800
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, ValueError, NotImplementedError, OverflowError)
_BY_HAND = "If you trust it, unpack it and name the folder."


def unpack(archive: Path, target: Path) -> None:
    """Write the archive's files below `target`, all as plain files: a link is never made."""
    target.mkdir(parents=True)
    try:
        with zipfile.ZipFile(archive) as opened:
            members = [member for member in opened.infolist() if not member.filename.endswith(("/", "\\"))]
            _check(members, archive)
            for member, parts in [(member, _parts(member, archive)) for member in members]:
                path = target.joinpath(*parts)
                path.parent.mkdir(parents=True, exist_ok=True)
                with opened.open(member) as source, path.open("xb") as copy:
                    shutil.copyfileobj(source, copy)
    except (*_DAMAGE, OSError) as error:
        if isinstance(error, OSError) and error.errno in DISK_FULL:
            raise
        cause = error.strerror if isinstance(error, OSError) and error.strerror else error
        raise DlaError(f"the zip cannot be unpacked ({cause})", "Download or make it again.", archive) from None


def _check(members: list[zipfile.ZipInfo], archive: Path) -> None:
    """The declared sizes can be trusted: `zipfile` reads no more of a member than it declares."""
    if any(member.flag_bits & 1 for member in members):
        raise DlaError("the zip is encrypted", "Unpack it and name the folder.", archive)
    limit = min(MAX_UNPACKED_BYTES, max(ANY_RATIO_BYTES, MAX_UNPACKED_RATIO * archive.stat().st_size))
    if sum(member.file_size for member in members) > limit:
        raise DlaError(f"it unpacks past the limit of {limit // 10**6:,} MB for a zip of its size", _BY_HAND, archive)
    if len(members) > MAX_ZIP_FILES:
        raise DlaError(f"it is past the limit of {MAX_ZIP_FILES:,} files", _BY_HAND, archive)


def _parts(member: zipfile.ZipInfo, archive: Path) -> list[str]:
    name = member.filename
    if not member.flag_bits & _UTF8_NAMES:  # macOS and Linux write UTF-8 without saying so
        name = name.encode("cp437", "replace").decode(errors="surrogateescape")
    parts = re.split(r"[\\/]+", name)
    if not parts[0] or ".." in parts or any(re.match("[A-Za-z]:", part) for part in parts) or len(parts) > 64:
        cause = f"its member {member.filename!r} leads out of the zip, or is nested past the limit of 64 folders"
        raise DlaError(cause, "Make it again from inside the folder that holds the pages.", archive)
    return parts
