"""`dla ingest`: add sources to a dataset."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from dla_cli.classes import ClassMap
from dla_cli.defaults import WORKSPACE
from dla_cli.errors import DlaError, UsageError
from dla_cli.files import as_utf8
from dla_cli.formats.entry import Findings
from dla_cli.formats.limits import MAX_PAGES
from dla_cli.formats.registry import FORMATS
from dla_cli.formats.source import Source
from dla_cli.images import compact, encode, fingerprint
from dla_cli.ingest.arrivals import Arrival, arrivals_of, document_by
from dla_cli.ingest.drafting import Drafter
from dla_cli.ingest.loading import Loader
from dla_cli.ingest.maps import Maps
from dla_cli.ingest.merging import Merger
from dla_cli.ingest.naming import ClassNames
from dla_cli.ingest.options import IngestOptions
from dla_cli.ingest.pairing import pair_up
from dla_cli.ingest.shape_names import ShapeNames
from dla_cli.ingest.summary import class_gaps, shape_warnings, source_counts, summarise
from dla_cli.page import Origin
from dla_cli.reporter import Reporter
from dla_cli.split.step import splits_elsewhere
from dla_cli.workspace import DatasetDraft, Recipe, Selection, Workspace, command_line


def ingest(
    sources: Sequence[Path | str],
    workspace: Path | str = WORKSPACE,
    options: IngestOptions | None = None,
    *,
    jobs: int | None = None,
    reporter: Reporter | None = None,
) -> dict[str, Any]:
    """Add files, folders, zips, `-` or `demo:` pages to a dataset, and return the summary that `--json` prints."""
    options, reporter = options or IngestOptions(), reporter or Reporter()
    _check(options)
    opened = Workspace(workspace, create=True)
    previous = opened.manifest.datasets.get(options.name)
    if previous and previous.recipe.step != "ingest":
        cause = f"dataset {options.name!r} was made by `dla {previous.recipe.step}`"
        raise DlaError(cause, "Choose another --name.", opened.root)
    recorded = previous.summary if previous else {}
    names = ClassNames(previous.classes if previous else [], recorded.get("class_ids", {}))
    maps = Maps(ClassMap.read(options.map), recorded.get("maps", {}))
    known_shapes = [shape for part in previous.splits.values() for shape in part.shapes or ()] if previous else []
    shapes = ShapeNames(known_shapes, reporter, replace=options.replace)
    labelling: dict[str, list[str]] = dict(recorded.get("classes_by_source", {}))
    class_folders = set(recorded.get("class_folders", ()))
    drafter = None if options.prelabel in (None, "pdf") else Drafter(str(options.prelabel), opened.root)
    findings, read = Findings(), []
    old_pages = opened.pages(Selection(options.name)) if previous else []
    merger = Merger(old_pages, findings, replace=options.replace, regroup=bool(options.document))
    with DatasetDraft.open(opened, options.name, _recipe(sources, options, maps.given.class_map)) as draft:
        reading = _Reading(draft, options, jobs, findings, reporter, drafter, class_folders, shapes)
        for index, source in enumerate(map(str, sources)):
            try:
                arrivals = reading.source(source, index)
            except DlaError as error:
                if len(sources) == 1 or isinstance(error, UsageError):
                    raise
                reporter.skip(error)
                continue
            classes: list[str] = []
            for renamer, group in maps.groups(source, arrivals, findings):
                classes += [name for name in names.apply(group, renamer, findings) if name not in classes]
                shapes.apply(group, renamer)
            if classes and any(arrival.mark is None and arrival.page.labels == "given" for arrival in arrivals):
                labelling[as_utf8(source)] = classes
            merger.add(arrivals)
            read.append(source_counts(source, arrivals))
        if not any(source["pages"] for source in read):
            where = ", ".join(map(str, sources))
            if reporter.skipped:
                raise DlaError("no page could be used", "Correct the inputs as each message above says.", where)
            raise DlaError("there are no pages", "Name images, PDFs, or labels that list some.", where)
        for refusal in merger.refusals():
            reporter.skip(refusal)
        merger.share_splits(splits_elsewhere(opened, options.name))
        draft.mend(merger.pages.values())
        used = _write(merger, draft)
        summary = {**recorded, "class_ids": names.ids, "classes_by_source": labelling}
        summary |= {"maps": maps.recorded} if maps.recorded else {}
        summary |= {"class_folders": sorted(class_folders)} if class_folders else {}
        draft.commit([name for name in names.known if name in used], summary)
    warnings = class_gaps(labelling, used) + shape_warnings(merger.pages.values())
    warnings += [f"The map's rule {key!r} matched no label." for key in maps.given.unused_rules]
    done = {"sources": read, **merger.outcomes, "renamed": names.renamed | shapes.renamed, "warnings": warnings}
    return summarise(opened, options.name, merger.pages.values(), findings, reporter) | done


def _check(options: IngestOptions) -> None:
    formats = (*FORMATS, "shapes", "images")
    if options.format not in (None, *formats):
        raise UsageError(f"there is no format {options.format!r}", f"The formats are: {', '.join(formats)}.")
    _ = options.document_pattern, options.page_ranges


def _recipe(sources: Sequence[Path | str], options: IngestOptions, class_map: ClassMap) -> Recipe:
    shown = [as_utf8(str(source)) for source in sources]
    defaults = asdict(IngestOptions())
    given = {key: value for key, value in asdict(options).items() if value != defaults[key]}
    parameters = {"sources": shown, **asdict(options), "map": class_map.rules}
    parameters["prelabel"] = options.prelabel and as_utf8(options.prelabel)
    return Recipe(step="ingest", command=command_line("ingest", sources, **given), parameters=parameters)


def _write(merger: Merger, draft: DatasetDraft) -> set[str]:
    """Add the pages to the draft, delete the images that none of them needs, and return the classes in use."""
    for page in merger.pages.values():
        draft.add(page)
    needed = {page.image for page in merger.pages.values()}
    for file in draft.images.iterdir():
        if draft.stored(file.name) not in needed:
            file.unlink()
    return {str(block.label) for page in merger.pages.values() for block in page.blocks}


@dataclass
class _Reading:
    draft: DatasetDraft
    options: IngestOptions
    jobs: int | None
    findings: Findings
    reporter: Reporter
    drafter: Drafter | None
    class_folders: set[str]
    """The sources whose folders `--format shapes` has made classes."""
    shapes: ShapeNames

    def source(self, text: str, index: int) -> list[Arrival]:
        """The source's pages, with their images in the draft."""
        arrivals = list(self._demo(text, index) if text.startswith("demo:") else self._files(Path(text), index))
        unlabelled = [arrival for arrival in arrivals if arrival.page.labels == "none"]
        if self.drafter:
            self.drafter.draft(unlabelled, self.draft.images, self.jobs, self.reporter)
        elif self.options.prelabel:
            cause = "pages with no PDF text left unlabelled (--prelabel MODEL drafts scans)"
            self.findings.add(cause, unlabelled and unlabelled[0].page.id, len(unlabelled))
        pattern = self.options.document_pattern
        for arrival in arrivals:
            page = arrival.page
            document = pattern and document_by(pattern, page)
            if pattern and not document:
                self.findings.add("pages that --document does not match, grouped by their names", page.id)
            arrival.page = page.but(image=self.draft.stored(str(page.image)), document=document or page.document)
        return arrivals

    def _files(self, path: Path, index: int) -> Iterator[Arrival]:
        options, findings = self.options, Findings()
        source = Source.open(path, self.draft.images.with_name(f"source-{index}"))
        source.sorted_before = source.identity(source.root) in self.class_folders
        source.shapes = frozenset(self.shapes.known)
        pairs = pair_up(source, options.format, findings, self.reporter)
        if options.format == "shapes" and any(pair.shape and pair.shape.folder for pair in pairs):
            self.class_folders.add(source.identity(source.root))
        chosen = [p for p in pairs if p.scan.number is None or any(p.scan.number in r for r in options.page_ranges)]
        if pairs and not chosen:
            raise DlaError(f"it has none of the pages {options.pages}", "Change --pages.", path)
        if len(chosen) > MAX_PAGES:
            raise DlaError(f"it is past the limit of {MAX_PAGES:,} pages", "Ingest it in parts.", path)
        loader = Loader(self.draft.images, str(index), options.dpi, options.frame, options.prelabel == "pdf")
        yield from arrivals_of(source, chosen, loader, self.jobs, findings, self.reporter)
        findings.examples = {cause: source.shown(where) for cause, where in findings.examples.items()}
        self.findings.update(findings)

    def _demo(self, spec: str, index: int) -> Iterator[Arrival]:
        from dla_cli.typeset import demo_page_count, demo_pages

        pages = self.reporter.track(demo_pages(spec, jobs=self.jobs), "Typesetting", demo_page_count(spec))
        for number, (page, pixels) in enumerate(pages):
            pixels = compact(pixels)
            mark = fingerprint(pixels)
            name = f"{index}-{number:05d}-{mark}.png"
            (self.draft.images / name).write_bytes(encode(pixels, ".png"))
            origin = Origin(file=f"demo:{page.id}", labels="demo:", shapes=page.shape and "demo:")
            yield Arrival(page.but(image=name, fingerprint=mark, origin=origin), "demo")
