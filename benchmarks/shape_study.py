"""The page-shape paper's ablation, and its backbone against ResNet-18, on generated pages.

    python benchmarks/shape_study.py FOLDER

Each seed has a workspace in FOLDER with its own split of `demo:shapes`: a fifth is test, as in the paper. Every model
sees equally many pages, and is scored on that split and on `demo:shapes:unseen`. Finished models and scores are
reused, and an interrupted training is resumed. It takes one core; `--seed` runs some of the seeds, for a second core.
"""

import argparse
import json
import statistics
from pathlib import Path

from commands import Commands

PAGES, SEEDS = 600, (0, 1, 2)
DATA = {
    "binary": ["--no-mask", "--no-reflect"],
    "flips": ["--no-mask"],
    "masking": ["--no-reflect"],
    "both": [],
}
RUNS = [*((data, "convnext_tiny") for data in DATA), ("both", "resnet18")]
SCORED_ON = ("real:test", "unseen")


def run_seed(folder: Path, seed: int) -> None:
    dla = Commands(folder / f"seed-{seed}", jobs=1)
    for data, backbone in RUNS:
        name = f"{data}-{backbone}"
        if (result := folder / f"{name}-{seed}.json").exists():
            continue
        if "unseen" not in dla.datasets():
            dla("ingest", "demo:shapes")
            dla("split", "--ratios", "0.7,0.1,0.2", "--seed", seed)
            dla("ingest", "demo:shapes:unseen", "--name", "unseen")
        dla("augment", "--preset", "separators", *DATA[data], "--name", data)
        dla.train_once(name, "--task", "shape", "--model", backbone, "--data", data, "--pages", PAGES, "--seed", seed)
        result.write_text(json.dumps({on: dla("eval", name, "--on", on)["models"][0] for on in SCORED_ON}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, action="append")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    seeds = arguments.seed or SEEDS
    for seed in seeds:
        run_seed(arguments.folder, seed)

    columns = [(on, metric) for on in SCORED_ON for metric in ("accuracy", "macro_f1")]
    print(f"| Pages | Backbone | {' | '.join(f'{on} {metric}' for on, metric in columns)} |\n|{'---|' * 6}")
    for data, backbone in RUNS:
        results = [json.loads((arguments.folder / f"{data}-{backbone}-{seed}.json").read_text()) for seed in seeds]
        values = ([result[on][metric] for result in results] for on, metric in columns)
        cells = (f"{statistics.mean(some):.2f} ({min(some):.2f} to {max(some):.2f})" for some in values)
        print(f"| {data} | {backbone} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
