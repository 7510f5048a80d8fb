"""OpenCV's part of prediction in operations that can be traced for any page. Sizes are tensors for that reason."""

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


def resampled(page: Tensor, long_side: int) -> Tensor:
    """`resampling.resampled` for `[channels, height, width]` of 0 to 255, to within one level."""
    size = size_of(page).double()
    step = size.max() / long_side
    wanted, window = (size / step).round().clamp(min=1), 2 * (step / 2).floor() + 1
    page = _resized_rows(page, size[1], wanted[1], window).transpose(1, 2)
    return _resized_rows(page, size[0], wanted[0], window).transpose(1, 2).round()


def _resized_rows(page: Tensor, rows: Tensor, wanted: Tensor, window: Tensor) -> Tensor:
    """Each new row is the mean over a window of the old ones. A window of one row interpolates linearly."""
    step = rows / wanted
    start = ((torch.arange(wanted.long()).double() + 0.5) * step - window / 2)[:, None]  # type: ignore[call-overload]
    taps = start.floor() + torch.arange(window.long() + 1).double()  # type: ignore[call-overload]
    weights = (torch.minimum(taps + 1, start + window) - torch.maximum(taps, start)).clamp(min=0) / window
    read = torch.minimum(taps.clamp(min=0), rows - 1).long()
    return (weights.float()[:, None] @ page[:, read])[:, :, 0]
