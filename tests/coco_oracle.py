"""pycocotools as the oracle of detection scores."""

import contextlib
import io

from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


def coco_of(pages, classes):
    """Pages as an indexed COCO data set."""
    annotations = []
    for image, page in enumerate(pages):
        for block in page.blocks:
            left, top, right, bottom = block.box
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image,
                    "category_id": classes.index(block.label),
                    "bbox": [left, top, right - left, bottom - top],
                    "area": (right - left) * (bottom - top),
                    "iscrowd": 0,
                    "score": 1.0 if block.score is None else block.score,
                }
            )
    coco = COCO()
    coco.dataset = {
        "images": [{"id": index} for index in range(len(pages))],
        "categories": [{"id": index} for index in range(len(classes))],
        "annotations": annotations,
    }
    coco.createIndex()
    return coco


def coco_scores(pairs):
    """`(map50, map75, map50_95)` of each class with true blocks, and of all under the key None."""
    classes = sorted({block.label for pair in pairs for page in pair for block in page.blocks})
    with contextlib.redirect_stdout(io.StringIO()):
        evaluation = COCOeval(*(coco_of(pages, classes) for pages in zip(*pairs, strict=True)), "bbox")
        evaluation.params.maxDets = [10**6]
        evaluation.params.areaRng, evaluation.params.areaRngLbl = [[0, 1e20]], ["all"]
        evaluation.evaluate()
        evaluation.accumulate()
    precision = evaluation.eval["precision"][..., 0, 0]  # threshold, recall, class
    known = [index for index in range(len(classes)) if precision[0, 0, index] >= 0]
    parts = {classes[index]: precision[..., index] for index in known} | {None: precision[..., known]}
    return {name: (part[0].mean(), part[5].mean(), part.mean()) for name, part in parts.items()}
