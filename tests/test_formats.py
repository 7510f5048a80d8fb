"""Each reader, on files as its tool writes them."""

import base64
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from label_files import (
    BOXES,
    WRITERS,
    alto,
    coco,
    cvat,
    label_studio,
    labelme,
    page_xml,
    picture,
    put,
    regions,
    sample,
    stored,
    studio_result,
    voc,
)  # fmt: skip
from pycocotools import mask as coco_mask
from shapely import Polygon

from dla_cli.formats import read_labels
from dla_cli.formats.entry import Findings, Shape
from dla_cli.formats.masks import coco_runs, rings_of_runs
from dla_cli.formats.outlines import to_blocks
from dla_cli.formats.registry import FORMATS
from dla_cli.formats.tokens import Token, merge_tokens
from dla_cli.reporter import Reporter


@pytest.fixture
def read(dla):
    """Ingest a label file beside `p.png`, and return the page and the counts by cause."""

    def run(name, content):
        picture("src/p.png")
        put(f"src/{name}", content)
        summary = json.loads(dla("ingest", "src", "--json").stdout)
        (page,) = stored()
        return page, {finding["cause"]: finding["count"] for finding in summary["findings"]}

    return run


def test_every_format_has_a_sample_and_a_name_on_the_command_line():
    from dla_cli.api.choices import LabelFormat

    assert set(WRITERS) == set(FORMATS) == set(LabelFormat.__args__) - {"shapes", "images"}


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("packing", ["folder", "file", "zip", "forced"])
def test_a_format_is_recognised(dla, kind, packing):
    file = sample(kind)
    source = {"file": file, "zip": shutil.make_archive("labels", "zip", "src")}.get(packing, "src")
    summary = json.loads(dla("ingest", source, "--json", *(["--format", kind] * (packing == "forced"))).stdout)
    assert summary["sources"][0]["formats"] == {kind: 1}
    (page,) = stored()
    assert regions(page) == BOXES
    assert page.labels == ("model" if kind == "mineru" else "given")
    assert ".staging" not in page.origin.file


@pytest.mark.parametrize("kind", WRITERS)
def test_byte_order_marks_line_ends_blank_lines_and_any_letters_change_nothing(dla, kind):
    boxes = BOXES if kind == "docbank" else [("ចំណង ជើង", BOXES[0][1]), ("ملخص", BOXES[1][1])]
    sample(kind, "мои файлы", "第 1 页", boxes)
    for file in Path("мои файлы").iterdir():
        if file.suffix != ".png":
            file.write_bytes(b"\xef\xbb\xbf\r\n" + file.read_bytes().replace(b"\n", b"\r\n\r\n"))
    Path("map.yaml").write_bytes("\ufeff\r\nملخص: ملخص\r\n".encode())
    dla("ingest", "мои файлы", "--map", "map.yaml")
    assert regions(stored()[0]) == boxes


@pytest.mark.parametrize("kind", WRITERS)
def test_labels_are_read_without_their_images(kind):
    sample(kind)
    Path("src/p.png").unlink()
    (page,) = read_labels(Path("src"), Reporter())
    scale = np.array([200, 100] * 2) / np.array([page.width or 200, page.height or 100] * 2)
    assert np.allclose([block.box * scale for block in page.blocks], [box for _, box in BOXES])


def test_coco_rotation_attribute_turns_the_box_about_its_centre(read):
    page, _ = read("a.json", coco(boxes=[("text", (80, 40, 120, 60))], attributes={"rotation": 30}))
    assert np.allclose(page.blocks[0].polygon[0], (100 - 17.32 + 5, 50 - 10 - 8.66), atol=0.02)


@pytest.mark.parametrize("ids", [(0, 1), (1, 2), (90, 5), ("a", "b")])
def test_coco_ids_may_be_any_and_survive_a_round_trip(dla, read, ids):
    content = coco()
    for number, category, annotation in zip(ids, content["categories"], content["annotations"], strict=True):
        category["id"] = annotation["category_id"] = number
    assert regions(read("a.json", content)[0]) == BOXES
    dla("export", "--to", "coco", "-o", "out")
    written = json.loads(Path("out/images/_annotations.coco.json").read_text())["categories"]
    expected = ids if ids[0] != "a" else (2, 1)
    assert {c["name"]: c["id"] for c in written} == dict(zip(("title", "text"), expected, strict=True))


def test_roboflows_unused_parent_category_is_dropped_and_named(dla, read):
    content = coco()
    for category in content["categories"]:
        category["supercategory"] = "layout"
    content["categories"].insert(0, {"id": 0, "name": "layout", "supercategory": "none"})
    assert read("_annotations.coco.json", content)[1] == {"unused parent categories dropped": 1}
    dla("export", "--to", "yolo", "-o", "out")
    assert "0: title\n  1: text\n" in Path("out/data.yaml").read_text()


@pytest.mark.parametrize("compressed", [True, False])
def test_coco_masks_become_outlines(read, compressed):
    mask = np.zeros((100, 200), np.uint8, order="F")
    mask[10:50, 20:60] = mask[30:50, 60:100] = 1
    counts = coco_mask.encode(mask)["counts"].decode()
    segmentation = {"size": [100, 200], "counts": counts if compressed else coco_runs(counts)}
    page, _ = read("a.json", coco(boxes=BOXES[:1], segmentation=segmentation))
    assert page.blocks[0].box == (20, 10, 100, 50)
    assert Polygon(page.blocks[0].polygon).area == pytest.approx(mask.sum(), abs=1)


@given(st.integers(0, 10**6))
def test_run_lengths_agree_with_pycocotools(seed):
    random = np.random.default_rng(seed)
    mask = np.asfortranarray(random.random((9, 13)) < random.uniform(0.05, 0.9), np.uint8)
    encoded = coco_mask.encode(mask)
    runs = coco_runs(encoded["counts"].decode())
    assert (np.repeat(np.arange(len(runs)) % 2, runs) == mask.ravel("F")).all()
    if points := [point[::-1] for ring in rings_of_runs(runs, 13, 9) for point in ring]:
        assert [*np.min(points, axis=0), *np.ptp(points, axis=0)] == coco_mask.toBbox(encoded).tolist()


def test_coco_polygons_of_several_parts_are_joined(read):
    parts = [[10, 10, 30, 10, 30, 30], [50, 50, 90, 50, 90, 80]]
    page, found = read("instances_val2017.json", coco(boxes=BOXES[:1], segmentation=parts))
    assert (page.blocks[0].box, page.split) == ((10, 10, 90, 80), "val")
    assert found == {"regions of several parts joined into one outline": 1}


def test_a_coco_file_with_no_annotations_labels_nothing(read):
    assert read("a.json", coco(boxes=[]))[0].labels == "none"


def test_yolo_boxes_oriented_boxes_and_polygons_may_be_mixed(read):
    put("src/data.yaml", "names: [no, 1.10, c]\ndownload: open('ran', 'w')\n")
    lines = "0 .5 .5 .2 .2\n1 .1 .2 .2 .1 .3 .2 .2 .3\n2 .6 .1 .9 .1 .9 .4\n"
    page, _ = read("p.txt", lines)
    assert regions(page) == [("no", (80, 40, 120, 60)), ("1.10", (20, 10, 60, 30)), ("c", (120, 10, 180, 40))]
    assert [len(block.polygon or ()) for block in page.blocks] == [0, 4, 3]
    assert not Path("ran").exists()


def test_yolo_lines_with_a_confidence_are_drafts(read):
    page, _ = read("p.txt", "3 .5 .5 .2 .2 0.8\n")
    assert (page.labels, page.blocks[0].label, page.blocks[0].score) == ("model", "3", 0.8)


def test_a_box_slightly_past_the_border_is_clipped_and_counted(read):
    put("src/classes.txt", "text\n")
    page, found = read("p.txt", "0 0.5 0.5 1.004 0.5\n")
    assert regions(page) == [("text", (0, 25, 200, 75))]
    assert found == {"regions clipped to the page": 1}


def test_two_class_lists_that_disagree_are_an_error(dla):
    sample("yolo")
    put("src/notes.json", {"categories": [{"id": 0, "name": "text"}, {"id": 1, "name": "title"}]})
    error = dla("ingest", "src", code=1).stderr
    assert "classes.txt" in error and "notes.json" in error


@pytest.mark.parametrize(
    "line", ["5 .5 .5 .2 .2", "0 100 50 20 20", "0 .5 .5", "text .5 .5 .2 .2", "0 0,5 0,5 0,2 0,2"]
)
def test_a_wrong_yolo_line_is_named_and_its_page_is_not_taken_as_empty(dla, line):
    sample("yolo")
    picture("src/q.png", 1)
    put("src/q.txt", line)
    assert "q.txt: line 1" in dla("ingest", "src", code=3).stderr
    assert [page.id for page in stored()] == ["p"]


@pytest.mark.parametrize("source", ["set", "set/data.yaml"])
def test_yolos_yaml_gives_splits_and_images_with_no_label_file_are_empty(dla, source):
    put("set/data.yaml", "path: C:\\old\\set\ntrain: ../a/images\nval: b/images\nnames:\n  0: text\n")
    for seed, name in enumerate(["a/images/1.png", "a/images/2.png", "b/images/1.png"]):
        picture(f"set/{name}", seed)
    put("set/a/labels/1.txt", "0 .5 .5 .2 .2")
    put("set/b/labels/1.txt", "0 .5 .5 .2 .2\n0 .1 .1 .1 .1")
    assert "taken as empty pages, as YOLO has it: 1" in dla("ingest", source).stdout
    assert [(p.split, p.labels, len(p.blocks)) for p in stored()] == [
        ("train", "given", 1),
        ("train", "given", 0),
        ("val", "given", 2),
    ]


def test_labelme_corners_may_come_in_any_order_and_other_shapes_are_counted(read):
    content = labelme(boxes=[("a", (120, 30, 20, 10)), ("b", (120, 10, 20, 30))])
    content["shapes"] += [
        {"label": "c", "points": [[50, 50], [50, 60]], "shape_type": "circle"},
        {"label": "d", "points": [[1, 1], [9, 9]], "shape_type": "line"},
    ]
    page, found = read("p.json", content)
    assert regions(page) == [("a", (20, 10, 120, 30)), ("b", (20, 10, 120, 30)), ("c", (40, 40, 60, 60))]
    assert found == {"line shapes skipped, as they are not regions": 1}


def test_labelme_embedded_images_need_no_file(dla):
    data = base64.b64encode(picture("elsewhere/x.png").read_bytes()).decode()
    put("src/scan_1.json", labelme("gone.png") | {"imageData": data})
    dla("ingest", "src")
    (page,) = stored()
    assert (page.id, regions(page)) == ("scan_1", BOXES)
    assert Path("dla-work", page.image).read_bytes() == Path("elsewhere/x.png").read_bytes()


def test_label_studio_turns_pixels_about_the_top_left_corner(read):
    turned = studio_result(x=30, y=20, width=30, height=20, rotation=90, rectanglelabels=["a"])
    page, _ = read("export.json", label_studio(results=[turned]))
    assert regions(page) == [("a", (40, 20, 60, 80))]


def test_label_studio_joins_results_that_share_an_id(read):
    box = {"x": 10, "y": 10, "width": 50, "height": 20}
    parts = [studio_result("rectangle", **box), studio_result("labels", **box, labels=["title"])]
    parts = [part | {"id": "k"} for part in (*parts, studio_result("textarea", **box, text=["Hi"]))]
    tasks = label_studio(results=[*parts, {"type": "choices", "value": {"choices": ["ok"]}}])
    tasks[0]["annotations"].append({"was_cancelled": True, "result": []})
    page, found = read("export.json", tasks)
    assert (regions(page), page.blocks[0].text) == (BOXES[:1], "Hi")
    assert found == {"choices results skipped, as they are not boxes or polygons": 1}


def test_label_studio_minimal_json(read):
    value = {"x": 10, "y": 10, "width": 50, "height": 20, "original_width": 200, "original_height": 100}
    task = {"ocr": "/data/local-files/?d=scans%5Cp.png", "bbox": [value], "label": [value | {"labels": ["title"]}]}
    assert regions(read("export.json", [task])[0]) == BOXES[:1]


def test_cvat_shapes(read):
    more = """<box label="a" xtl="80" ytl="40" xbr="120" ybr="60" rotation="90"/>
    <polygon label="b" points="1,2;30,2;30,40"/><ellipse label="c" cx="50" cy="50" rx="20" ry="10"/>
    <mask label="d" rle="0, 3, 1, 2" left="10" top="20" width="3" height="2"/><polyline label="e" points="1,1;2,2"/>"""
    page, found = read("annotations.xml", cvat(boxes=[], more=more))
    assert [box for _, box in regions(page)] == [(90, 30, 110, 70), (1, 2, 30, 40), (30, 40, 70, 60), (10, 20, 13, 22)]
    assert found == {"polyline shapes skipped, as they are not regions": 1}


def test_voc_layout_with_image_sets_a_stale_file_name_and_a_turned_box(dla):
    turned = "<robndbox><cx>100</cx><cy>50</cy><w>40</w><h>20</h><angle>1.5707963</angle></robndbox>"
    put("voc/Annotations/p.xml", voc("old.jpg", more=f"<object><name>t</name>{turned}</object>"))
    put("voc/ImageSets/Main/val.txt", "p\n")
    picture("voc/JPEGImages/p.jpg")
    picture("voc/SegmentationClass/p.png", 1)
    dla("ingest", "voc")
    (page,) = stored()
    assert (page.split, regions(page)) == ("val", [*BOXES, ("t", (90, 30, 110, 70))])


def test_page_reading_order_nested_groups_old_points_and_separators(read):
    more = """<ReadingOrder><OrderedGroup id="g"><UnorderedGroupIndexed id="u" index="1"><RegionRef regionRef="i"/>
    <RegionRef regionRef="r0"/></UnorderedGroupIndexed><RegionRefIndexed index="0" regionRef="r1"/></OrderedGroup>
    </ReadingOrder><ImageRegion id="i"><Coords><Point x="1" y="1"/><Point x="9" y="1"/><Point x="9" y="8"/></Coords>
    </ImageRegion><SeparatorRegion id="s"><Coords points="0,0 9,0 9,1"/></SeparatorRegion>"""
    page, found = read("p.xml", page_xml(more=more, year="2010-03-19"))
    assert [(block.label, block.order) for block in page.blocks] == [("ImageRegion", 1), ("title", 2), ("text", 0)]
    assert page.blocks[0].polygon == [(1, 1), (9, 1), (9, 8)]
    assert found == {"separators skipped": 1}


def test_page_as_transkribus_saves_it(read):
    more = "".join(
        f'<TextRegion id="t{i}" custom="readingOrder {{index:{1 - i};}} structure {{id:x; type:side\\u0020note;}}">'
        f'<Coords points="1,1 9,1 9,8"/>'
        f"<TextLine><TextEquiv><Unicode>a{i}</Unicode></TextEquiv></TextLine></TextRegion>"
        for i in range(2)
    )
    page, _ = read("page/p.xml", page_xml(boxes=[], more=more, year="2013-07-15"))
    assert [(b.label, b.order, b.text) for b in page.blocks] == [("side note", 1, "a0"), ("side note", 0, "a1")]


def test_alto_units_reading_order_and_escriptoriums_dummy_block(read):
    order = '<ReadingOrder><OrderedGroup><ElementRef REF="r1"/><ElementRef REF="r0"/></OrderedGroup></ReadingOrder>'
    page, found = read("p.xml", alto(unit="mm10", scale=7, order=order, more='<TextBlock ID="eSc_dummyblock_"/>'))
    assert (regions(page), [block.order for block in page.blocks]) == (BOXES, [1, 0])
    assert found["blocks with no position skipped"] == 1


def test_alto_follows_idnext_and_reads_composed_blocks(read):
    at = 'HPOS="1" VPOS="1" WIDTH="5" HEIGHT="5"'
    more = f'<ComposedBlock {at}><TextBlock ID="b" {at}/><Illustration ID="a" IDNEXT="b" {at}/></ComposedBlock>'
    page, _ = read("p.xml", alto(boxes=[], more=more))
    assert [(block.label, block.order) for block in page.blocks] == [("text", 1), ("illustration", 0)]


def test_the_richer_of_two_formats_for_one_page_is_read(read):
    put("src/alto/p.xml", alto(boxes=BOXES[:1]))
    page, found = read("page/p.xml", page_xml())
    assert regions(page) == BOXES
    assert "alto pages passed over" in next(iter(found))


FIGURE = {"type": "image", "bbox": [0, 0, 1, 1]}
BODY = {"type": "image_body", "bbox": [0.1, 0.4, 0.9, 0.9]}
TITLE = {"type": "title", "bbox": [0.1, 0.1, 0.6, 0.3]}
POINTS = [TITLE | {"bbox": [10, 5, 60, 15]}, FIGURE | {"blocks": [BODY | {"bbox": [10, 20, 90, 45]}]}]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p_middle.json", {"pdf_info": [{"page_idx": 0, "page_size": [100, 50], "preproc_blocks": POINTS}]}),
        ("model_output.json", {"schema": "docvortex.model", "pages": [[TITLE, BODY | {"type": "image"}]]}),
        (
            "middle_json.json",
            {"schema": "docvortex.middle", "pages": [{"page_idx": 0, "blocks": [TITLE, FIGURE | {"content": [BODY]}]}]},
        ),
    ],
)
def test_mineru_generations(dla, name, content):
    picture("p.png")
    put(f"p/{name}", content)
    picture("p/images/crop.jpg", 1)
    dla("ingest", "p")
    (page,) = stored()
    assert (page.labels, regions(page)) == ("model", [BOXES[0], ("image", BOXES[1][1])])


def line_of(top, left=100, right=480, label="paragraph"):
    return [Token("word", (x, top, min(x + 35, right), top + 12), "CMR10", label) for x in range(left, right, 40)]


@pytest.mark.parametrize("pitch", [14, 26])
def test_docbank_tokens_become_paragraphs_at_any_line_spacing(pitch):
    tops = [100 + row * pitch for row in range(6)]
    tokens = [token for row, top in enumerate(tops) for token in line_of(top, 120 if row == 3 else 100, 475)]
    tokens += [token for top in tops for token in line_of(top, 520, 895)]
    blocks, unused = merge_tokens(tokens)
    ends = tops[2] + 12, tops[5] + 12
    assert [box for _, box in blocks] == [
        (100, 100, 475, ends[0]),
        (520, 100, 895, ends[1]),
        (100, tops[3], 475, ends[1]),
    ]
    assert unused == 0


def test_docbank_captions_take_their_number_and_figures_their_lettering():
    figure = Token("##LTFigure##", (100, 100, 480, 300), "default", "figure")
    tokens = [figure, *line_of(200, 200, 280), *line_of(320, 100, 175), *line_of(320, 180, 475, "caption")]
    assert merge_tokens(tokens)[0] == [("figure", figure.box), ("caption", (100, 320, 475, 332))]


@given(st.lists(st.tuples(st.floats(-50, 250), st.floats(-50, 150)), min_size=2, max_size=8))
def test_any_points_give_a_block_on_the_page_or_are_counted(points):
    findings = Findings()
    blocks, outside = to_blocks([Shape("a", points, {})], (200, 100), "here", findings)
    assert len(blocks) + outside + findings.counts["regions with no area dropped"] == 1
    for block in blocks:
        left, top, right, bottom = block.bbox
        assert 0 <= left < right <= 200 and 0 <= top < bottom <= 100
        assert Polygon(block.outline).is_valid


def test_an_outline_that_crosses_itself_keeps_its_extent():
    (block,), _ = to_blocks([Shape("a", [(10, 10), (90, 50), (90, 10), (10, 50)], {})], (200, 100), "", Findings())
    assert block.box == (10, 10, 90, 50)


@pytest.mark.parametrize(
    ("folder", "pages", "count"),
    [
        ("coco-publaynet", 20, 193), ("coco-roboflow", 47, 380), ("cvat", 6, 146), ("labelme", 5, 32), ("voc", 3, 158),
        ("alto", 2, 6), ("yolo-obb", 18, 13), ("page", 8, 31), ("mineru", 13, 150),
    ],
)  # fmt: skip
def test_real_folders_are_read_whole(dla, shared, folder, pages, count):
    summary = json.loads(dla("ingest", shared / "formats" / folder, "--json", "-j1", "--dpi", 72).stdout)
    assert (summary["pages"], summary["regions"]) == (pages, count)


def test_real_label_studio_files_parse_but_lack_their_images(dla, shared):
    folder = shared / "formats" / "label-studio"
    assert "missing" in dla("ingest", folder, code=1).stderr
    first = read_labels(folder / "data.json", Reporter())[0].blocks[0]
    assert first.box == pytest.approx((1040.44, 1978.87, 1157.74, 2111.48), abs=0.01)
    assert len(read_labels(folder, Reporter())) == 6
