"""`dla ingest`: finding images, frames, page identity, drafts, limits and bad input."""

import base64
import io
import json
import shutil
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pymupdf
import pytest
from label_files import BOXES, coco, labelme, page_xml, picture, put, regions, sample, stored, voc
from PIL import Image

from dla_cli.formats.scans import Scan
from dla_cli.images import fingerprint, read_image
from dla_cli.page import Block

OTHER = [("table", (5, 5, 50, 50))]


def snapshot(root="dla-work"):
    return {path: path.read_bytes() for path in Path(root).rglob("*") if path.is_file()}


def pixels_of(page):
    return read_image(Path("dla-work", page.image))


def write_pdf(path="doc.pdf", pages=3, rotation=0, crop=None, turn=0, **options):
    with pymupdf.open() as document:
        for number in range(pages):
            page = document.new_page(width=400 + 20 * number, height=500)
            page.insert_textbox(
                (100, 150, 330, 300), f"Page {number} holds a paragraph of plain words. " * 7, rotate=turn
            )
            if crop:
                page.set_cropbox(crop)
            page.set_rotation(rotation)
        document.save(path, **options)


def test_the_few_pages_benchmark_is_read_whole(dla, shared):
    summary = json.loads(dla("ingest", shared / "ajmc/few", "--map", shared / "ajmc/classes.yaml", "--json").stdout)
    counts = [(part["pages"], part["regions"]) for part in summary["splits"].values()]
    assert counts == [(83, 492), (24, 165), (71, 411)]
    assert (len(summary["documents"]), summary["next"]) == (7, "dla synth")


def test_demo_pages_are_ingested_once(dla):
    dla("ingest", "demo:pages:2", "-j1")
    dla("ingest", "demo:pages:3", "-j1")
    assert [page.labels for page in stored()] == ["given"] * 3


@pytest.mark.parametrize(
    ("written", "real", "source"),
    [
        ("C:\\Users\\me\\scans\\p.png", "set/labels/p.png", "set"),
        ("/home/gone/p.png", "set/images/p.png", "set/labels"),
        ("..\\scans\\p.png", "set/scans/p.png", "set/labels/a.json"),
        ("P.PNG", "set/scans/p.png", "set"),
        ("p.tif", "set/p.png", "set/labels/a.json"),
        ("http://localhost/x/my%20p.png", "set/images/deep/my p.png", "set/labels"),
        ("cafe\u0301.png", "set/caf\u00e9.png", "set"),
    ],
)
def test_images_are_found_as_people_leave_them(dla, written, real, source):
    put("set/labels/a.json", coco(written))
    picture(real)
    dla("ingest", source)
    assert [(page.origin.file, regions(page)) for page in stored()] == [(str(Path(real).resolve()), BOXES)]


@pytest.mark.parametrize("layout", ["{book}/{kind}", "{kind}/{book}"])
def test_many_books_with_the_same_page_names_keep_their_own_labels(dla, layout):
    for book in range(10):
        picture(f"src/{layout.format(book=book, kind='images')}/1.png", book)
        put(f"src/{layout.format(book=book, kind='labels')}/1.txt", f"{book} .5 .5 .2 .2")
    dla("ingest", "src")
    assert [page.blocks[0].label for page in stored()] == [str(book) for book in range(10)]


def test_two_candidates_are_an_error_that_names_both(dla):
    put("src/a.json", coco("p.tif"))
    picture("src/p.png"), picture("src/p.jpg", 1)
    error = dla("ingest", "src", code=1).stderr
    assert "p.png" in error and "p.jpg" in error


def photo(turn):
    """A file whose upright picture is 200x100, with ink in the first box; and that box as stored."""
    upright = np.full((100, 200), 255, np.uint8)
    upright[10:30, 20:120] = 0
    undo = {2: 0, 3: 3, 4: 1, 5: 5, 6: 2, 7: 6, 8: 4}
    image = Image.fromarray(upright)
    image = image.transpose(undo[turn]) if turn > 1 else image
    exif, content = Image.Exif(), io.BytesIO()
    exif[0x0112] = turn
    image.save(content, "JPEG", exif=exif, quality=95)
    return content.getvalue(), image.size, image.point(lambda value: 255 - value).getbbox()


@pytest.mark.parametrize("turn", range(1, 9))
@pytest.mark.parametrize("embedded", [False, True])
def test_every_orientation_is_baked_in_and_labels_stay_on_their_ink(dla, turn, embedded):
    content = photo(turn)[0]
    put("src/p.json", labelme("p.jpg", BOXES[:1]) | {"imageData": base64.b64encode(content).decode() * embedded})
    if not embedded:
        Path("src/p.jpg").write_bytes(content)
    dla("ingest", "src")
    (page,) = stored()
    assert regions(page) == BOXES[:1]
    raw = np.asarray(Image.open(Path("dla-work", page.image)))
    assert raw.shape == (100, 200) and raw[10:30, 20:120].mean() < 10
    assert page.fingerprint == fingerprint(read_image(Path("p.jpg"), content=content)) == fingerprint(raw)


@pytest.mark.parametrize("turn", range(2, 9))
def test_labels_in_the_stored_frame_are_turned_with_the_image(dla, turn):
    content, size, box = photo(turn)
    put("src/a.json", coco("p.jpg", [("title", box)], size))
    Path("src/p.jpg").write_bytes(content)
    dla("ingest", "src", *(["--frame", "stored"] if turn < 5 else []))
    assert regions(stored()[0]) == BOXES[:1]


def test_a_swapped_size_with_upright_labels_is_told_by_the_ink_or_refused(dla):
    content, size, _ = photo(6)
    put("src/a.json", coco("p.jpg", [("title", (20, 10, 90, 30))], size))
    Path("src/p.jpg").write_bytes(content)
    assert "labels on the upright image" in dla("ingest", "src").stdout
    assert regions(stored()[0]) == [("title", (20, 10, 90, 30))]
    put("src/a.json", coco("p.jpg", [("title", (1, 1, 9, 9))], size))
    assert "--frame" in dla("ingest", "src", code=1).stderr


def test_a_declared_size_scales_the_labels_or_is_refused(dla):
    picture("src/p.png", size=(400, 200))
    put("src/a.json", coco(boxes=BOXES[:1]))
    assert "scaled" in dla("ingest", "src").stdout
    assert regions(stored()[0]) == [("title", (40, 20, 240, 60))]
    put("src/a.json", coco(size=(100, 200)))
    assert "100x200" in dla("ingest", "src", code=1).stderr


@pytest.mark.parametrize(
    ("mode", "suffix"), [("1", "tif"), ("I;16", "png"), ("CMYK", "jpg"), ("P", "png"), ("RGBA", "png")]
)
def test_image_modes_are_stored_as_a_viewer_shows_them(dla, mode, suffix):
    grey = np.full((32, 48), 255, np.uint8)
    grey[8:16] = 0
    image = Image.fromarray(grey.astype(np.uint16) * 257) if mode == "I;16" else Image.fromarray(grey).convert(mode)
    if mode == "RGBA":
        image = Image.fromarray(np.dstack([np.zeros((32, 48, 3), np.uint8), 255 - grey]))
    image.save(f"p.{suffix}")
    dla("ingest", f"p.{suffix}")
    (page,) = stored()
    assert np.abs(pixels_of(page).reshape(32, 48, -1)[..., 0].astype(int) - grey).max() < 12
    assert page.fingerprint == fingerprint(pixels_of(page))


def test_a_tiff_of_several_pages_is_one_document(dla):
    frames = [Image.open(picture(f"{seed}.png", seed)) for seed in range(3)]
    frames[0].save("fax.tif", save_all=True, append_images=frames[1:])
    dla("ingest", "fax.tif", "--pages", "2-")
    assert [(page.id, page.document) for page in stored()] == [("fax-0002", "fax"), ("fax-0003", "fax")]
    assert (pixels_of(stored()[1]) == np.asarray(frames[2])).all()


@pytest.mark.parametrize("colour", [(0, 0, 0), (1, 0, 0)])
def test_a_stored_pdf_page_has_the_pixels_that_other_commands_render(dla, colour):
    with pymupdf.open() as document:
        document.new_page(width=90, height=60).insert_text((5, 30), "Words", color=colour)
        document.save("doc.pdf")
    dla("ingest", "doc.pdf")
    (page,) = stored()
    assert page.fingerprint == fingerprint(pixels_of(page)) == fingerprint(Scan(Path("doc.pdf"), 1).load(150)[1])


def test_a_pdf_that_was_replaced_is_rendered_anew():
    for pages in (1, 2):
        write_pdf("new.pdf", pages)
        scan = Scan(Path("new.pdf").replace("doc.pdf"), pages)
        assert scan.load(72)[0].size == (380 + 20 * pages, 500)


def test_pdf_pages_by_range_and_dpi(dla):
    write_pdf()
    dla("ingest", "doc.pdf", "--dpi", 72, "--pages", "1,3")
    found = [(page.id, page.size, page.origin.page, page.origin.dpi, page.direction, page.labels) for page in stored()]
    assert found == [("doc-0001", (400, 500), 1, 72, "ltr", "none"), ("doc-0003", (440, 500), 3, 72, "ltr", "none")]
    assert "--pages" in dla("ingest", "doc.pdf", "--pages", "9", code=1).stderr
    dla("ingest", "doc.pdf", "--pages", "3-1", code=2)


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("level", [False, True])
def test_pdf_drafts_lie_on_the_ink_at_every_rotation_with_an_offset_crop_box(dla, rotation, level):
    write_pdf(pages=1, rotation=rotation, turn=rotation * level, crop=(60, 90, 380, 480))
    dla("ingest", "doc.pdf", "--prelabel", "pdf", "--dpi", 100)
    (page,) = stored()
    rows, columns = np.nonzero(pixels_of(page) < 128)
    (block,) = page.blocks
    assert (page.labels, block.label) == ("model", "text")
    assert np.allclose(block.box, (columns.min(), rows.min(), columns.max(), rows.max()), atol=7)


def test_pdf_drafts_include_a_picture_with_no_text(dla):
    write_pdf("text.pdf", pages=1)
    with pymupdf.open("text.pdf") as document:
        document[0].insert_image((100, 350, 300, 450), filename=picture("p.png"))
        document.save("doc.pdf")
    dla("ingest", "doc.pdf", "--prelabel", "pdf", "--dpi", 72)
    assert regions(stored()[0])[1:] == [("picture", (100, 350, 300, 450))]


def test_a_detector_drafts_only_the_unlabelled_pages(dla, monkeypatch):
    detector = SimpleNamespace(predict=lambda pixels: [Block(id="b0", label="text", bbox=(1, 1, 9, 9), score=0.5)])
    monkeypatch.setattr("dla_cli.detect.predict.open_detector", lambda name, workspace: (name, detector))
    sample("voc")
    picture("src/q.png", 1)
    dla("ingest", "src", "--prelabel", "mine")
    assert [(page.labels, len(page.blocks)) for page in stored()] == [("given", 2), ("model", 1)]


def test_predictions_are_ingested_from_a_pipe(dla):
    write_pdf(pages=2)
    block = {"label": "text", "bbox": [10, 10, 50, 50], "score": 0.7, "note": 1}
    page = {"id": "doc-0002", "origin": {"file": "doc.pdf", "page": 2, "dpi": 72}, "shape": "one", "blocks": [block]}
    dla("ingest", "doc.pdf", "--dpi", 72)
    dla("ingest", "-", stdin=json.dumps(page))
    first, second = stored()
    assert (first.labels, second.labels, second.shape, second.blocks[0].note) == ("none", "model", "one", 1)


def test_ingesting_again_changes_nothing_from_any_folder(dla, monkeypatch):
    sample("coco")
    dla("ingest", "src")
    before = snapshot()
    with monkeypatch.context() as inner:
        inner.chdir("src")
        assert "1 unchanged" in dla("ingest", ".", "-w", "../dla-work").stdout
    assert snapshot() == before


def test_the_bytes_are_the_same_at_any_jobs(dla):
    for seed in range(20):
        picture(f"src/p{seed}.png", seed % 15)
    results = []
    for jobs in (1, 2):
        dla("ingest", "src", "-j", jobs)
        results.append(snapshot())
        shutil.rmtree("dla-work")
    assert results[0] == results[1]


def test_other_files_are_other_pages_and_equal_pixels_share_a_split(dla):
    picture("src/train/001.png"), picture("src/test/001.png"), picture("more/001.png"), picture("more/002.png", 1)
    assert "same pixels: 1" in dla("ingest", "src").stdout
    assert [(page.id, page.split) for page in stored()] == [("001", "test"), ("001~2", "test")]
    dla("ingest", "more", "--name", "other")
    assert [(page.document, page.split) for page in stored("other")] == [("more", "test"), ("more", None)]


def test_only_folders_below_the_source_give_splits(dla):
    picture("test/valid/a.png"), picture("test/b.png", 1)
    dla("ingest", "test")
    assert {page.id: page.split for page in stored()} == {"a": "val", "b": None}


def test_a_page_takes_corrections_from_its_own_file_and_others_need_replace(dla):
    own = sample("labelme")
    dla("ingest", "src")
    put(own, labelme(boxes=BOXES[:1]))
    dla("ingest", "src")
    assert [regions(page) for page in stored()] == [BOXES[:1]]
    other = put("src/a.xml", voc(boxes=OTHER))
    assert "--replace" in dla("ingest", other, code=3).stderr
    assert [regions(page) for page in stored()] == [BOXES[:1]]
    summary = json.loads(dla("ingest", other, "--replace", "--json").stdout)
    assert ([regions(page) for page in stored()], summary["classes"]) == ([OTHER], {"table": 1})


def test_missing_or_drafted_labels_never_replace_given_ones(dla):
    sample("yolo")
    picture("src/q.png", 1)
    put("src/q.txt", "0 .5 .5 .2 .2")
    dla("ingest", "src")
    Path("src/p.txt").unlink()
    for source in ("src", "src/p.png", put("draft.json", coco("src/p.png", OTHER, score=0.9))):
        dla("ingest", source, "--replace")
        assert regions(stored()[0]) == BOXES


def test_documents_come_from_names_or_the_pattern(dla):
    for seed, name in enumerate(["x/a_p1.png", "x/a_p2.png", "y/b-07.png"]):
        picture(f"src/{name}", seed)
    assert "a (2), b (1)" in dla("ingest", "src").stdout
    dla("ingest", "src", "--document", r"([^/]+)/[^/]+$")
    dla("ingest", "src")
    assert [page.document for page in stored()] == ["x", "x", "y"]
    dla("ingest", "src", "--document", "(", code=2)


def test_the_map_renames_and_drops_and_sources_match_by_name(dla):
    sample("voc", "a")
    sample("coco", "b", "q", [("Text", (1, 1, 9, 9)), ("Fig:1", (1, 1, 9, 9)), ("junk", (1, 1, 9, 9))])
    put("map.yaml", '"Fig:*": figure\njunk: null\ntypo: text\n')
    summary = json.loads(dla("ingest", "a", "b", "--map", "map.yaml", "--json").stdout)
    assert summary["classes"] == {"text": 2, "title": 1, "figure": 1}
    assert summary["renamed"] == {"Text": "text", "Fig:1": "figure", "junk": None}
    warnings = " ".join(summary["warnings"])
    assert "a has no figure" in warnings and "b has no title" in warnings and "'typo'" in warnings


def test_accents_are_one_class_however_they_are_composed(dla):
    sample("voc", boxes=[("l\u00e9gende", (1, 1, 9, 9)), ("le\u0301gende", (1, 1, 9, 9))])
    assert json.loads(dla("ingest", "src", "--json").stdout)["classes"] == {"l\u00e9gende": 2}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such names")
def test_file_names_that_are_not_utf8_stay_apart(dla):
    picture("d\udce9/\udce8.png"), picture("d\udce9/\udce9.png", 1)
    dla("ingest", "d\udce9")
    assert len(stored()) == 2


@pytest.mark.parametrize(("pdf", "number"), [("doc.pdf", 3), ("origin.pdf", 1)])
def test_mineru_run_on_a_range_labels_the_right_page(dla, pdf, number):
    blocks = [{"type": "text", "bbox": [0.1, 0.1, 0.5, 0.5]}]
    put("out/model_output.json", {"schema": "docvortex.model", "pages": [blocks], "page_index_map": [2]})
    write_pdf(f"out/{pdf}", pages=number)
    dla("ingest", "out", "--dpi", 30)
    assert [page.origin.page for page in stored() if page.blocks] == [number]


def test_a_long_pdf_is_rendered_alike_in_processes(dla):
    write_pdf(pages=64)
    for jobs in (1, 2):
        dla("ingest", "doc.pdf", "--dpi", 20, "-j", jobs, "-w", jobs)
    assert stored(root="1") == stored(root="2")


def truncated_image():
    Path("bad.jpg").write_bytes(picture("whole.jpg").read_bytes()[:3000])
    return "bad.jpg"


def encrypted_pdf():
    write_pdf("bad.pdf", encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="secret")
    return "bad.pdf"


def beside_an_image(name, content):
    picture("bad/p.png", 5)
    put(f"bad/{name}", content)
    return "bad"


def zipped(name, content):
    with (
        zipfile.ZipFile("bad.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open(name, "w") as member,
    ):
        member.writelines(content)
    return "bad.zip"


def huge_image():
    content = bytearray(picture("whole.bmp").read_bytes())
    content[18:26] = (13100).to_bytes(4, "little") * 2
    Path("bad.bmp").write_bytes(content)
    return "bad.bmp"


ENTITY = '<!DOCTYPE a [<!ENTITY e SYSTEM "secret.txt">]>'


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (truncated_image, "damaged"),
        (encrypted_pdf, "encrypted"),
        (huge_image, "limit of 170 megapixels"),
        (lambda: "bad", "cannot be read"),
        (lambda: put("bad/notes.md", "hello").parent, "no pages"),
        (lambda: put("bad.zip", "not a zip"), "cannot be unpacked"),
        (lambda: beside_an_image("a.json", '{"images": [\n{'), "broken at line 2"),
        (lambda: beside_an_image("a.json", "[" * 100_000), "limit on nesting"),
        (lambda: beside_an_image("p.xml", "<a>" * 1000), "XML is broken"),
        (lambda: beside_an_image("p.xml", ENTITY + voc(boxes=[("&e;", (1, 1, 9, 9))])), "entities"),
        (lambda: beside_an_image("p.xml", page_xml(boxes=[("a", (300, 300, 400, 400))])), "off the page"),
        (lambda: beside_an_image("p.txt", "0 .5 .5 .1 .1\n" * 20_001), "limit of 20,000 regions"),
        (lambda: put("bad.yaml", "names: " + "[" * 100_000), "nest"),
        (lambda: zipped("../escaped.txt", [b"x"]), "leads out"),
        (lambda: zipped("a.json", [bytes(10**6)] * 201), "unpacks past the limit"),
    ],
)
def test_bad_input_is_named_and_the_workspace_stays_as_it_was(dla, make, words):
    sample("voc")
    dla("ingest", "src")
    before, source = snapshot(), make()
    error = dla("ingest", source, code=1).stderr
    assert words in error and "bad" in error
    assert snapshot() == before
    assert not list(Path().rglob("escaped.txt"))


def test_good_pages_go_in_beside_bad_ones_with_exit_code_3(dla):
    sample("coco", boxes=[*BOXES, ("text", (500, 0, 600, 50))])
    error = dla("ingest", "src", truncated_image(), "nowhere", code=3).stderr
    assert all(name in error for name in ("1 of its 3 regions lie off the page", "bad.jpg", "nowhere"))
    assert [regions(page) for page in stored()] == [BOXES]


def test_a_zip_takes_no_image_from_outside_itself(dla):
    outside = picture("private/p.png").resolve()
    assert "missing" in dla("ingest", zipped("a.json", [json.dumps(coco(str(outside))).encode()]), code=1).stderr
    assert not Path("dla-work").exists()


def test_a_full_disk_leaves_the_workspace_as_it_was(dla, monkeypatch):
    sample("voc")
    dla("ingest", "src")
    before = snapshot()
    picture("src/q.png", 1)

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    assert "disk is full" in dla("ingest", "src", code=1).stderr
    assert snapshot() == before
