"""Damaged label files give pages or a `DlaError`, never a traceback or a hang.

`DLA_FUZZ_SECONDS` sets the processor time for each parser, so a busy machine takes longer and tries no less.
"""

import base64
import copy
import json
import os
import random
import re
import shutil
import time
from pathlib import Path

import label_files as files
import pymupdf
import pytest

from dla_cli.errors import DlaError
from dla_cli.formats import read_labels
from dla_cli.ingest.step import ingest
from dla_cli.reporter import Reporter
from dla_cli.workspace import Selection, Workspace

VALUES = [
    None, True, 0, -1, 1e-320, 0.5, 7, 10**9, 10**30, 1e308, float("nan"), "", " ", "x", "\0", "\ud800", "../..", "/",
    "a" * 5000, [], [[]], [1], [1, 2], [[1, 2]] * 3, [0] * 8, {}, {"a": 1},
]  # fmt: skip
WORDS = [b"", b"-1", b"0", b"1e-320", b"1e9", b"nan", b"9" * 5000, b"\0", b"\xff", b'"', b"<", b"&", b"\n", b"[", b"*a"]
PARSERS = [*files.WRITERS, "yolo-yaml", "zip", "marks", "shapes"]


def seeds(kind):
    """The file to damage, and contents that between them reach the parser's branches."""
    file = files.sample(kind if kind in files.WRITERS else "yolo")
    ring = [[20, 10], [90, 12], [60, 50]]
    if kind == "zip":
        return Path(shutil.make_archive("src", "zip", "src")), []
    if kind == "yolo-yaml":
        Path("src/classes.txt").unlink()
        return files.put("src/data.yaml", "path: .\ntrain: p.txt\nval: [a, b]\nnames:\n  0: &a x\n  1: *a\n"), []
    if kind == "marks":
        return files.put("src/pages.dla", '{"id": "a", "fingerprint": "0", "name": "p", "labels": "model"}\n'), []
    if kind == "shapes":
        Path("src/p.txt").unlink(), Path("src/classes.txt").unlink()
        with pymupdf.open() as document:
            document.new_page(width=20, height=20), document.new_page(width=30, height=20)
            document.save("src/d.pdf")
        tables = [
            'sep=;\r\nMy pages\r\nPage;"File name";Class;book;split\r\n;src\\p;c_mirror;a;val\r\n2.0;d.pdf;O;;\r\n',
            "p.png\t\tL\nd.pdf\t1\tU\nd.pdf\t2\t'=x\n",
            "Datei,Form,guess\np,C,L\np.png,C,L\n",
        ]
        return files.put("src/a.csv", "file,shape\np.png,plain\n"), [table.encode() for table in tables]
    image = base64.b64encode(Path("src/p.png").read_bytes()).decode()
    shapes = [
        {"label": "a", "points": ring, "shape_type": name, "mask": image} for name in ("polygon", "circle", "mask")
    ]
    box = {"x": 1, "y": 2, "rotation": 9, "labels": ["a"], "text": ["t"]}
    results = [files.studio_result(**box, **more) for more in ({"points": ring}, {"radiusX": 3, "radiusY": 4})]
    block = {"type": "table", "bbox": [1, 1, 9, 9], "blocks": [{"type": "table_body", "bbox": [1, 1, 9, 9]}]}
    origin = {"file": "p.png", "page": 1, "dpi": 72}
    more = {
        "coco": [
            files.coco(attributes={"rotation": 10}, score=0.5),
            files.coco(segmentation=[[1, 1, 9, 1, 9, 9], [20, 20, 40, 20, 30, 50]]),
            files.coco(segmentation={"size": [100, 200], "counts": [210, 5, 95, 5]}),
            files.coco(segmentation={"size": [100, 200], "counts": "b65o20"}),
        ],
        "labelme": [files.labelme("gone.png") | {"shapes": shapes, "imageData": image}],
        "label-studio": [
            files.label_studio(results=results),
            [{"image": "p.png", "label": [results[0] | results[0]["value"]]}],
        ],
        "cvat": [
            files.cvat(
                more='<mask label="d" rle="0, 3, 1, 2" left="1" top="2" width="3" height="2"/>'
                '<polygon label="b" points="1,2;30,2;30,40"/>'
            )
        ],
        "page": [
            files.page_xml(
                more='<ReadingOrder><OrderedGroup><RegionRefIndexed index="0" regionRef="r1"/>'
                "</OrderedGroup></ReadingOrder>"
            )
        ],
        "alto": [files.alto(more='<TextBlock IDNEXT="r0"><Shape><Polygon POINTS="1 1 9 1 9 9"/></Shape></TextBlock>')],
        "yolo": ["0 .1 .2 .2 .1 .3 .2 .2 .3 0.9\n1 .6 .1 .9 .1 .9 .4\n"],
        "docbank": [
            files.docbank()
            + "##LTFigure##\t1\t1\t900\t900\t0\t0\t0\tx\tfigure\n##LTLine##\t1\t5\t90\t5\t0\t0\t0\tx\ttable\n"
        ],
        "mineru": [{"pdf_info": [{"page_idx": 0, "page_size": [200, 100], "preproc_blocks": [block]}]}, [[block]]],
        "jsonl": [
            [
                {
                    "id": "p",
                    "origin": origin,
                    "width": 200,
                    "height": 100,
                    "fingerprint": "0",
                    "blocks": [{"id": 1, "polygon": ring, "order": 0}],
                }
            ]
        ],
    }
    return file, [(one if isinstance(one, str) else json.dumps(one)).encode() for one in more.get(kind, [])]


def with_another_value(value, chance):
    """Replace or remove one value somewhere inside."""
    if not value or not isinstance(value, dict | list) or chance.random() < 0.1:
        return copy.deepcopy(chance.choice(VALUES))
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if chance.random() < 0.1:
        del value[key]
    else:
        value[key] = with_another_value(value[key], chance)
    return value


def damaged(content, chance):
    if content[:1] in b"[{" and chance.random() < 0.8:
        return json.dumps(with_another_value(json.loads(content), chance)).encode()
    for _ in range(chance.randint(1, 3)):
        words = list(re.finditer(rb'[\w.]+|\w+="[^"]*"', content))
        start = chance.randrange(len(content) + 1)
        start, end = (
            chance.choice(words).span()
            if words and chance.random() < 0.7
            else (start, start + chance.choice([1, 2, 50]))
        )
        content = (
            content[:start]
            + chance.choice([*WORDS, chance.randbytes(end - start), content[start:end] * 2])
            + content[end:]
        )
    return content


def fuzz(kind, seconds, least_rounds):
    file, contents = seeds(kind)
    contents.append(file.read_bytes())
    source = file if kind in ("zip", "yolo-yaml") else Path("src")
    chance, end, outcomes = random.Random(kind), time.process_time() + seconds, []
    while len(outcomes) < least_rounds or time.process_time() < end:
        file.write_bytes(damaged(chance.choice(contents), chance))
        started, reporter = time.process_time(), Reporter()
        try:
            summary = ingest([source], jobs=1, reporter=reporter)
            assert len(list(Workspace().pages(Selection("real")))) == summary["pages"]
            read_labels(source, reporter)
        except DlaError as error:
            reporter.skip(error)
        assert time.process_time() - started < 2, file.read_bytes()
        outcomes.append(bool(reporter.skipped))
        shutil.rmtree("dla-work", ignore_errors=True)
    print(f"{kind}: {len(outcomes)} files, {sum(outcomes)} refused in part or whole")
    assert any(outcomes), "no damage was noticed"


@pytest.mark.parametrize("kind", PARSERS)
def test_damaged_files(kind):
    fuzz(kind, float(os.environ.get("DLA_FUZZ_SECONDS", 0)), least_rounds=40)


@pytest.mark.slow
@pytest.mark.parametrize("kind", PARSERS)
def test_damaged_files_at_length(kind):
    fuzz(kind, float(os.environ.get("DLA_FUZZ_SECONDS", 600)), least_rounds=40)
