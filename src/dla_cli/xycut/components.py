"""The connected components of a mask."""

import cv2
import numpy as np
from numpy.typing import NDArray

from dla_cli.xycut.ink import Mask

Ints = NDArray[np.int32]


class Components:
    """`boxes` is `[n, 4]` and `areas` counts pixels.

    They are gathered from runs of ink: OpenCV's own statistics visit the paper too, and take several times as long.
    """

    def __init__(self, mask: Mask) -> None:
        padded = np.asarray(cv2.copyMakeBorder(mask, 0, 0, 1, 0, cv2.BORDER_CONSTANT, value=(0,))).ravel()
        changes = np.flatnonzero(padded[1:] != padded[:-1]).astype(np.int32)
        if len(changes) % 2:  # the last run ends in the mask's corner
            changes = np.append(changes, np.int32(len(padded) - 1))
        self._rows, self._starts = np.divmod(changes[::2], np.int32(mask.shape[1] + 1))
        self._lengths = changes[1::2] - changes[::2]

        # Only a run that starts under paper can need a new label, and 16-bit labels halve the memory to fault in.
        new = np.count_nonzero((self._rows == 0) | (mask[self._rows - 1, self._starts] == 0))
        depth = cv2.CV_16U if new < 2**16 - 2 else cv2.CV_32S
        count, self._labels = cv2.connectedComponentsWithAlgorithm(mask, 8, depth, cv2.CCL_SAUF)
        self._owners = self._labels[self._rows, self._starts].astype(np.intp) - 1

        edges = np.zeros((4, count - 1), np.int32)
        edges[:2] = max(mask.shape)
        np.minimum.at(edges[0], self._owners, self._starts)
        np.minimum.at(edges[1], self._owners, self._rows)
        np.maximum.at(edges[2], self._owners, self._starts + self._lengths)
        np.maximum.at(edges[3], self._owners, self._rows + 1)
        self.boxes: Ints = edges.T
        self.sides: Ints = self.boxes[:, 2:] - self.boxes[:, :2]
        self.areas = np.bincount(self._owners, self._lengths, count - 1)

    def shape(self, index: int) -> Mask:
        """One component, cropped to its box."""
        left, top, right, bottom = self.boxes[index]
        return np.equal(self._labels[top:bottom, left:right], index + 1).view(np.uint8)

    def erase(self, mask: Mask, unwanted: NDArray[np.bool_]) -> None:
        """Clear some components in the mask."""
        runs = unwanted[self._owners]
        lengths = self._lengths[runs]
        columns = np.repeat(self._starts[runs] - lengths.cumsum() + lengths, lengths) + np.arange(lengths.sum())
        mask[np.repeat(self._rows[runs], lengths), columns] = 0
