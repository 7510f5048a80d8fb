"""The main job through the Python API: `python examples/main_job.py labels/ --minutes 15`."""

import argparse

from dla_cli import api


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", default="demo:pages", help="labelled pages, in any format")
    parser.add_argument("--workspace")
    parser.add_argument("--synthetic", type=int, help="pages to synthesise")
    parser.add_argument("--minutes", type=float, default=5)
    arguments = parser.parse_args()
    workspace = arguments.workspace

    api.ingest(arguments.source, workspace=workspace)
    api.split(workspace=workspace)
    api.synth(n=arguments.synthetic, force=True, workspace=workspace)
    name = api.train(minutes=arguments.minutes, workspace=workspace)["name"]

    scores = api.evaluate(name, workspace=workspace).results[0].headline
    print(f"{name}: mAP50 {scores['map50']:.3f}, mAP50-95 {scores['map50_95']:.3f} on held-out pages")

    for page in api.order(api.predict(on="real:test", model=name, workspace=workspace)):
        print(page.id, *(block.label for block in page.blocks))


if __name__ == "__main__":
    main()
