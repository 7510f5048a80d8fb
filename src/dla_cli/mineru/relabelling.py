"""Labels that depend on a block's surroundings, where a fixed one would make MinerU lose text.

Boxes are `[n, 4]`, `ids` are MinerU's with -1 for no block, and only the blocks marked `adaptive` change.
"""

import torch
from torch import Tensor

from dla_cli.classes import MINERU_2, MINERU_4
from dla_cli.mineru.mapping import BOUNDARIES

_IS_BODY = torch.tensor([name not in (*BOUNDARIES, "aside_text", "footnote") for name in MINERU_4])
_FAR = 1e9


def spare_the_body(boxes: Tensor, ids: Tensor, adaptive: Tensor, height: Tensor) -> Tensor:
    """For MinerU 4: a header, footer or page number with a block of the body beyond it becomes `aside_text`."""
    body = (ids >= 0) & _IS_BODY[ids.clamp(min=0)]
    top, bottom = boxes[:, 1], boxes[:, 3]
    # MinerU rounds boxes outwards to whole pixels before it compares them.
    above = torch.where(body, bottom, torch.full_like(top, _FAR)).min() < bottom + 1
    below = torch.where(body, top, torch.full_like(top, -_FAR)).max() > top - 1
    harms = (above & (top + bottom < height + 2)) | (below & (top + bottom > height - 2))
    return torch.where(adaptive & harms, torch.full_like(ids, MINERU_4.index("aside_text")), ids)


def tell_captions_apart(boxes: Tensor, ids: Tensor, adaptive: Tensor) -> Tensor:
    """Up to mineru 2: a caption that is nearer a table than a figure becomes `table_caption`."""
    gaps = torch.maximum(boxes[:, None, :2] - boxes[None, :, 2:], boxes[None, :, :2] - boxes[:, None, 2:])
    distance = gaps.clamp(min=0).sum(dim=2)
    to_table, to_figure = (
        (distance + _FAR * (ids != MINERU_2.index(name))).amin(dim=1) for name in ("table", "figure")
    )
    by_a_table = to_table < to_figure.clamp(max=_FAR)
    return torch.where(adaptive & by_a_table, torch.full_like(ids, MINERU_2.index("table_caption")), ids)
