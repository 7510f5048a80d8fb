"""Cases of `ingest`, `split` and `export`."""

from collections.abc import Iterator
from functools import partial

import floors
from harness import Call, Case, Peer
from inputs import SAMPLES, Inputs, images_of, labels_of

from dla_cli.page import DEFAULT_DPI


def ingest(inputs: Inputs) -> Iterator[Case]:
    def case(title: str, pages: int, source: object, floor: str, work: partial) -> Case:
        return Case(title, Call("ingest", source), [Peer(floor, partial(work, inputs.jobs))], same_pages, pages)

    for pages, suffix, kind in ((6, ".jpg", "JPEG"), (inputs.many, ".jpg", "JPEG"), (inputs.many // 2, ".png", "PNG")):
        decoding = partial(floors.decoding, inputs.images(pages, suffix))
        yield case(f"COCO, {pages} {kind} pages", pages, inputs.coco(pages, suffix), "Decoding", decoding)
    pdf = inputs.pdf(pages := inputs.many)
    yield case(f"A PDF of {pages} pages", pages, pdf, "Rendering", partial(floors.rendering, pdf, DEFAULT_DPI))
    tiny = inputs.tiny_coco(pages := inputs.size(5000, 200))
    decoding = partial(floors.decoding, sorted(tiny.glob("images/*")))
    yield case(f"COCO, {pages:,} tiny pages", pages, tiny, "Decoding", decoding)
    demo = f"demo:pages:{(pages := inputs.size(48, 6))}"
    samples = inputs.kept(
        "demo-samples", lambda to: Call("ingest", f"demo:pages:{SAMPLES}", workspace=to).from_python(1)
    )
    yield case(f"`{demo}`", pages, demo, "PNG encoding", partial(floors.encoding, images_of(samples), pages, ".png"))


def split(inputs: Inputs) -> Iterator[Case]:
    for pages in (100, inputs.size(5000, 200)):
        workspace = inputs.ingested(inputs.tiny_coco(pages))
        floor = Peer("Rewriting the labels", partial(floors.rewriting, labels_of(workspace)))
        yield Case(f"{pages:,} pages", Call("split"), [floor], _all_are_split, pages, changes=workspace)


def export(inputs: Inputs) -> Iterator[Case]:
    for pages, to in ((SAMPLES, "yolo"), (inputs.size(2000, 40), "coco")):
        workspace = inputs.synthesised(pages, split="median", sample="shuffle")
        floor = Peer("Copying", partial(floors.copying, images_of(workspace, "synth"), labels_of(workspace, "synth")))
        call = Call("export", "synth", to=to, output="out", workspace=workspace)
        yield Case(f"{pages:,} pages, `--to {to}`", call, [floor], same_pages, pages)


def same_pages(summary: dict, pages: int) -> bool:
    """The check of a command that sums up how many pages it made."""
    return summary["pages"] == pages


def _all_are_split(summary: dict, pages: int) -> bool:
    return sum(summary["splits"][name]["pages"] for name in ("train", "val", "test")) == pages
