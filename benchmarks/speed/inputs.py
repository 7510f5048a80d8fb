"""The benchmark's inputs. Each is built on first use and kept in the work folder."""

import json
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path

import numpy as np
import pymupdf
from harness import run
from made_up import as_coco, write_archive

from dla_cli import api
from dla_cli.files import digest
from dla_cli.formats.pdf import render
from dla_cli.images import Pixels, encode, read_image
from dla_cli.page import DEFAULT_DPI, Block, Page
from dla_cli.typeset import Document
from dla_cli.workspace import Selection, Workspace

SEED = 90_417  # of the built-in pages; nothing in `dla` was tuned or trained on these
BEST_FIT = {"split": "median", "sample": "shuffle"}
SAMPLES = 12


@dataclass(frozen=True)
class Inputs:
    """`source` is a workspace whose `real` pages, and `document` a PDF whose pages, replace the built-in ones."""

    folder: Path
    jobs: int
    quick: bool
    detector: Path
    source: Path | None = None
    document: Path | None = None
    device: str = "cpu"

    def size(self, full: int, quick: int) -> int:
        return quick if self.quick else full

    @property
    def many(self) -> int:
        """The pages of a large input."""
        return min(self.size(200, 18), len(self._real_pages())) if self.source else self.size(200, 18)

    def kept(self, name: str, build: Callable[[Path], object]) -> Path:
        """The folder that `build` fills, unless it has done so before. An interrupted build starts again."""
        own = [str(path) for path in (self.source, self.document) if path]
        folder = self.folder / (f"own-{digest(own)}" if own else "built-in") / name
        if not (done := folder.with_name(f"{name}.done")).exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            build(folder)
            done.touch()
        return folder

    def pdf(self, pages: int) -> Path:
        """Born digital, with a text layer. The user's is repeated or cut."""

        def build(folder: Path) -> None:
            files = (self.document or self._typeset(index) / "pages.pdf" for index in count())
            with pymupdf.open() as joined:
                while len(joined) < pages:
                    with pymupdf.open(next(files)) as part:
                        joined.insert_pdf(part, to_page=min(len(part), pages - len(joined)) - 1)
                joined.save(folder / "pages.pdf")

        return self.kept(f"pdf-{pages}", build) / "pages.pdf"

    def coco(self, pages: int, suffix: str = ".jpg") -> Path:
        """`labels.json`, and in `images/` colour pages of 150 dpi."""
        return self.kept(f"coco{suffix}-{pages}", lambda to: _write_coco(islice(self._labelled(), pages), suffix, to))

    def images(self, pages: int, suffix: str = ".jpg") -> list[Path]:
        """Those of `coco`. They are alone in their folder."""
        return sorted(self.coco(pages, suffix).glob("images/*"))

    def tiny_coco(self, pages: int) -> Path:
        """Images of 48 by 64 px with ten boxes each, so that all but the decoding shows."""
        random = np.random.default_rng(SEED)
        blocks = [Block(label="text", bbox=(4, top, 34, top + 4)) for top in range(4, 54, 5)]
        listed = (Page(document=f"book{index // 20}x", blocks=blocks) for index in range(pages))
        tiny = ((page, random.integers(0, 255, (64, 48), np.uint8)) for page in listed)
        return self.kept(f"tiny-{pages}", lambda folder: _write_coco(tiny, ".jpg", folder))

    def ingested(self, source: Path) -> Path:
        """A workspace with one of the other inputs as `real`."""
        name = "-".join(source.relative_to(self.folder).parts[1:])
        return self.kept(f"ingested-{name}", lambda folder: api.ingest(source, workspace=folder, jobs=self.jobs))

    def workspace(self, pages: int) -> Path:
        """`coco`, ingested and split."""

        def build(folder: Path) -> None:
            api.ingest(self.coco(pages), workspace=folder, jobs=self.jobs)
            api.split(by="page", workspace=folder)

        return self.kept(f"workspace-{pages}", build)

    def synthesised(self, pages: int, **options: str) -> Path:
        """A small `workspace` with `synth`."""

        def build(folder: Path) -> None:
            shutil.copytree(self.workspace(min(self.many, 18)), folder, dirs_exist_ok=True)
            api.synth(n=pages, workspace=folder, jobs=self.jobs, **options)

        return self.kept("-".join(["synth", str(pages), *options.values()]), build)

    def archive(self, pages: int) -> Path:
        """A workspace of many datasets, models and scores."""
        scans = [self.images(1, suffix)[0] for suffix in (".png", ".jpg")]
        return self.kept(f"archive-{pages}", lambda folder: write_archive(folder, pages, scans))

    def python_with(self, requirement: str) -> Path:
        """The interpreter of an environment that pip makes for one peer."""

        def build(folder: Path) -> None:
            run([sys.executable, "-m", "venv", "--without-pip", folder])
            run(
                [sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "--no-compile", requirement]
            )

        return self.kept(requirement, build) / "bin/python"

    def _typeset(self, index: int) -> Path:
        def build(folder: Path) -> None:
            content, pages = Document(index=index, seed=SEED).pdf()
            (folder / "pages.pdf").write_bytes(content)
            write_pages(pages, folder / "pages.jsonl")

        return self.kept(f"document-{index}", build)

    def _real_pages(self) -> list[Page]:
        return [page for page in Workspace(self.source).pages(Selection("real")) if page.labels == "given"]

    def _labelled(self) -> Iterator[tuple[Page, Pixels]]:
        if self.source:
            workspace = Workspace(self.source)
            yield from ((page, read_image(workspace.image(page))) for page in self._real_pages())
            return
        for folder in map(self._typeset, count()):
            pages = map(Page.model_validate_json, (folder / "pages.jsonl").read_bytes().splitlines())
            with pymupdf.open(folder / "pages.pdf") as document:
                yield from zip(pages, (render(page, DEFAULT_DPI, folder) for page in document), strict=True)


def write_pages(pages: Iterable[Page], file: Path) -> None:
    file.write_text("".join(page.to_json() + "\n" for page in pages), encoding="utf-8")


def labels_of(workspace: Path, dataset: str = "real") -> Path:
    """The file of a dataset's pages."""
    return next(workspace.glob(f"datasets/{dataset}/pages-*.jsonl"))


def images_of(workspace: Path, dataset: str = "real") -> list[Path]:
    opened = Workspace(workspace)
    return [opened.image(page) for page in opened.pages(Selection(dataset))]


def _write_coco(labelled: Iterable[tuple[Page, Pixels]], suffix: str, folder: Path) -> None:
    (folder / "images").mkdir()
    pages, documents = [], {}
    for index, (page, pixels) in enumerate(labelled):
        name = f"images/book{documents.setdefault(page.document, len(documents))}x_{index:05d}{suffix}"
        (folder / name).write_bytes(encode(pixels, suffix))
        pages.append(page.but(image=name, width=pixels.shape[1], height=pixels.shape[0]))
    (folder / "labels.json").write_text(json.dumps(as_coco(pages)))
