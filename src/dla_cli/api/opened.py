"""A model that is opened once, and called on arrays."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from dla_cli.api.arguments import AS_GIVEN, Share, StrPath, checked, text
from dla_cli.defaults import workspace_root
from dla_cli.errors import UsageError
from dla_cli.page import DEFAULT_MIN_SCORE, Page
from dla_cli.predict import OpenModel

if TYPE_CHECKING:
    from dla_cli.images import Pixels


class Model(OpenModel):
    """A detector or a shape model, from `open_model`. Threads can share it, and it pickles as its path."""

    @checked
    def predict(
        self, pixels: Annotated["Pixels", AS_GIVEN], *, min_score: Share = None, no_refine: bool = False
    ) -> Page:
        """A page with a detector's blocks, best first, or with a shape model's `shape` and `shape_scores`.

        `pixels` is uint8: `[height, width]` grey, or `[height, width, 3]` in OpenCV's blue, green, red order.
        """
        from dla_cli.shape.predict import ShapePredictor, with_shape

        pixels = _as_pixels(pixels)
        page = Page(width=pixels.shape[1], height=pixels.shape[0], blocks=[])
        if not isinstance(self.predictor, ShapePredictor):
            least = DEFAULT_MIN_SCORE if min_score is None else min_score
            return page.but(blocks=self.predictor.predict(pixels, least, not no_refine), labels="model")
        if min_score is not None or no_refine:
            raise UsageError("min_score and no_refine are for blocks, and this is a shape model", "Leave them out.")
        return with_shape(self.predictor, page, pixels)


@checked
def open_model(model: StrPath | None = None, *, device: str | None = None, workspace: StrPath | None = None) -> Model:
    """A model of the workspace, `starter` or a file. By default the newest detector, or else the newest model."""
    from dla_cli.models import find_model

    return Model.open(find_model(text(model), workspace_root(workspace)), device)


@checked
def read_image(file: StrPath) -> "Pixels":
    """An image file's pixels, upright, as `Model.predict` takes them."""
    from dla_cli import images

    return images.read_image(Path(file))


def _as_pixels(pixels: object) -> "Pixels":
    """Only arrays: a Pillow image would convert, but with red and blue swapped."""
    import numpy as np

    remedy = "Give a uint8 array of [height, width], or [height, width, 3] in blue, green, red, as `read_image` does."
    if not isinstance(pixels, np.ndarray):
        raise UsageError(f"pixels cannot be a {type(pixels).__name__}", remedy)
    if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,)) or not pixels.size:
        raise UsageError(f"pixels cannot be {pixels.dtype} of shape {list(pixels.shape)}", remedy)
    return np.ascontiguousarray(pixels)
