"""What a few labelled pages give, with and without `dla synth`, on the held-out pages of a workspace.

    dla ingest LABELS -w WORKSPACE && dla split -w WORKSPACE
    python benchmarks/few_pages_study.py WORKSPACE --seeds 0 1 2 --only synth       # the main job
    python benchmarks/few_pages_study.py WORKSPACE --init random --minutes 5        # the gain of synthesis
    python benchmarks/few_pages_study.py WORKSPACE --labelled 10 20 40 --pages 3000 # accuracy against labelled pages

A budget in minutes needs an idle machine. Fewer labelled pages are taken from each document in turn, and go to
`WORKSPACE-10` and so on, with all the validation and test pages. Finished models are reused, and others resumed.
"""

import random
from collections import Counter
from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import mean

from commands import Commands, print_table, study_parser

from dla_cli.workspace import Selection, Workspace


def with_fewer(dla: Commands, count: int) -> Commands:
    """A copy of the workspace's real pages. A smaller count's training pages are among a larger one's."""
    workspace, seen = Workspace(dla.workspace.absolute()), Counter()
    pages = list(workspace.pages(Selection("real")))
    train = [page for page in pages if page.split == "train"]
    random.Random(0).shuffle(train)

    def turn(page) -> int:
        seen[page.document] += 1
        return seen[page.document]

    kept = sorted(train, key=turn)[:count] + [page for page in pages if page.split != "train"]
    copy = replace(dla, workspace=Path(f"{dla.workspace}-{count}"))
    if "real" not in copy.datasets():
        labels = Path(f"{copy.workspace}.jsonl")
        labels.write_text("".join(workspace.for_caller(page).to_json() + "\n" for page in kept))
        copy("ingest", labels)
    return copy


def main() -> None:
    parser = study_parser(__doc__)
    parser.add_argument("--init", default="starter")
    parser.add_argument("--minutes", type=float, default=15)
    parser.add_argument("--pages", type=int, help="pages that each model sees, in place of --minutes")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--labelled", type=int, nargs="+", help="numbers of training pages; by default all")
    parser.add_argument("--synthetic", type=int, default=5000, help="pages to synthesise")
    parser.add_argument("--only", choices=("real", "synth"))
    given = parser.parse_args()
    whole = Commands(given.workspace, given.jobs)
    available = whole.datasets()["real"]["splits"]["train"]["pages"]
    spaces = {
        count: with_fewer(whole, count) if count < available else whole for count in given.labelled or [available]
    }
    budget = ("--pages", given.pages) if given.pages else ("--minutes", f"{given.minutes:g}")
    kinds = [given.only] if given.only else ["real", "synth"]
    if "synth" in kinds:
        for dla in spaces.values():
            replace(dla, jobs=None)("synth", "-n", given.synthetic)

    def row(count: int, seed: int, kind: str) -> list:
        dla, name = spaces[count], f"{given.init}-{kind}-{budget[1]}{budget[0][2]}-seed{seed}"
        data = ("--data", "real", "--pretrain", "none") if kind == "real" else ()
        dla.train_once(name, "--init", given.init, *data, *budget, "--seed", seed)
        seen = sum(stage["pages_seen"] for stage in Workspace(dla.workspace).model(name)[1].summary["stages"])
        raw, refined = (dla("eval", name, *more)["models"][0] for more in (["--no-refine"], []))
        return [count, kind, seed, seen, refined["map50"], raw["map50_95"], refined["map50_95"]]

    header = ["Labelled pages", "Data", "Seed", "Pages seen", "mAP50", "mAP50-95, unrefined", "mAP50-95"]
    rows = print_table(header, row, product(spaces, given.seeds, kinds), given.at_once)
    for count, kind in product(spaces, kinds):
        print(f"Mean mAP50-95, {count} pages, {kind}: {mean(row[-1] for row in rows if row[:2] == [count, kind]):.3f}")


if __name__ == "__main__":
    main()
