"""The main job's score on held-out pages, with and without edge refinement, for labels as given and drawn loosely.

    dla ingest LABELS -w WORKSPACE && dla split -w WORKSPACE
    python benchmarks/accuracy.py WORKSPACE

It trains for a wall-clock time, so it needs an idle machine. The loose copy goes to `WORKSPACE-loose`.
"""

import argparse
import random
import time
from pathlib import Path

from commands import Commands

from dla_cli.workspace import Selection, Workspace

LOOSENESS = 0.01  # each side moves out by up to this share of the page


def loose_copy(root: Path) -> Path:
    workspace, chance = Workspace(root.absolute()), random.Random(0)
    labels, copy = root.with_name(f"{root.name}-loose.jsonl"), root.with_name(f"{root.name}-loose")
    with labels.open("w") as file:
        for page in workspace.pages(Selection("real")):
            width, height = page.size
            blocks = []
            for block in page.blocks:
                sides = zip(block.box, (-width, -height, width, height), (width, height) * 2, strict=True)
                box = [min(max(side + out * chance.uniform(0, LOOSENESS), 0), end) for side, out, end in sides]
                blocks.append(block.but(bbox=tuple(box), polygon=None))
            print(workspace.for_caller(page).but(blocks=blocks).to_json(), file=file)
    Commands(copy)("ingest", labels)
    return copy


def report(title: str, workspace: Path, minutes: float, seed: int) -> None:
    dla = Commands(workspace)
    dla("synth", "--split", "median", "--sample", "shuffle", "-n", 2000)
    started = time.monotonic()
    model = dla("train", "--init", "random", "--data", "real", "--minutes", minutes, "--seed", seed)
    seconds, pages = time.monotonic() - started, sum(stage["pages_seen"] for stage in model["stages"])
    raw, refined = (dla("eval", *more)["models"][0] for more in (["--no-refine"], []))
    scores = f"{refined['map50']:.3f} | {raw['map50_95']:.3f} | {refined['map50_95']:.3f}"
    print(f"| {title} | {seconds:.0f} | {pages} | {scores} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print(f"| Labels | Seconds | Pages seen | mAP50 | mAP50-95, unrefined | mAP50-95 |\n|{'---|' * 6}")
    report("As given", arguments.workspace, arguments.minutes, arguments.seed)
    report("Loose", loose_copy(arguments.workspace), arguments.minutes, arguments.seed)


if __name__ == "__main__":
    main()
