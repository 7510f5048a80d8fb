"""Trains the starter, the detector that ships in the package, on pages that `dla` typesets and on nothing else.

    python starter/make.py WORK_FOLDER

It takes about an hour and a half on one core. Run it again with the same folder to go on after an interruption.
"""

import argparse
import sys
from pathlib import Path

from pretrain import SEED, pretrain

from dla_cli import api
from dla_cli.detect.detector import Detector
from dla_cli.images import encode
from dla_cli.learning.machine import Machine
from dla_cli.models import STARTER
from dla_cli.reporter import Reporter
from dla_cli.typeset import varied_page
from dla_cli.workspace import Workspace

_FIRST = 1_000_000  # beyond the pages of pre-training
_TRAIN, _VAL = 1200, 200


class _Printing(Reporter):
    def note(self, message: str) -> None:
        print(message, file=sys.stderr)


def _typeset(folder: Path, share: float) -> Path:
    """Labelled pages, as a file that `ingest` reads."""
    folder.mkdir(exist_ok=True)
    splits = ["train"] * round(_TRAIN * share) + ["val"] * round(_VAL * share)
    with (folder / "pages.jsonl").open("w") as file:
        for index, split in enumerate(splits, _FIRST):
            page, pixels = varied_page(index, SEED)
            (folder / f"{index}.jpg").write_bytes(encode(pixels))
            print(page.but(image=f"{index}.jpg", split=split).to_json(), file=file)
    return folder / "pages.jsonl"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--output", type=Path, help="by default the package's file; a trial's stays in its folder")
    parser.add_argument("--share", type=float, default=1.0, help="of all page counts, for a trial")
    parser.add_argument("--jobs", type=int)
    given = parser.parse_args()
    if given.share != 1:
        given.folder /= f"trial-{given.share:g}"
    given.output = given.output or (STARTER if given.share == 1 else given.folder / STARTER.name)
    given.folder.mkdir(parents=True, exist_ok=True)
    pretrained, workspace, reporter = given.folder / "pretrained.pt", given.folder / "workspace", _Printing()
    if not pretrained.exists():
        machine = Machine.prepare(jobs=given.jobs)
        pretrained.write_bytes(pretrain(given.folder / "state.pt", machine, reporter, given.share).to_bytes())

    # An ordinary short run ends it, which also fits the edge finder and chooses the classes to refine.
    common = {"jobs": given.jobs, "workspace": workspace, "reporter": reporter}
    api.ingest(_typeset(given.folder / "pages", given.share), **common)
    resume = bool(Workspace(workspace).unfinished_runs())
    made = api.train(init=pretrained, epochs=1, lr=0.0002, resume=resume, **common)
    detector = Detector.load(Path(made["file"]))
    detector.trained_on = detector.validated_on = frozenset()  # these guard users' pages, and it has seen none
    given.output.write_bytes(detector.to_bytes())
    print(f"{given.output}: {given.output.stat().st_size:,} bytes; {made['validation']}; {made['refinement']}")


if __name__ == "__main__":
    main()
