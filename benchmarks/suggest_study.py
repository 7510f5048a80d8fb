"""Learning curves of the strategies of `dla suggest`, and the areas under them.

    python benchmarks/suggest_study.py shapes --runs FOLDER
    python benchmarks/suggest_study.py detector --runs FOLDER --ajmc AJMC --init MODEL.pt

A run is one seed. It draws the first pages and trains on them once; each strategy goes on from that model with the
same training seeds, so that differences are paired. An area is the curve's mean height, by the trapezoid rule.

Detector: candidates are AJMC/pool, and the score is mAP50-95 without refinement on AJMC/few/train and few/val.
MODEL.pt stands in for published weights and must have seen none of these pages: take the one from `make demo`.
Shapes: candidates are `demo:shapes`, and the score is macro-F1 on `demo:shapes:unseen`. Only the first stage is
trained: the head, on frozen features of each page's mask and its reflections.

Finished runs are reused. It takes one thread; start it twice to use two.
"""

import argparse
import json
import os
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol, get_args

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from filelock import FileLock, Timeout

from dla_cli.files import digest, write_atomically
from dla_cli.images import encode, fit, read_image
from dla_cli.metrics.classification import score_classes
from dla_cli.metrics.detection import score_detections
from dla_cli.page import Block, Page
from dla_cli.parallel import one_opencv_thread
from dla_cli.reporter import Reporter
from dla_cli.shapes import SHAPES
from dla_cli.suggest import Strategy
from dla_cli.suggest.ink import doubt_of_blocks, explained_by, ink_of, thumbnail, usual_share
from dla_cli.suggest.ranking import DOUBT_FLOOR, best_first, class_doubt


@dataclass(frozen=True)
class Design:
    """`first` pages are drawn, and each of `rounds` labels `step` more. A detector sees `first_seen`, then `seen`."""

    first: int
    step: int
    rounds: int
    first_seen: int = 0
    seen: int = 0

    @property
    def labelled(self) -> list[int]:
        return [self.first + self.step * done for done in range(self.rounds + 1)]


SEEDS = {"detector": 12, "shapes": 150}
DESIGNS = {
    "detector": Design(first=4, step=4, rounds=3, first_seen=400, seen=280),
    "shapes": Design(first=8, step=8, rounds=8),
}
IMGSZ = 320
SHAPE_POOL, SHAPE_TEST = "demo:shapes", "demo:shapes:unseen"
STRATEGIES: tuple[Strategy, ...] = get_args(Strategy)
METRICS = {"detector": "mAP50-95", "shapes": "macro-F1"}


class Task(Protocol):
    """Candidates are known by their index, from 0 to `size`."""

    size: int

    def train(self, labelled: Sequence[int], earlier: Any, seen: int, seed: int) -> Any: ...
    def doubts(self, model: Any, labelled: Sequence[int], left: Sequence[int], strategy: Strategy) -> Any: ...
    def score(self, model: Any) -> float: ...


class Detecting:
    """The default recipe's main stage, each round starting from the one before."""

    def __init__(self, ajmc: Path, init: Path, folder: Path) -> None:
        from dla_cli.detect.detector import Detector
        from dla_cli.learning.machine import Machine

        self.machine, self.start = Machine.prepare("cpu", 1), Detector.load(init)
        self.pool = small_pages([ajmc / "pool"], ajmc, folder / "pool")
        self.scored = small_pages([ajmc / "few/train", ajmc / "few/val"], ajmc, folder / "scored")
        if any(page.fingerprint in self.start.trained_on for page in self.pool + self.scored):
            raise SystemExit(f"{init} was trained on pages of this study. Name another --init.")
        self.size = len(self.pool)
        self.classes = sorted({str(block.label) for page in self.pool for block in page.blocks})
        self.pixels = {page.image: fit(read_image(Path(page.image)), IMGSZ) for page in self.pool + self.scored}
        self.inks = [ink_of(thumbnail(read_image(Path(page.image)))) for page in self.pool]

    def train(self, labelled, earlier, seen, seed):
        from dla_cli.detect.batches import Pool
        from dla_cli.detect.presets import PRESETS
        from dla_cli.detect.samples import Sample
        from dla_cli.detect.training import Course, Plan, Training

        samples = [Sample.of(self.pool[index], Path(self.pool[index].image)) for index in labelled]
        course = Course("training", PRESETS["default"].main, [Pool(samples)], self.classes, seen, until=1.0)
        network = (earlier or self.start).network
        plan = Plan(dict(network.yaml), "aabb", IMGSZ, [course], validation=[], seconds=None, start=network, seed=seed)
        return Training(plan, self.machine, Reporter(), time.monotonic(), lambda state: None).run()[0]

    def doubts(self, model, labelled, left, strategy):
        usual = usual_share(explained_by(self.pool[index], self.inks[index]) for index in labelled)
        found = ((self.predicted(model, self.pool[index], DOUBT_FLOOR), self.inks[index]) for index in left)
        return np.array([doubt_of_blocks(page, ink, usual, strategy) for page, ink in found])

    def score(self, model):
        from dla_cli.detect.predict import SCORING_FLOOR

        return score_detections((page, self.predicted(model, page, SCORING_FLOOR)) for page in self.scored).map50_95

    def predicted(self, model: Any, page: Page, min_score: float) -> Page:
        pixels = self.pixels[page.image]
        height, width = pixels.shape[:2]
        return resized(page.but(width=width, height=height, blocks=model.predict(pixels, min_score)), *page.size)


class Classifying:
    """A head fitted anew in each round, which sees every labelled picture. Features are computed once."""

    def __init__(self) -> None:
        import torch

        from dla_cli.augment.separators import View, reflections
        from dla_cli.learning.machine import Machine
        from dla_cli.shape.classifier import Classifier
        from dla_cli.shape.facts import Facts
        from dla_cli.shape.network import ShapeNetwork, published_weights
        from dla_cli.shape.options import BACKBONE
        from dla_cli.typeset import demo_pages

        machine, view = Machine.prepare("cpu", 1), View()
        network = ShapeNetwork(BACKBONE, len(SHAPES), view.side, published_weights(BACKBONE, Reporter()))
        classifier = Classifier(machine.hold(network).eval().requires_grad_(False), Facts(BACKBONE, [], view), machine)
        self.pool = []  # for each page, the features and classes of itself and then its reflections
        for page, pixels in demo_pages(SHAPE_POOL, jobs=1):
            picture = view(pixels)
            _, shapes, pictures = zip(("", page.shape, picture), *reflections(page.shape, picture), strict=True)
            labels = torch.tensor([SHAPES.index(shape) for shape in shapes])
            self.pool.append((classifier.features(np.stack(pictures)), labels))
        self.size = len(self.pool)
        self.truth, pictures = zip(*((p.shape, view(x)) for p, x in demo_pages(SHAPE_TEST, jobs=1)), strict=True)
        batches = np.array_split(np.stack(pictures), max(1, len(pictures) // 8))
        self.scored = torch.cat([classifier.features(batch) for batch in batches])

    def train(self, labelled, earlier, seen, seed):
        import torch

        from dla_cli.shape.head import fit_head

        features, labels = zip(*(self.pool[index] for index in labelled), strict=True)
        return fit_head(torch.cat(features), torch.cat(labels), len(SHAPES))[0]

    def doubts(self, model, labelled, left, strategy):
        return class_doubt([model(self.pool[index][0][0]).softmax(dim=0).tolist() for index in left], strategy)

    def score(self, model):
        return score_classes(self.truth, [SHAPES[index] for index in model(self.scored).argmax(dim=1)]).macro_f1


def resized(page: Page, width: int, height: int) -> Page:
    factors = np.array([width / page.size[0], height / page.size[1]] * 2)
    blocks = [Block(label=one.label, score=one.score, bbox=(one.box * factors).tolist()) for one in page.blocks]
    return page.but(width=width, height=height, blocks=blocks)


def small_pages(sources: list[Path], ajmc: Path, folder: Path) -> list[Page]:
    """Labelled pages whose `image` is a thumbnail in the folder, so that the scans are decoded in one run only."""
    from dla_cli.ingest.options import IngestOptions
    from dla_cli.ingest.step import ingest
    from dla_cli.workspace import Selection, Workspace

    folder.mkdir(exist_ok=True)
    listing = folder / "pages.jsonl"
    with FileLock(folder / "lock"), tempfile.TemporaryDirectory() as scratch:
        if not listing.exists():
            ingest(sources, scratch, IngestOptions(map=ajmc / "classes.yaml"), jobs=1)
            workspace, lines = Workspace(scratch), []
            for index, page in enumerate(workspace.pages(Selection("real"))):
                (folder / f"{index}.png").write_bytes(encode(thumbnail(read_image(workspace.image(page))), ".png"))
                lines.append(page.but(image=f"{index}.png").to_json())
            write_atomically(listing, "\n".join(lines).encode())
    pages = map(Page.model_validate_json, listing.read_bytes().splitlines())
    return [page.but(image=str(folder / page.image)) for page in pages]


def run_seed(task: Task, design: Design, seed: int) -> dict[str, Any]:
    """Each strategy's scores, and the pages that it chose in each round."""
    models: dict[tuple[tuple[int, ...], ...], tuple[Any, float]] = {}

    def trained(rounds: tuple[tuple[int, ...], ...]) -> tuple[Any, float]:
        """Strategies that have chosen alike so far share a model."""
        if rounds not in models:
            earlier, seen = (trained(rounds[:-1])[0], design.seen) if rounds[:-1] else (None, design.first_seen)
            model = task.train(sum(rounds, ()), earlier, seen, 100 * seed + len(rounds))
            models[rounds] = model, task.score(model)
        return models[rounds]

    first = tuple(sorted(np.random.default_rng(seed).permutation(task.size)[: design.first].tolist()))
    result = {}
    for strategy in STRATEGIES:
        rounds = (first,)
        for _ in range(design.rounds):
            labelled, model = sum(rounds, ()), trained(rounds)[0]
            left = np.setdiff1d(np.arange(task.size), labelled)
            doubts = np.zeros(len(left)) if strategy == "random" else task.doubts(model, labelled, left, strategy)
            rounds += (tuple(sorted(left[best_first(doubts, [seed, len(rounds)])[: design.step]].tolist())),)
        result[strategy] = {"scores": [trained(rounds[: n + 1])[1] for n in range(len(rounds))], "chosen": rounds}
    return result


def finish_runs(files: list[Path], design: Design, prepare: Callable[[], Task]) -> None:
    """Make the missing runs, but for those that another copy is making."""
    task = None
    for seed, file in enumerate(files):
        with suppress(Timeout), FileLock(file.with_suffix(".lock"), timeout=0):
            if not file.exists():
                task = task or prepare()
                started = time.process_time()
                write_atomically(file, json.dumps(run_seed(task, design, seed)).encode())
                print(f"Seed {seed}: {time.process_time() - started:.1f} s", flush=True)


def interval(values: Any) -> tuple[float, float]:
    """The 95% interval of the mean of paired differences, by Student's t."""
    if len(values) < 2:
        return np.nan, np.nan
    quantile = np.quantile(np.abs(np.random.default_rng(0).standard_t(len(values) - 1, 1_000_000)), 0.95)
    half = quantile * values.std(ddof=1) / np.sqrt(len(values))
    return values.mean() - half, values.mean() + half


def print_table(curves: dict[str, Any], labelled: list[int], title: str) -> None:
    """`curves` holds `[seeds, rounds]` for each strategy."""
    areas = {name: np.trapezoid(curve, labelled) / np.ptp(labelled) for name, curve in curves.items()}
    header = [title, *map(str, labelled), "Area, ± s.d.", "Less random's (95% interval)", "Seeds won"]
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for name, area in areas.items():
        gain = area - areas["random"]
        paired = ["{:+.3f} ({:+.3f} to {:+.3f})".format(gain.mean(), *interval(gain)), f"{(gain > 0).sum()}"]
        spread = area.std(ddof=1) if len(area) > 1 else np.nan
        cells = [name, *(f"{score:.3f}" for score in curves[name].mean(axis=0)), f"{area.mean():.3f} ± {spread:.3f}"]
        print(f"| {' | '.join(cells + (['', ''] if name == 'random' else paired))} |")


def draw(curves: dict[str, Any], labelled: list[int], metric: str, title: str, file: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.6), layout="constrained")
    plain, paired = figure.subplots(1, 2)
    for name, curve in curves.items():
        (line,) = plain.plot(labelled, curve.mean(axis=0), marker="o", label=name)
        gain = curve - curves["random"]
        paired.plot(labelled, gain.mean(axis=0), marker="o")
        paired.fill_between(labelled, *zip(*map(interval, gain.T), strict=True), color=line.get_color(), alpha=0.15)
    plain.set(title=title, xlabel="Labelled pages", ylabel=metric, xticks=labelled)
    paired.set(title="Less random's, with the 95% interval", xlabel="Labelled pages", xticks=labelled)
    plain.legend()
    figure.savefig(file, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task", choices=list(DESIGNS))
    parser.add_argument("--runs", type=Path, required=True, help="the folder of saved runs and of the picture")
    parser.add_argument("--ajmc", type=Path, help="the folder with pool/, few/ and classes.yaml")
    parser.add_argument("--init", type=Path, help="the detector that every run starts from")
    parser.add_argument("--seeds", type=int, help="only the first seeds, to try the script")
    arguments = parser.parse_args()
    name, folder, design = arguments.task, arguments.runs, DESIGNS[arguments.task]
    if name == "detector" and not (arguments.ajmc and arguments.init):
        parser.error("the detector needs --ajmc and --init")

    # Runs of another design stay apart.
    key = digest([asdict(design), [IMGSZ, digest(arguments.init.read_bytes())] if name == "detector" else []])[:8]
    files = [folder / f"{name}-{key}-{seed}.json" for seed in range(arguments.seeds or SEEDS[name])]
    folder.mkdir(parents=True, exist_ok=True)
    prepare = partial(Detecting, arguments.ajmc, arguments.init, folder) if name == "detector" else Classifying
    with one_opencv_thread():
        finish_runs(files, design, prepare)
    runs = [json.loads(file.read_bytes()) for file in files if file.exists()]
    if len(runs) < len(files):
        print("Another copy is making the last runs, and will print the result.")
        return
    curves = {strategy: np.array([run[strategy]["scores"] for run in runs]) for strategy in STRATEGIES}
    print_table(curves, design.labelled, f"{METRICS[name]}, {len(runs)} seeds, by pages labelled")
    draw(curves, design.labelled, METRICS[name], f"{name.capitalize()}, {len(runs)} seeds", folder / f"{name}.png")
    print(f"Drawn in {folder / f'{name}.png'}")


if __name__ == "__main__":
    main()
