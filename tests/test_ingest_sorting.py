"""Page shapes as librarians really sort them: in folders that change, and in tables by book."""

import json
import shutil
from pathlib import Path

import pymupdf
import pytest
from label_files import picture, put, stored
from test_ingest_shapes import GUESS, pictures, shapes

from dla_cli.workspace import Selection, Workspace
from dla_cli.workspace.lineage import with_roots


def blank_pdf(path, pages):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with pymupdf.open() as document:
        for _ in range(pages):
            document.new_page(width=20, height=20)
        document.save(path)


def move(file, to):
    Path(to).parent.mkdir(parents=True, exist_ok=True)
    shutil.move(file, to)


def test_class_folders_may_be_named_one_by_one_but_an_alphabet_is_no_classes(dla):
    pictures("src/C/1.png", "src/l/1.png", "src/unsorted/x.png", "abc/A/a.png", "abc/B/b.png", "abc/C/c.png")
    dla("ingest", *sorted(Path("src").iterdir()), "abc/C")
    assert shapes() == {"1": "C", "1~2": "L", "x": None, "c": None}
    assert [page.document for page in stored()[:2]] == ["1", "1~2"]
    assert "3 unchanged" in dla("ingest", "src").stdout


def test_a_file_that_is_renamed_as_it_moves_and_a_pdf_with_like_pages_are_not_doubled(dla):
    pictures("src/C/1.png", "src/L/1.png")
    blank_pdf("src/C/d.pdf", 2)
    dla("ingest", "src")
    move("src/C/1.png", "src/L/1 (2).png")
    move("src/C/d.pdf", "src/L/d.pdf")
    dla("ingest", "src")
    assert shapes() == dict.fromkeys(["1", "d-0001", "d-0002", "1~2"], "L")


@pytest.mark.parametrize("place", ["out", "out/images"])
def test_an_export_is_sorted_into_folders_of_ones_own_classes(dla, place):
    pictures("src/plain/a.png", "src/glossed/b.png", "src/c.png", "src/d.png")
    dla("ingest", "src", "--format", "shapes")
    dla("export", "--to", "shapes", "-o", "out")
    move("out/images/a.png", f"{place}/glossed/a.png")
    move("out/images/c.png", f"{place}/Plain/c.png")
    dla("ingest", "out")
    assert shapes() == {"a": "glossed", "b": "glossed", "c": "plain", "d": None}
    move("out/images/d.png", f"{place}/spread/d.png")
    assert "--format shapes" in dla("ingest", "out").stdout
    dla("ingest", shutil.make_archive("sent", "zip", ".", "out"), "--format", "shapes")
    assert shapes() == {"a": "glossed", "b": "glossed", "c": "plain", "d": "spread"}


def test_the_folders_of_several_exports_are_no_classes(dla):
    pictures("src/C/a.png", "src/L/b.png")
    dla("ingest", "src")
    for name in ("one", "two"):
        dla("export", "--to", "shapes", "-o", f"rounds/{name}")
    dla("ingest", "rounds", "--format", "shapes")
    assert shapes() == {"a": "C", "b": "L"}


def test_numbered_volumes_are_not_taken_for_numbered_classes(dla):
    pictures("src/1/a.png", "src/2/b.png", "volumes/1/c.png", "volumes/2/d.png")
    dla("ingest", "src", "--format", "shapes")
    dla("ingest", "volumes")
    assert shapes() == {"a": "1", "b": "2", "c": None, "d": None}


@pytest.mark.parametrize("book", ["d.pdf", "d"])
def test_a_table_of_books_and_pages_names_pages_of_pdfs(dla, book):
    blank_pdf("src/d.pdf", 2)
    pictures("src/1.png", "src/2.png")
    dla("ingest", put("src/s.csv", f"Book;Page;Layout\n{book};2;C\n{book};1;O\n"))
    assert shapes() == {"d-0001": "O", "d-0002": "C"}


@pytest.mark.parametrize("header", ["book,page,shape", "book,file,shape", "folder,file,shape"])
def test_a_row_finds_its_image_in_its_own_book_and_never_in_another(dla, header):
    pictures("src/one/001.png", "src/two/001.png", "src/two/002.png")
    table = put("src/s.csv", f"{header}\ntwo,001,L\none,001,C\none,002,O\n")
    assert "row 4: its image is missing" in dla("ingest", table, code=3).stderr
    assert [(page.document, page.shape) for page in stored()] == [("one", "C"), ("two", "L")]


def test_the_book_that_comes_with_a_first_shape_groups_pages_that_were_there(dla):
    pictures("src/a.png", "src/b.png")
    dla("ingest", "src")
    dla("ingest", put("s.csv", "file,book,shape\nsrc/a.png,Eruvin,C\nsrc/b.png,Eruvin,O\n"))
    assert {page.document for page in stored()} == {"Eruvin"}
    dla("ingest", "src", "--document", r"^(\w)$")
    dla("ingest", "s.csv")
    assert {page.document for page in stored()} == {"a", "b"}


def test_a_catalogues_types_are_no_shapes_unless_it_is_named(dla):
    pictures("src/C/a.png", "src/L/b.png")
    table = put("src/metadata.csv", "filename,title,type\na.png,One,manuscript\nb.png,Two,print\n")
    assert "metadata.csv" in dla("ingest", "src").stdout
    assert shapes() == {"a": "C", "b": "L"}
    dla("ingest", table, "--name", "types")
    assert [page.shape for page in stored("types")] == ["manuscript", "print"]


@pytest.mark.parametrize("together", [False, True])
def test_a_page_with_a_shape_is_not_presumed_empty_among_yolo_labels(dla, together):
    pictures(*(f"src/images/{name}.png" for name in "abc"))
    put("src/labels/a.txt", "0 0.5 0.5 0.5 0.5\n")
    put("src/classes.txt", "text\n")
    table = put("src/s.csv" if together else "s.csv", "file,shape\nsrc/images/b.png,O\n")
    assert "since they have a shape: 1" in dla("ingest", *[table][together:], "src").stdout
    assert {page.id: page.labels for page in stored()} == {"a": "given", "b": "none", "c": "given"}


def test_a_guess_for_a_page_with_a_given_shape_changes_nothing(dla):
    picture("src/C/a.png", 0)
    dla("ingest", "src")
    assert "1 unchanged" in dla("ingest", "-", stdin=json.dumps({"image": "src/C/a.png", "blocks": [], **GUESS})).stdout


def test_a_page_that_is_rendered_anew_is_still_the_one_that_a_model_has_seen(dla):
    blank_pdf("src/train/C/d.pdf", 1)
    lineages = []
    for dpi in (100, 200, 200):
        dla("ingest", "src", "--dpi", dpi)
        lineages += [roots for _, roots in with_roots(Workspace("dla-work"), Selection("real"))]
    assert lineages[0] < lineages[1] == lineages[2]


def test_a_shape_stays_with_its_pixels_when_the_scans_are_renumbered(dla):
    pictures("src/1.png", "src/2.png")
    dla("ingest", put("s.csv", "src/1.png,C\nsrc/2.png,O\n"))
    before = [(page.fingerprint, page.shape) for page in stored()]
    for file, to in ("23", "12"):
        move(f"src/{file}.png", f"src/{to}.png")
    assert "changed pixels: 1" in dla("ingest", "src").stdout
    assert [(page.fingerprint, page.given_shape) for page in stored()][:2] == before


def test_a_workbook_is_to_be_saved_as_csv(dla):
    assert "CSV UTF-8" in dla("ingest", put("s.xlsx", "PK"), code=1).stderr
