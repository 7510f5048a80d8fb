"""Mending wide text that the network cut short: a side that runs through print moves out to where the print ends.

Like `detect.edges`, this is traced to ONNX.
"""

import torch
from torch import Tensor

# All lengths are shares of the page's long side.
_STEP, _STEPS = 0.002, 220
_LEAST_WIDTH = 0.12
_GUTTER, _WORD_SPACE, _LINE = 0.004, 0.016, 0.02
_EMPTY = 0.12  # of the box's own density of ink


def mended(table: Tensor, boxes: Tensor, error: Tensor, side: int) -> Tensor:
    """Upright `[n, 4]` boxes on a summed-area table. A side is left as it is if the print ends within `error` of it.

    Print ends at the first empty strip. In a single line that has to be wider than the space between two words.
    """
    height, stride = table.shape[0] - 1, table.shape[1]
    rows, flat = boxes[:, 1::2].round().long().clamp(0, height) * stride, table.reshape(-1)

    def ink_before(x: Tensor) -> Tensor:
        columns = x.round().long().clamp(0, stride - 1)
        return (flat[rows[:, 1:, None] + columns] - flat[rows[:, :1, None] + columns]).float()

    ends, error, outward = boxes[:, 0::2, None], error[:, 0::2, None], torch.tensor([[-1.0], [1.0]])
    width, depth = (boxes[:, 2:] - boxes[:, :2]).clamp(min=1)[:, :, None].chunk(2, dim=1)
    inside = ink_before(ends)
    strip = side * (_GUTTER + _WORD_SPACE * (_LINE * side / depth).clamp(max=1))
    # The walk starts inside the box, or a side that lies in a gutter would walk on through the next column.
    walked = torch.arange(_STEPS) * (_STEP * side) - error - strip
    ink = (ink_before(ends + outward * (walked + strip)) - ink_before(ends + outward * walked)).abs()
    is_empty = ink <= _EMPTY * strip * (inside[:, 1:] - inside[:, :1]) / width
    distance = is_empty.float().argmax(dim=2, keepdim=True) * (_STEP * side) - error - strip
    is_cut = (distance > error) & (width > _LEAST_WIDTH * side)
    left, right = (ends + outward * distance * is_cut)[:, :, 0].chunk(2, dim=1)
    return torch.cat([left, boxes[:, 1:2], right, boxes[:, 3:]], dim=1)
