"""Upright against oriented boxes, each with and without `scene` pages, at equal pages seen.

    dla ingest LABELS -w WORKSPACE && dla split -w WORKSPACE
    python benchmarks/photo_study.py WORKSPACE

The photos are simulated: `photo-test.yaml` fixes their distortion, with desks that `scene` never draws.
Finished datasets and models are reused, and an interrupted training is resumed.
"""

import argparse
from pathlib import Path

from commands import Commands

PHOTOS = Path(__file__).with_name("photo-test.yaml")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--pages", type=int, default=6000, help="pages that each model sees")
    arguments = parser.parse_args()

    dla = Commands(arguments.workspace)
    tested = dla.datasets()["real"]["splits"]["test"]["pages"]
    dla("augment", "real:test", "--config", PHOTOS, "-n", 2 * tested, "--seed", 7001, "--name", "photo-test")
    dla("synth", "--split", "median", "--sample", "shuffle", "-n", 2000)
    dla("augment", "--preset", "scene")

    names = []
    for task in ("aabb", "obb"):
        for data in (["real"], ["real", "scene"]):
            names.append(name := f"{task}-{'-'.join(data)}-{arguments.pages}")
            sources = [word for one in data for word in ("--data", one)]
            dla.train_once(name, "--init", "random", "--task", task, *sources, "--pages", arguments.pages)

    columns = {
        f"{title}, {geometry}": dla("eval", *names, "--on", on, "--geometry", geometry)["models"]
        for title, on in (("Flat", "real:test"), ("Photos", "photo-test:test"))
        for geometry in ("box", "obb")
    }
    print(f"| mAP50-95 | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for row, name in enumerate(names):
        print(f"| {name} | " + " | ".join(f"{models[row]['map50_95']:.3f}" for models in columns.values()) + " |")


if __name__ == "__main__":
    main()
