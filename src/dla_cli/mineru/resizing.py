"""`dla_cli.images` in operations that can be traced for pages of any size. Sizes are tensors for that reason."""

import torch
from torch import Tensor

_GREY = (0.299, 0.587, 0.114)


def size_of(page: Tensor) -> Tensor:
    """Width and height of `[..., height, width]`."""
    shape: Tensor = torch._shape_as_tensor(page)
    return torch.stack([shape[page.dim() - 1], shape[page.dim() - 2]])


def to_grey(page: Tensor) -> Tensor:
    """`[3, height, width]` in red, green, blue as `[1, height, width]`, in whole levels."""
    return (torch.tensor([_GREY]) @ page.flatten(1)).round().reshape(1, page.shape[1], page.shape[2])


def fit(page: Tensor, long_side: int) -> Tensor:
    """`images.fit` for `[channels, height, width]` of 0 to 255, to within one level."""
    size = size_of(page).double()
    wanted = (size * (torch.tensor(long_side, dtype=torch.float64) / size.max())).round().clamp(min=1)
    shrinks = size.max() > long_side
    page = _resized_rows(page, size[1], wanted[1], shrinks).transpose(1, 2)
    return _resized_rows(page, size[0], wanted[0], shrinks).transpose(1, 2).round()


def _resized_rows(page: Tensor, rows: Tensor, wanted: Tensor, shrinks: Tensor) -> Tensor:
    """Each new row is the mean over a window of the old ones. A window of one row interpolates linearly."""
    step = rows / wanted
    window = torch.where(shrinks, step, torch.ones_like(step))
    start = ((torch.arange(wanted.long()).double() + 0.5) * step - window / 2)[:, None]  # type: ignore[call-overload]
    taps = start.floor() + torch.arange(window.ceil().long() + 1).double()  # type: ignore[call-overload]
    weights = (torch.minimum(taps + 1, start + window) - torch.maximum(taps, start)).clamp(min=0) / window
    read = torch.minimum(taps.clamp(min=0), rows - 1).long()
    return (weights.float()[:, None] @ page[:, read])[:, :, 0]
