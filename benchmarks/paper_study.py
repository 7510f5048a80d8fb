"""The synthesis paper's comparison: real pages alone, the `balance` baseline and the four best-fit strategies.

    dla ingest DOCBANK -w WORKSPACE && dla split -w WORKSPACE
    python benchmarks/paper_study.py WORKSPACE           # small, for a CPU
    python benchmarks/paper_study.py WORKSPACE --full    # YOLO11m, 8,000 pages, 20 epochs: for a GPU

As in the paper, each model learns from one dataset alone, and is scored on further pages made in the same way from the
same blocks. Those are not held out. It is also scored on the real test pages, which are. Finished models are reused,
and others resumed.
"""

from itertools import product

from commands import Commands, print_table, study_parser

DATASETS = {
    "real": None,
    "balance": ("--engine", "balance"),
    **{
        f"{split}-{sample}": ("--split", split, "--sample", sample)
        for split, sample in product(("constant", "median"), ("threshold", "shuffle"))
    },
}


def main() -> None:
    parser = study_parser(__doc__)
    parser.add_argument("--full", action="store_true", help="the paper's model, recipe and numbers of pages")
    parser.add_argument("--pages", type=int, default=3000, help="pages that each small model sees")
    parser.add_argument("--init", help="by default published with --full, and otherwise starter")
    parser.add_argument("--only", nargs="+", choices=DATASETS, default=list(DATASETS), help="rows; by default all")
    given = parser.parse_args()
    dla, init = Commands(given.workspace, given.jobs), given.init or ("published" if given.full else "starter")
    made, further = (8000, 1000) if given.full else (given.pages // 3, max(1, given.pages // 30))
    # The real pages are passed over as often as it takes to see as many. A count of epochs would end that run early.
    recipe = ("--preset", "paper", "--pages", 20 * made) if given.full else ("--pages", given.pages)

    def row(name: str) -> list:
        options = DATASETS[name]
        data, model = f"{name}-{made}" if options else name, f"{name}-{init}-{recipe[-1]}"
        if options:
            dla("synth", *options, "-n", made, "--name", data)
            dla("synth", *options, "-n", further, "--seed", 1, "--name", f"{data}-further")
        dla.train_once(model, "--init", init, "--data", data, "--pretrain", "none", "--val", "real:val", *recipe)
        cells = [name]
        for on, refinement in product(
            (f"{data}-further:train" if options else None, "real:test"), (["--no-refine"], [])
        ):
            score = on and dla("eval", model, "--on", on, *refinement)["models"][0]
            cells.append(f"{score['map50']:.3f} / {score['map50_95']:.3f}" if score else "")
        return cells

    columns = product(("Synthetic, NOT HELD OUT", "Real, held out"), ("unrefined", "refined"))
    print_table(["mAP50 / mAP50-95", *map(", ".join, columns)], row, zip(given.only), given.at_once)


if __name__ == "__main__":
    main()
