"""Every step of an augmentation, with its settings, their limits, and the presets' chances and ranges.

Lengths are shares of the page's long side unless a step says otherwise, so one config suits every resolution.
"""

from dataclasses import dataclass, field
from typing import Any

Config = dict[str, dict[str, Any]]
"""Step, then setting: `chance`, and `[low, high]` for each range. `review` holds single numbers."""

Drawn = dict[str, dict[str, Any]]
"""The steps that one page got, each with its values. With the source and the size it determines the page."""

DEFAULT_SIZE = 1280
MIN_SIZE, MAX_SIZE = 64, 8192
MAX_PAGES = 1_000_000
DESKS = ("wood", "cloth", "stone", "plain", "tiles", "terrazzo")


@dataclass(frozen=True)
class Span:
    """A setting's default range, and the limits of what a config may ask for."""

    low: float
    high: float
    least: float
    most: float


@dataclass(frozen=True)
class Step:
    """A `seeded` step has a random pattern besides its settings, and records the pattern's seed."""

    about: str
    spans: dict[str, Span] = field(default_factory=dict)
    seeded: bool = False


STEPS = {
    "elastic": Step(
        "Perlin noise moves the paper by up to about `amount`, in bumps `length` apart.",
        {"amount": Span(0.002, 0.012, 0, 0.5), "length": Span(0.25, 0.6, 0.02, 10)},
        seeded=True,
    ),
    "grid": Step(
        "Rows and columns squeeze and spread along sines of wavelength `length`.",
        {"amount": Span(0.001, 0.005, 0, 0.5), "length": Span(0.3, 0.8, 0.02, 10)},
        seeded=True,
    ),
    "barrel": Step(
        "Lens distortion: above 0 the sides bulge (barrel), below 0 they cave in (pincushion).",
        {"strength": Span(-0.06, 0.08, -1, 1)},
    ),
    "wave": Step(
        "Lines ripple both ways along sines of wavelength `length`.",
        {"amount": Span(0.001, 0.006, 0, 0.5), "length": Span(0.45, 1.2, 0.02, 10)},
        seeded=True,
    ),
    "swirl": Step(
        "A turn about the centre that grows with distance, to `degrees` at the corners.",
        {"degrees": Span(-4, 4, -180, 180)},
    ),
    "curl": Step(
        "The page dips by `amount` into a spine, over `reach` of its width; `side` below 0 is the left.",
        {"amount": Span(0.008, 0.035, 0, 0.5), "reach": Span(0.15, 0.4, 0.05, 2), "side": Span(-1, 1, -1, 1)},
        seeded=True,
    ),
    "flip_horizontal": Step("Mirror left and right."),
    "flip_vertical": Step("Mirror top and bottom."),
    "scale": Step(
        "Stretch by a factor on each axis. With `frame`, 1 is the size that fits.",
        {"x": Span(0.92, 1.04, 0.01, 4), "y": Span(0.92, 1.04, 0.01, 4)},
    ),
    "shear": Step("Slant along each axis, in degrees.", {"x": Span(-3, 3, -60, 60), "y": Span(-3, 3, -60, 60)}),
    "rotation": Step("Turn clockwise.", {"degrees": Span(-18, 18, -360, 360)}),
    "perspective": Step(
        "A true homography: how much the distance to the camera grows across the long side, rightward and downward.",
        {"x": Span(-0.25, 0.25, -2, 2), "y": Span(-0.25, 0.25, -2, 2)},
    ),
    "frame": Step(
        "Zoom and shift until the page fits a picture of `aspect` (short side over long), `margin` from its edges.",
        {"aspect": Span(0.66, 0.8, 0.2, 1), "margin": Span(0, 0.08, -0.4, 0.45)},
        seeded=True,
    ),
    "close_up": Step(
        "`frame` fits the blocks and not the whole page, and `crop` of the room beside them is cut off.",
        {"crop": Span(0, 1, 0, 1)},
    ),
    "bleed": Step("Mirrored print shows through from the back.", {"strength": Span(0.05, 0.22, 0, 1)}, seeded=True),
    "stains": Step(
        "Brown blots with darker rims.",
        {"strength": Span(0.08, 0.3, 0, 1), "cover": Span(0.02, 0.2, 0, 1)},
        seeded=True,
    ),
    "paper": Step(
        "The paper yellows by `age`, and the ink pales by `fade`.",
        {"age": Span(0, 0.8, 0, 1), "fade": Span(0.02, 0.25, 0, 0.9)},
    ),
    "background": Step(
        f"A desk of one of `kinds` ({', '.join(DESKS)}) with `clutter` things on it, or a --backgrounds image.",
        {"clutter": Span(0, 4, 0, 50)},
        seeded=True,
    ),
    "book": Step("A blank facing page, and a gutter darker by `strength`.", {"strength": Span(0.15, 0.6, 0, 1)}, True),
    "shadow": Step(
        "The shadow of a hand or a phone, with an edge `softness` wide.",
        {"strength": Span(0.15, 0.5, 0, 1), "softness": Span(0.005, 0.05, 0, 0.5)},
        seeded=True,
    ),
    "light": Step(
        "Exposure, its `uneven` fall across the picture, and a colour cast from cool (below 0) to warm.",
        {
            "exposure": Span(0.62, 1.1, 0.05, 2),
            "uneven": Span(0.05, 0.4, 0, 1),
            "warmth": Span(-0.08, 0.12, -0.5, 0.5),
        },
        seeded=True,
    ),
    "blur": Step("Gaussian blur, in pixels of a picture 1280 long.", {"sigma": Span(0.3, 1.1, 0.01, 20)}),
    "noise": Step("Sensor noise, in grey levels.", {"sigma": Span(1, 6, 0, 40)}, seeded=True),
    "speckle": Step("Dark and light specks of dust, per million pixels.", {"count": Span(30, 600, 0, 50_000)}, True),
    "binarise": Step(
        "Black and white, cut at a share of the paper's brightness. The page is stored as PNG.",
        {"threshold": Span(0.52, 0.68, 0.05, 0.95)},
    ),
    "jpeg": Step("JPEG loss. Without it the page is stored as PNG.", {"quality": Span(45, 92, 1, 100)}),
}

REVIEW_ABOUT = (
    "Redraw a page that keeps under `min_kept` of a block, or whose print falls below both `min_print` pixels "
    "and `min_scale` of its height on the flat page."
)
REVIEW = {"min_kept": Span(0.9, 0.9, 0.01, 1), "min_print": Span(5, 5, 0, 1000), "min_scale": Span(0.5, 0.5, 0, 1)}

_SCENE_CHANCES = {
    "elastic": 0.5, "grid": 0.3, "barrel": 0.4, "wave": 0.4, "swirl": 0.25, "curl": 0.4,
    "scale": 0.5, "shear": 0.3, "rotation": 0.8, "perspective": 0.85, "frame": 1, "close_up": 0.45,
    "bleed": 0.15, "paper": 0.8, "background": 1, "book": 0.3, "shadow": 0.45, "light": 0.95,
    "blur": 0.6, "noise": 0.8, "jpeg": 1,
}  # fmt: skip

PRESETS: dict[str, Config] = {
    "scene": {step: {"chance": chance} for step, chance in _SCENE_CHANCES.items()},
    "scan": {
        "elastic": {"chance": 0.3, "amount": [0.0005, 0.002]},
        "scale": {"chance": 0.7, "x": [0.95, 1], "y": [0.95, 1]},
        "rotation": {"chance": 0.9, "degrees": [-2, 2]},
        "bleed": {"chance": 0.5},
        "stains": {"chance": 0.4},
        "paper": {"chance": 0.6, "age": [0, 0.6], "fade": [0, 0.2]},
        "blur": {"chance": 0.5, "sigma": [0.3, 0.8]},
        "noise": {"chance": 0.6},
        "speckle": {"chance": 0.6},
        "binarise": {"chance": 0.3},
        "jpeg": {"chance": 1, "quality": [60, 92]},
    },
}
"""What each preset changes in `config.all_off()`."""
