"""Class names as indices."""

from collections.abc import Sequence

import numpy as np

from dla_cli.classes import normal
from dla_cli.geometry import Indices


def index_classes(true: Sequence[str], predicted: Sequence[str]) -> tuple[list[str], Indices, Indices]:
    """The sorted class names, and each true and predicted label's index among them.

    Labels are compared by their `normal` names, and a class is spelled as the truth first spells it.
    """
    labels = [*true, *predicted]
    keys = {label: normal(label) for label in dict.fromkeys(labels)}
    spelling = {key: label for label, key in reversed(keys.items())}
    position = {key: index for index, key in enumerate(sorted(spelling))}
    indices = np.array([position[keys[label]] for label in labels], dtype=np.intp)
    return [spelling[key] for key in position], indices[: len(true)], indices[len(true) :]
