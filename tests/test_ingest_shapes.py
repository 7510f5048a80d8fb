"""Page shapes through `dla ingest`, `dla split` and `dla export`."""

import csv
import json
import shutil
from collections import Counter
from pathlib import Path

import pymupdf
import pytest
from label_files import BOXES, labelme, picture, put, regions, sample, stored

from dla_cli.formats import read_labels
from dla_cli.page import Block, Page
from dla_cli.reporter import Reporter
from dla_cli.shapes import SHAPES
from dla_cli.split.assign import assign

THREE = {"a": "C", "b": "L-mirror", "c": None}
GUESS = {"shape": "U", "shape_scores": {"U": 0.8, "O": 0.2}}


def pictures(*paths):
    for seed, path in enumerate(paths):
        picture(path, seed, (16, 12))


def shapes():
    return {page.id: page.given_shape for page in stored()}


def summary_of(result):
    return json.loads(result.stdout)


def table_of(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.fixture
def abc():
    pictures("src/a.png", "src/b.png", "src/c.png")


def test_only_the_word_unlabelled_withdraws_a_shape_and_older_files_do_not_undo_that(dla, abc):
    def ingest(table, shape, *options, code=0):
        Path(table).write_text(f"file,shape\n{'images' if '/' in table else 'src'}/a.png,{shape}\n")
        result = dla("ingest", Path(table).parent if "/" in table else table, *options, code=code)
        return shapes()["a"], result.stderr

    assert ingest("first.csv", "C")[0] == ingest("first.csv", "", "--replace")[0] == "C"
    kept, message = ingest("other.csv", "unlabelled", code=3)
    assert kept == "C" and "'C', not 'unlabelled'" in message

    dla("export", "--to", "shapes", "-o", "out")
    assert ingest("out/shapes.csv", "Unlabelled")[0] is None
    assert ingest("first.csv", "C")[0] is None
    assert ingest("other.csv", "O")[0] == ingest("out/shapes.csv", "unlabelled")[0] == "O"
    assert ingest("other.csv", "unlabelled")[0] is None


@pytest.mark.parametrize(
    "table",
    [
        "file,shape\na.png,C\nb.png,L-mirror\nc.png,\n",
        '\ufeff"File Name";"Class"\r\n"a.png";"c"\r\n;\r\n\r\n" b.png " ; l_mirror \r\nc.png;\r\n',
        "sep=;\nfile;shape;note\na.png;C;1,5, or 2\nb.png;L mirror\nc.png",
        "My pages\n\nNo.\tLABEL\twidth\tImage\n1\tC\t16\ta\n2\tL-mirror\t16\tb\n3\t\t16\tc\n",
        "a.png,C\nb.png,L-mirror\nc.png,\n",
        "C;a;good\nL-mirror;b;torn, stained\n;c;\n",
        "Datei;Form\nC:\\Users\\me\\a.png;C\nscans\\B.PNG;L-mirror\nc.png;\n",
        "ID,Scan file,Shape\n1,a.png,C\n2,b.png,L-mirror\n3,c.png,n/a\n",
        "file,shape\na.png,C\nb.png,L-mirror\nc.png,?\n",
        'file,shape,note\na.png,C,"two\nlines"\nfile,shape,note\nb.png,L-mirror,\na.png,c,\nc.png,,\n',
    ],
)
@pytest.mark.parametrize("source", ["src", "src/labels.csv"])
def test_a_table_as_spreadsheets_save_it(dla, abc, table, source):
    Path("src/labels.csv").write_bytes(table.encode())
    dla("ingest", source)
    assert shapes() == THREE
    assert {page.labels for page in stored()} == {"none"}


def test_a_table_gives_pages_of_a_pdf_and_documents_and_splits(dla):
    with pymupdf.open() as document:
        for width in (20, 30, 40):
            document.new_page(width=width, height=20)
        document.save("d.pdf")
    pictures("a.png")
    put("s.csv", "file,page,shape,book,split\nd.pdf,3.0,O,,\nd,1,U,,\na.png,12r,U,Berakhot,valid\nd.pdf,4,O\nd.pdf,,O")
    error = dla("ingest", "s.csv", code=3).stderr
    assert "row 5: it names page 4 of d.pdf, which has 3" in error and "row 6: it names no page" in error
    found = [(page.id, page.shape, page.document, page.split) for page in stored()]
    assert found == [("a", "U", "Berakhot", "val"), ("d-0001", "U", "d", None), ("d-0003", "O", "d", None)]
    dla("ingest", put("t.csv", "d.pdf,2,7\nd.pdf,1,x\n"), "--name", "headless")
    assert [(page.id, page.shape) for page in stored("headless")] == [("d-0001", "x"), ("d-0002", "7")]


@pytest.mark.parametrize(
    ("rows", "words", "c"),
    [
        ("c.png,C-miror", "row 4: 'C-miror' is not one of the shapes C, C-mirror, L,", None),
        ("c.png,O\ngone.png,O", "row 5: its image is missing: gone.png", "O"),
        ("c.png,O\n,O", "row 5: it gives the shape 'O' to no image", "O"),
        ("c.png,O\nc,U", "row 4: it gives c.png the shape 'O', and row 5 gives it 'U'", None),
    ],
)
def test_a_bad_row_is_named_and_the_others_go_in(dla, abc, rows, words, c):
    put("src/s.csv", f"file,shape\na.png,C\nb.png,L-mirror\n{rows}\n")
    assert f"src/s.csv, {words}" in dla("ingest", "src", code=3).stderr
    assert shapes() == THREE | {"c": c}


def test_a_missing_image_is_not_found_in_another_class_folder(dla):
    pictures("src/C/1.png", "src/L/2.png")
    put("src/s.csv", "C/1.png,C\nC/2.png,C\nL/2.png,L\n")
    assert "missing: C/2.png" in dla("ingest", "src", code=3).stderr
    assert shapes() == {"1": "C", "2": "L"}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("file,shape\na.png,étroit\n".encode("cp1252"), "CSV UTF-8"),
        ("file\tshape\r\na.png\tC\r\n".encode("utf-16"), "CSV UTF-8"),
        (b'file,shape,note\na.png,C,"torn\nb.png,L,\n', "a quote in row 2 is never closed"),
        (b"a.png,C,L\nb.png,U,U\n", "columns 2 and 3 both hold shapes"),
        (b"file,width\na.png,16\n", "`file` and `shape`"),
    ],
)
def test_a_table_that_cannot_be_read_is_refused(dla, abc, content, words):
    Path("src/s.csv").write_bytes(content)
    assert words in dla("ingest", "src/s.csv", code=1).stderr
    assert not Path("dla-work").exists()


@pytest.mark.parametrize(
    "table", ["filename,class,xmin,ymin\np.png,C,1,1\n", "file,category\np.png,invoice\n", "a,b\n1,caf\udce9\n"]
)
def test_other_tables_beside_labels_are_left_alone(dla, table):
    sample("coco")
    Path("src/meta.csv").write_bytes(table.encode(errors="surrogateescape"))
    assert "tables with no columns" in dla("ingest", "src").stdout
    assert shapes() == {"p": None}


@pytest.mark.parametrize("own", [("spread", "Plain", "plain"), ("y", "n", "y"), ("a", "b", "c"), ("0", "1", "2")])
def test_a_scheme_of_ones_own_passes_and_then_knows_its_slips(dla, abc, own):
    dla("ingest", put("src/s.csv", "".join(f"{name}.png,{shape}\n" for name, shape in zip("abc", own, strict=True))))
    assert list(shapes().values()) == [shape.replace("plain", "Plain") for shape in own]
    picture("src/d.png", 9)
    assert "'new' is not one of" in dla("ingest", put("src/t.csv", "d.png,new"), code=3).stderr
    dla("ingest", "src/t.csv", "--map", put("map.yaml", '"new": "new"'))
    assert shapes()["d"] == "new"


def test_the_map_renames_and_drops_shapes_and_is_kept_to(dla, abc):
    put("src/s.csv", "a.png,wrap\nb.png,corner\nc.png,unsure\n")
    summary = summary_of(dla("ingest", "src", "--json", "--map", put("m.yaml", "wrap: c\ncorner: l mirror\nunsure:")))
    assert (shapes(), summary["shapes"]) == (THREE, {"C": 1, "L-mirror": 1})
    assert all("has one page" in warning for warning in summary["warnings"]) and len(summary["warnings"]) == 2
    assert "3 unchanged" in dla("ingest", "src/s.csv").stdout


@pytest.mark.parametrize("layout", ["{shape}", "wrapper/{split}/{shape}", "images/{shape}"])
@pytest.mark.parametrize("zipped", [False, True])
def test_folders_of_the_papers_classes_need_no_flag_and_are_no_documents(dla, layout, zipped):
    places = [("train", "C", "001"), ("train", "C", "C_002"), ("test", "l_mirror", "003"), ("test", "unsorted", "x")]
    pictures(*(f"src/{layout.format(split=split, shape=shape)}/{name}.png" for split, shape, name in places))
    dla("ingest", shutil.make_archive("set", "zip", "src") if zipped else "src")
    assert shapes() == {"001": "C", "C_002": "C", "003": "L-mirror", "x": None}
    assert all(page.document == page.id for page in stored())
    assert {page.split for page in stored()} == ({"train", "test"} if "split" in layout else {None})


@pytest.mark.parametrize("layout", ["{book}/{shape}", "{shape}/{book}"])
def test_class_folders_and_book_folders_nest_either_way(dla, layout):
    pictures(*(f"src/{layout.format(book=book, shape=shape)}/1.png" for book in ("one", "two") for shape in "CO"))
    dla("ingest", "src")
    assert sorted((page.document, page.shape) for page in stored()) == [(b, s) for b in ("one", "two") for s in "CO"]


def test_other_folders_are_books_until_the_user_says_otherwise(dla):
    pictures("src/A/1.png", "src/B/2.png", "src/C/3.png")
    assert "--format shapes" in dla("ingest", "src").stdout
    assert [(page.document, page.shape) for page in stored()] == [("A", None), ("B", None), ("C", None)]
    dla("ingest", "src", "--format", "shapes")
    assert [(page.document, page.shape) for page in stored()] == [("1", "A"), ("2", "B"), ("3", "C")]
    shutil.move("src/B/2.png", "src/C")
    dla("ingest", "src")
    assert shapes() == {"1": "A", "2": "C", "3": "C"}
    assert "no page shapes" in dla("ingest", "src/A", "--format", "shapes", "-w", "new", code=1).stderr


def test_a_file_moved_to_another_class_folder_is_corrected_not_doubled(dla):
    pictures("src/C/a.png", "src/L/b.png", "src/c.png", "src/rejects/d.png", "src/C/e.png")
    assert "folder of no known class" in dla("ingest", "src").stdout
    for name in ("C/a.png", "c.png"):
        shutil.move(f"src/{name}", "src/L")
    assert "2 updated" in dla("ingest", "src").stdout
    assert shapes() == {"a": "L", "b": "L", "c": "L", "d": None, "e": "C"}
    shutil.copy("src/L/a.png", "src/C")
    assert "the same pixels, but the shapes L and C" in dla("ingest", "src").stdout


@pytest.mark.parametrize("order", [("src/p.json", "s.csv"), ("s.csv", "src/p.json")])
def test_shapes_and_blocks_are_independent(dla, order):
    own = sample("labelme")
    put("s.csv", "src/p.png,O")
    for source in (*order, order[0]):
        dla("ingest", source)
    assert [(page.labels, regions(page), page.shape) for page in stored()] == [("given", BOXES, "O")]
    dla("ingest", put(own, labelme(boxes=BOXES[:1])))
    assert shapes() == {"p": "O"}
    dla("ingest", put("s.csv", "src/p.png,U"))
    assert [(regions(page), page.shape) for page in stored()] == [(BOXES[:1], "U")]


def test_a_given_shape_yields_to_its_own_table_but_not_to_a_gap_a_guess_or_another_table(dla, abc):
    dla("ingest", put("src/s.csv", "a.png,C\nb.png,L\nc.png,\n"))
    dla("ingest", put("src/s.csv", "a.png,\nb.png,L-mirror\n"))
    guesses = "".join(json.dumps({"image": f"src/{name}.png", "blocks": [], **GUESS}) + "\n" for name in "ac")
    dla("ingest", "-", "--replace", "--map", put("m.yaml", "U: O"), stdin=guesses)
    assert shapes() == THREE and stored()[2].shape == "O"
    other = put("t.csv", "src/a.png,O\nsrc/c.png,O\n")
    assert "has the shape 'C', not 'O'" in dla("ingest", other, code=3).stderr
    assert shapes() == THREE | {"c": "O"}
    dla("ingest", other, "--replace")
    assert shapes()["a"] == "O"


def test_the_loop_through_a_table(dla, abc):
    dla("ingest", put("src/s.csv", "a.png,C\nb.png,L\nc.png,\n"))
    dla("ingest", "-", stdin=json.dumps({"image": "src/c.png", "blocks": [], **GUESS}))
    for output in ("old", "out"):
        dla("export", "--to", "shapes", "-o", output)
    dla("export", "-o", "old.jsonl")
    assert table_of("out/shapes.csv")[::3] == [
        ["file", "shape", "guess", "confidence"],
        ["images/c.png", "", "U", "80%"],
    ]
    assert "3 unchanged" in dla("ingest", "out").stdout
    put("out/shapes.csv", "file;shape;guess\nimages/a.png;C;\nimages/b.png;L-mirror;\nimages/c.png;U;U\n")
    dla("ingest", "out")
    for older in ("old", "old.jsonl", "src"):
        assert "corrected since" in dla("ingest", older).stdout
        assert shapes() == THREE | {"c": "U"}
    dla("export", "--to", "shapes", "-o", "new")
    dla("ingest", put("new/shapes.csv", "images/b.png,L\n"))
    assert shapes() == THREE | {"b": "L", "c": "U"}


@pytest.mark.parametrize("to", ["shapes", "jsonl"])
def test_awkward_names_stay_text_and_come_back(dla, to):
    own = ["=1+1", "007", "'x", 'a,"b"', "שער"]
    pictures(*(f"src/{shape}/={index}.png" for index, shape in enumerate(own)))
    dla("ingest", "src", "--format", "shapes")
    dla("export", "--to", to, "-o", f"out.{to}")
    dla("ingest", f"out.{to}", "-w", "again")
    assert {page.id: page.shape for page in stored(root="again")} == shapes()
    assert sorted(shapes().values()) == sorted(own)
    if to == "shapes":
        assert all(cell[0].isalpha() or cell[0] == "'" for row in table_of("out.shapes/shapes.csv") for cell in row)


def test_other_writers_say_that_they_drop_shapes_and_their_return_keeps_them(dla):
    sample("voc")
    dla("ingest", put("s.csv", "src/p.png,O"))
    assert "--to shapes" in dla("export", "--to", "coco", code=1).stderr
    dla("ingest", "src")
    assert summary_of(dla("export", "--to", "labelme", "-o", "out", "--json"))["dropped"] == {"page shapes": 1}
    assert summary_of(dla("export", "--to", "shapes", "--json"))["dropped"] == {"regions": 2}
    dla("ingest", put("out/p.json", labelme(boxes=BOXES[:1])), "real-shapes")
    assert [(regions(page), page.shape) for page in stored()] == [(BOXES[:1], "O")]


def test_shapes_are_read_as_truth_without_images():
    pictures("src/u_inverted/a.png")
    table = put("s.csv", "file,page,shape\nx\\a.png,,c\nd.pdf,2,own\nb.png,,\n")
    found = [(page.id, page.shape) for path in (table, Path("src")) for page in read_labels(path, Reporter())]
    assert found == [("a", "C"), ("d-0002", "own"), ("a", "U-inverted")]


def shaped(shapes, per_document=1):
    return [
        Page(document=str(index // per_document), labels="none", shape=shape, blocks=[])
        for index, shape in enumerate(shapes)
    ]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("counts", "per_document"), [([3] * 8, 1), ([60, 30, 20, 12, 9, 9, 9, 9], 3)])
def test_every_shape_reaches_every_split(seed, counts, per_document):
    pages = shaped([shape for shape, count in zip(SHAPES, counts, strict=True) for _ in range(count)], per_document)
    splits, _ = assign(pages, (0.8, 0.1, 0.1), "document", seed, {})
    assert len({(page.shape, split) for page, split in zip(pages, splits, strict=True)}) == 24
    assert Counter(splits)["train"] >= sum(counts) - 2 * 9 * per_document


def test_a_few_pages_with_blocks_reach_every_split_among_many_shapes():
    pages = shaped("CO" * 20)
    pages[:3] = [page.but(labels="given", blocks=[Block(label="text", bbox=(0, 0, 1, 1))]) for page in pages[:3]]
    splits, _ = assign(pages, (0.8, 0.1, 0.1), "document", 0, {})
    assert set(splits[:3]) == {"train", "val", "test"}
    assert Counter(splits) == {"train": 32, "val": 4, "test": 4}


def test_a_slip_in_many_rows_is_named_once(dla, abc):
    dla("ingest", put("src/s.csv", "a.png,C-mirror\n"))
    (line,) = dla("ingest", put("src/t.csv", "b.png,C-miror\nc.png,C-miror\n"), code=3).stderr.splitlines()
    assert "row 1: 'C-miror', here and on 1 more" in line and "Write 'C-mirror'" in line


def test_pages_with_only_a_shape_are_split_and_lead_to_the_masks(dla):
    pictures(*(f"src/{shape}/{index}.png" for index, shape in enumerate("CCCCCLLO")))
    assert summary_of(dla("ingest", "src", "--json"))["next"] == "dla split"
    summary = summary_of(dla("split", "--json"))
    assert summary["next"] == "dla augment --preset separators"
    assert set(summary["splits"]["train"]["shapes"]) == set("CLO")
    assert all(part["labelled"] == part["pages"] for part in summary["splits"].values())
    assert "'O' has one page" in summary["notes"][0] and "have no shape L" in summary["notes"][1]
