"""Cases of `synth` and `augment`."""

from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice

import floors
import peers
from harness import Call, Case, Peer
from inputs import BEST_FIT, SAMPLES, Inputs, images_of
from real_pages import same_pages

from dla_cli.workspace import Selection, Workspace

# Being installed would change Ultralytics' training, so it gets an environment of its own.
_ALBUMENTATIONS = "albumentations==2.0.8"
_SIDE = 1754  # A4 at 150 dpi


def synth(inputs: Inputs) -> Iterator[Case]:
    sizes = ((10, BEST_FIT), (inputs.size(2000, 100), BEST_FIT), (inputs.size(300, 30), {}))
    for pages, options in sizes:
        samples = images_of(inputs.synthesised(SAMPLES, **options), "synth")
        floor = Peer("JPEG encoding", partial(floors.encoding, samples, pages, ".jpg", inputs.jobs))
        title = f"{pages:,} best-fit pages" if options else f"{pages} pages, with no options"
        yield Case(title, Call("synth", n=pages, **options), [floor], same_pages, pages, inputs.workspace(inputs.many))


def augment(inputs: Inputs) -> Iterator[Case]:
    root = inputs.workspace(inputs.many)
    workspace, python = Workspace(root), inputs.python_with(_ALBUMENTATIONS)
    sources = [
        (workspace.image(page), [list(map(float, point)) for block in page.blocks for point in block.outline])
        for page in workspace.pages(Selection("real", "train"))
    ]
    for pages, theirs in ((2, 2), (inputs.many, inputs.size(4, 2))):
        work = partial(peers.albumentations, list(islice(cycle(sources), theirs)), _SIDE, inputs.jobs)
        name = "Albumentations" if theirs == pages else f"Albumentations, scaled from {theirs} pages"
        call, peer = Call("augment", n=pages, size=_SIDE), Peer(name, work, python, share=theirs / pages)
        check = partial(_both_made, pages, theirs)
        yield Case(f"{pages} `scene` pages of {_SIDE} px", call, [peer], check, pages, root)
    images = [image for image, _ in sources]
    floor = Peer("Decoding", partial(floors.decoding, images, inputs.jobs))
    call = Call("augment", preset="separators")
    yield Case(f"The masks of {len(images)} pages", call, [floor], _masked, len(images), root)


def _both_made(ours: int, theirs: int, summary: dict, made: int) -> bool:
    return (summary["pages"], made) == (ours, theirs)


def _masked(summary: dict, pages: int) -> bool:
    return summary["pages"] >= pages  # reflections come on top
