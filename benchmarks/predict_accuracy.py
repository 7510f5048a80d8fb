"""What the compiled runtime costs in mAP50-95, beside the same detector in torch at 32 bits.

python benchmarks/predict_accuracy.py [MODEL...] [-w WORKSPACE] [--on real:val]
"""

import argparse
from pathlib import Path

from dla_cli.detect.detector import Detector
from dla_cli.detect.predict import SCORING_FLOOR, open_detector
from dla_cli.images import read_image
from dla_cli.metrics.detection import score_detections
from dla_cli.workspace import Selection, Workspace


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", default=[None], help="names or files; by default the newest detector")
    parser.add_argument("-w", "--workspace", type=Path, default=Path("dla-work"))
    parser.add_argument("--on", type=Selection.parse, default="real:val")
    arguments = parser.parse_args()
    workspace = Workspace(arguments.workspace)
    pages = [(page, read_image(workspace.image(page))) for page in workspace.pages(arguments.on)]
    print(f"{len(pages)} pages of {arguments.on}\n{'model':28}{'edges':>9}{'torch':>9}{'compiled':>10}{'change':>9}")
    for model in arguments.models:
        name, compiled = open_detector(model, workspace.root, "cpu")
        geometry = "obb" if compiled.task == "obb" else "box"
        for refine in (True, False):
            scores = []
            for detector in (Detector.load(compiled.path), compiled):
                pairs = [(p, p.but(blocks=detector.predict(pixels, SCORING_FLOOR, refine))) for p, pixels in pages]
                scores.append(score_detections(pairs, geometry).map50_95)
            edges = "refined" if refine else "raw"
            print(f"{Path(name).name:28}{edges:>9}{scores[0]:9.4f}{scores[1]:10.4f}{scores[1] - scores[0]:+9.4f}")


if __name__ == "__main__":
    main()
