"""What a shape model's file says besides its weights. Free of torch."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import safetensors

from dla_cli.augment.separators import View
from dla_cli.errors import DlaError
from dla_cli.files import unreadable

_FORMAT = 1


def damaged(path: Path) -> DlaError:
    """The error for a file that is no shape model."""
    remedy = "Give a `.safetensors` file from `dla train --task shape`."
    return DlaError("the model cannot be loaded: it is damaged, or not a shape model", remedy, path)


@dataclass(frozen=True)
class Facts:
    """`view` is the preprocessing. `trained_on` and `validated_on` hold the fingerprints of its real pages."""

    backbone: str
    classes: list[str]
    view: View
    trained_on: frozenset[str] = frozenset()
    validated_on: frozenset[str] = frozenset()

    @classmethod
    def read(cls, path: Path) -> Facts:
        """From the header of a `.safetensors` file."""
        try:
            path.open("rb").close()
            with safetensors.safe_open(path, "numpy") as file:
                own = json.loads(file.metadata()["dla"])
            if own["format"] > _FORMAT:
                raise DlaError("the model was made by a newer dla", "Upgrade dla.", path)
            seen = frozenset(own["trained_on"]), frozenset(own["validated_on"])
            return cls(own["backbone"], own["classes"], View(**own["view"]), *seen)
        except OSError as error:
            raise unreadable(path, error) from None
        except safetensors.SafetensorError, KeyError, TypeError, ValueError:
            raise damaged(path) from None

    def to_header(self) -> dict[str, str]:
        """The reverse of `read`."""
        return {"dla": json.dumps({"format": _FORMAT, **asdict(self)}, default=sorted)}
