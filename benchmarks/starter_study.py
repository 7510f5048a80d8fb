"""The starter, with no training, beside `dla xycut` on DocBank's pages.

    dla ingest DOCBANK -w WORKSPACE
    python benchmarks/starter_study.py WORKSPACE

Both sets of classes are mapped to the eight that they share. `xycut` names no classes, so the two are also compared on
boxes alone.
"""

import tempfile
from pathlib import Path

import yaml
from commands import Commands, print_table, study_parser

SHARED = {
    "text": ("text", "paragraph", "abstract", "author", "date", "page-header", "page-footer"),
    "list": ("list", "list-item", "reference"),
    "heading": ("title", "section", "section-header"),
    "caption": ("caption",),
    "footnote": ("footnote", "footer"),
    "formula": ("formula", "equation"),
    "picture": ("picture", "figure"),
    "table": ("table",),
}
"""DocBank's classes and the starter's. DocBank's `footer` is a footnote, and its running heads are paragraphs."""


def main() -> None:
    given = study_parser(__doc__).parse_args()
    dla = Commands(given.workspace, given.jobs)
    with tempfile.TemporaryDirectory() as folder:
        classes, boxes, cut = (Path(folder, name) for name in ("classes.yaml", "boxes.yaml", "xycut.jsonl"))
        classes.write_text(yaml.safe_dump({label: name for name, labels in SHARED.items() for label in labels}))
        boxes.write_text(yaml.safe_dump({"*": "region"}))
        cut.write_bytes(dla.output("xycut", "--on", "real"))

        def row(title: str, *words: object) -> list:
            score = dla("eval", *words, "--on", "real")["models"][0]
            return [title, *(float(score[key]) for key in ("precision", "recall", "map50", "map50_95"))]

        runs = [
            ("Starter, eight classes", "starter", "--map", classes),
            ("Starter, boxes alone", "starter", "--map", boxes),
            ("`xycut`, boxes alone", "--pred", cut),
        ]
        print_table(["", "Precision", "Recall", "mAP50", "mAP50-95"], row, runs, given.at_once)


if __name__ == "__main__":
    main()
