"""The main job through the Python API: `python examples/main_job.py labels/ --minutes 15`."""

import argparse

from dla_cli.detect.options import TrainOptions
from dla_cli.detect.predict import open_detector
from dla_cli.detect.train import train
from dla_cli.evaluate.models import evaluate_models
from dla_cli.images import read_image
from dla_cli.ingest.step import ingest
from dla_cli.order import order_page
from dla_cli.split.step import split
from dla_cli.synth.step import synthesise
from dla_cli.workspace import Selection, Workspace


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", default="demo:pages", help="labelled pages, in any format")
    parser.add_argument("--workspace", default="dla-work")
    parser.add_argument("--synthetic", type=int, default=2000, help="pages to synthesise")
    parser.add_argument("--minutes", type=float, default=5)
    arguments = parser.parse_args()

    ingest([arguments.source], arguments.workspace)
    split(arguments.workspace)
    workspace = Workspace(arguments.workspace)
    synthesise(workspace, count=arguments.synthetic, force=True)
    name, _ = train(workspace, TrainOptions(init="random", minutes=arguments.minutes))

    scores = evaluate_models(workspace, [name]).results[0].scores
    print(f"{name}: mAP50 {scores.map50:.3f}, mAP50-95 {scores.map50_95:.3f} on held-out pages")

    _, detector = open_detector(name, workspace.root)
    page = next(workspace.pages(Selection("real", "test")))
    blocks = detector.predict(read_image(workspace.image(page)))
    for block in order_page(page.but(blocks=blocks)).blocks:
        print(block.order, block.label, block.bbox)


if __name__ == "__main__":
    main()
