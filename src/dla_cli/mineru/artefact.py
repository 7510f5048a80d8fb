"""The files of an export, whatever the generation, and what MinerU gets from them."""

from collections.abc import Sequence
from functools import cached_property

from dla_cli.detect.detector import Detector
from dla_cli.images import Pixels, fit
from dla_cli.mineru import checkpoint, graph
from dla_cli.mineru.finder import BlockFinder
from dla_cli.mineru.mapping import Target
from dla_cli.mineru.versions import Generation
from dla_cli.page import Block, Direction


class Artefact:
    """`files` holds the content of each of the generation's files, by name."""

    def __init__(
        self,
        detector: Detector,
        generation: Generation,
        targets: Sequence[Target],
        min_score: float,
        direction: Direction = "ltr",
    ) -> None:
        self.detector, self.generation, self.targets, self.min_score = detector, generation, targets, min_score
        finder = BlockFinder(detector, generation, targets, min_score)
        contents = (
            graph.build(finder, detector.classes, direction) if generation.is_onnx else [checkpoint.build(finder)]
        )
        self.files = dict(zip(generation.files, contents, strict=True))

    @cached_property
    def _runner(self) -> graph.Runner | checkpoint.Runner:
        runner = graph.Runner if self.generation.is_onnx else checkpoint.Runner
        return runner(*self.files.values())

    def predict(self, pixels: Pixels) -> list[Block]:
        """The blocks that reach MinerU's thresholds, with its class names. For MinerU 4 they are in reading order."""
        seen = self._as_seen(pixels) if self.generation.is_onnx else pixels  # the older ones resize in their own way
        rows = (row for row in self._runner(seen).tolist() if row[4] >= self.generation.threshold)
        blocks = [Block(bbox=row[:4], score=row[4], label=self.generation.classes[int(row[5])]) for row in rows]
        return _on_the_page(blocks, seen, pixels)

    def expected(self, pixels: Pixels) -> list[Block]:
        """The upright blocks of `dla predict` at the size that MinerU allows, with the model's class names."""
        seen = self._as_seen(pixels)
        return _on_the_page(self.detector.predict(seen, self.min_score), seen, pixels)

    def _as_seen(self, pixels: Pixels) -> Pixels:
        is_whole = self.generation.is_onnx and max(pixels.shape[:2]) <= self.generation.side
        return pixels if is_whole else fit(pixels, self.generation.side)


def _on_the_page(blocks: list[Block], seen: Pixels, page: Pixels) -> list[Block]:
    factor = max(page.shape[:2]) / max(seen.shape[:2])
    return [block.but(bbox=tuple(factor * value for value in block.box), polygon=None) for block in blocks]
