"""Small pages and workspaces for tests."""

import numpy as np

from dla_cli.images import encode, fingerprint
from dla_cli.page import Block, Page
from dla_cli.workspace import DatasetDraft, Recipe, Workspace


def drawn_page(index, split="train", size=(240, 320)):
    """A page with a solid `title` bar and striped `text` blocks, which its labels hug exactly."""
    random = np.random.default_rng(index)
    width, height = size
    pixels = np.full((height, width), 250, np.uint8)
    blocks, top = [], int(random.integers(10, 30))
    while top < height - 60:
        label = "text" if blocks else "title"
        left, right = int(random.integers(10, 50)), width - int(random.integers(10, 70))
        bottom = top + (4 + 8 * int(random.integers(2, 6)) if blocks else 14)
        for line in range(top, bottom, 8 if blocks else 4):
            pixels[line : min(line + 4, bottom), left:right] = 20
        blocks.append(Block(id=f"b{len(blocks)}", label=label, bbox=(left, top, right, bottom)))
        top = bottom + int(random.integers(16, 36))
    page = Page(
        id=f"p{index}",
        document=f"d{index // 2}",
        width=width,
        height=height,
        split=split,
        labels="given",
        blocks=blocks,
    )
    return page, pixels


def store(root, pages, name="real"):
    """Commit `(page, pixels)` pairs as an ingested dataset, and return the workspace."""
    workspace = Workspace(root, create=True)
    with DatasetDraft.open(workspace, name, Recipe(step="ingest", command="dla ingest")) as draft:
        for page, pixels in pages:
            mark = fingerprint(pixels)
            (draft.images / f"{mark}.png").write_bytes(encode(pixels, ".png"))
            draft.add(page.but(image=draft.stored(f"{mark}.png"), fingerprint=mark))
        draft.commit()
    return workspace


def small_workspace(root="dla-work", train=8, val=2, test=2):
    """A workspace whose dataset `real` holds drawn pages."""
    splits = ["train"] * train + ["val"] * val + ["test"] * test
    return store(root, [drawn_page(index, split) for index, split in enumerate(splits)])
