"""Mending wide text that the network cut short: a side that runs through print moves out to where the print ends.

Like `detect.edges`, this is traced to ONNX.
"""

import torch
from torch import Tensor

# All lengths are shares of the page's long side.
_STEP, _STEPS = 0.002, 220
_LEAST_WIDTH = 0.12
_LEAST_SPACE, _GUTTER, _WORD_SPACE, _LINE = 0.004, 0.007, 0.016, 0.02
_EMPTY = (0.12, 0.5)  # of the box's own density of ink: for one line, and for many, whose gutter a slight skew fills
_MOST_GROWTH = 0.7  # of the box's width. More is likelier to be the next column than the rest of this one


def mended(table: Tensor, boxes: Tensor, error: Tensor, side: int) -> Tensor:
    """Upright `[n, 4]` boxes on a summed-area table. A side is left as it is if the print ends within `error` of it.

    Print ends at the first empty strip. In a single line that has to be wider than the space between two words, or
    else go on above and below the line, as a gutter does.
    """
    height, stride = table.shape[0] - 1, table.shape[1]
    flat, outward = table.reshape(-1), torch.tensor([[-1.0], [1.0]])

    def ink_between(first: Tensor, second: Tensor, beyond: float) -> Tensor:
        """From x `first` to `second`, in the rows of the boxes and `beyond` them."""
        rows = (boxes[:, 1::2, None] + outward * beyond).round().long().clamp(0, height) * stride
        columns = (x.round().long().clamp(0, stride - 1) for x in (first, second))
        before, after = (flat[rows[:, 1:] + column] - flat[rows[:, :1] + column] for column in columns)
        return (after - before).abs().float()

    ends, error = boxes[:, 0::2, None], error[:, 0::2, None]
    width, depth = (boxes[:, 2:] - boxes[:, :2]).clamp(min=1)[:, :, None].chunk(2, dim=1)
    share = (_EMPTY[0] * depth / (_LINE * side)).clamp(*_EMPTY)
    little = share * ink_between(ends[:, :1], ends[:, 1:], 0) / width
    strip, gutter = side * (_LEAST_SPACE + _WORD_SPACE * (_LINE * side / depth).clamp(max=1)), side * _GUTTER
    # The walk starts inside the box, or a side that lies in a gutter would walk on through the next column.
    x = ends + outward * (torch.arange(_STEPS) * (_STEP * side) - error - strip)
    is_empty = ink_between(x, x + outward * strip, 0) <= little * strip
    is_empty = is_empty | (ink_between(x, x + outward * gutter, _LINE * side) <= little * gutter)
    distance = is_empty.float().argmax(dim=2, keepdim=True) * (_STEP * side) - error - strip
    is_cut = (distance > error) & (distance < _MOST_GROWTH * width) & (width > _LEAST_WIDTH * side)
    left, right = (ends + outward * distance * is_cut)[:, :, 0].chunk(2, dim=1)
    return torch.cat([left, boxes[:, 1:2], right, boxes[:, 3:]], dim=1)
