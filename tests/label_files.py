"""Small label files in each format, all for a 200x100 image with a `title` and a `text` box."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

from dla_cli.workspace import Selection, Workspace

BOXES = [("title", (20, 10, 120, 30)), ("text", (20, 40, 180, 90))]


def put(path, content):
    """Write text, or plain data as JSON."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=1, ensure_ascii=False), "utf-8")
    return path


def picture(path, seed=0, size=(200, 100)):
    """An image of noise, so that no two seeds give the same pixels."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.random.default_rng(seed).integers(0, 256, size[::-1], np.uint8)).save(path)
    return Path(path)


def stored(name="real", root="dla-work"):
    return list(Workspace(root).pages(Selection(name)))


def regions(page):
    return [(block.label, tuple(round(value, 1) for value in block.box)) for block in page.blocks]


def coco(image="p.png", boxes=BOXES, size=(200, 100), **extra):
    names = list(dict.fromkeys(label for label, _ in boxes))
    return {
        "images": [{"id": 7, "file_name": image, "width": size[0], "height": size[1]}],
        "categories": [{"id": number, "name": name} for number, name in enumerate(names, 1)],
        "annotations": [
            {"image_id": 7, "category_id": names.index(label) + 1, "bbox": [x, y, right - x, bottom - y], **extra}
            for label, (x, y, right, bottom) in boxes
        ],
    }


def labelme(image="p.png", boxes=BOXES, size=(200, 100)):
    shapes = [{"label": label, "points": [box[:2], box[2:]], "shape_type": "rectangle"} for label, box in boxes]
    return {"shapes": shapes, "imagePath": image, "imageData": None, "imageWidth": size[0], "imageHeight": size[1]}


def studio_result(kind="rectanglelabels", **value):
    return {"type": kind, "original_width": 200, "original_height": 100, "from_name": "label", "value": value}


def label_studio(image="p.png", boxes=BOXES, results=None):
    results = results or [
        studio_result(x=x / 2, y=y, width=(right - x) / 2, height=bottom - y, rectanglelabels=[label])
        for label, (x, y, right, bottom) in boxes
    ]
    return [{"id": 1, "data": {"image": f"/data/upload/3/0a1b2c3d-{image}"}, "annotations": [{"result": results}]}]


def cvat(image="p.png", boxes=BOXES, more=""):
    shapes = "".join('<box label="{}" xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>\n'.format(n, *box) for n, box in boxes)
    return f'<annotations>\n<image name="{image}" width="200" height="100">\n{shapes}{more}</image></annotations>'


def voc(image="p.png", boxes=BOXES, more=""):
    box = "<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>"
    objects = "".join(f"<object><name>{label}</name>{box.format(*corners)}</object>\n" for label, corners in boxes)
    size = "<size><width>200</width><height>100</height></size>"
    return f"<annotation>\n<filename>{image}</filename>{size}\n{objects}{more}</annotation>"


def page_xml(image="p.png", boxes=BOXES, more="", year="2019-07-15"):
    body = "".join(
        f'<TextRegion id="r{index}" custom="structure {{type:{label};}}">'
        f'<Coords points="{x},{y} {right},{y} {right},{bottom} {x},{bottom}"/></TextRegion>\n'
        for index, (label, (x, y, right, bottom)) in enumerate(boxes)
    )
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/'
        f'{year}">\n<Page imageFilename="{image}" imageWidth="200" imageHeight="100">\n{more}{body}</Page></PcGts>'
    )


def alto(image="p.png", boxes=BOXES, more="", order="", unit="pixel", scale=1):
    tags = "".join(f'<OtherTag ID="T{index}" LABEL="{label}"/>' for index, (label, _) in enumerate(boxes))
    body = "".join(
        f'<TextBlock ID="r{index}" TAGREFS="T{index}" HPOS="{x * scale}" VPOS="{y * scale}" '
        f'WIDTH="{(right - x) * scale}" HEIGHT="{(bottom - y) * scale}"/>\n'
        for index, (_, (x, y, right, bottom)) in enumerate(boxes)
    )
    return (
        f'<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#">\n<Description><MeasurementUnit>{unit}'
        f"</MeasurementUnit><sourceImageInformation><fileName>{image}</fileName></sourceImageInformation></Description>"
        f'\n<Tags>{tags}</Tags>{order}\n<Layout><Page WIDTH="{200 * scale}" HEIGHT="{100 * scale}"><PrintSpace>\n'
        f"{body}{more}</PrintSpace></Page></Layout></alto>"
    )


def yolo(image="p.png", boxes=BOXES):
    return "".join(
        f"{index} {(x + right) / 400} {(y + bottom) / 200} {(right - x) / 200} {(bottom - y) / 100}\n"
        for index, (_, (x, y, right, bottom)) in enumerate(boxes)
    )


def docbank(image="p.png", boxes=BOXES):
    return "".join(
        f"word\t{x * 5}\t{y * 10}\t{right * 5}\t{bottom * 10}\t0\t0\t0\tCMR10\t{label}\n"
        for label, (x, y, right, bottom) in boxes
    )


def mineru(image="p.png", boxes=BOXES):
    found = [{"label": label, "bbox": box, "score": 0.9, "index": index} for index, (label, box) in enumerate(boxes)]
    return [{"page_info": {"page_no": 0, "width": 200, "height": 100}, "layout_dets": found}]


def page_json(image="p.png", boxes=BOXES):
    return {"image": image, "blocks": [{"label": label, "bbox": box} for label, box in boxes]}


WRITERS = {
    "coco": (coco, ".json"),
    "labelme": (labelme, ".json"),
    "label-studio": (label_studio, ".json"),
    "cvat": (cvat, ".xml"),
    "voc": (voc, ".xml"),
    "page": (page_xml, ".xml"),
    "alto": (alto, ".xml"),
    "yolo": (yolo, ".txt"),
    "docbank": (docbank, ".txt"),
    "mineru": (mineru, "_model.json"),
    "jsonl": (page_json, ".json"),
}


def sample(kind, folder="src", stem="p", boxes=BOXES):
    """A folder with one labelled page; returns its label file."""
    make, ending = WRITERS[kind]
    picture(Path(folder, f"{stem}.png"))
    if kind == "yolo":
        put(Path(folder, "classes.txt"), "".join(f"{label}\n" for label, _ in boxes))
    return put(Path(folder, stem + ending), make(f"{stem}.png", boxes))
