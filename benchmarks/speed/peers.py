"""Other tools, used as their manuals show. Each function is a `Peer.prepare`, and imports only what its tool needs."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from timing import Work


def _yolo() -> type:
    """Ultralytics, kept off the network and away from the user's settings."""
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false")
    os.environ.pop("ULTRALYTICS_API_KEY", None)
    from ultralytics import YOLO

    return YOLO


def ultralytics_predict(model: Path, source: Path, dpi: int, jobs: int, device: str) -> Work:
    """On all cores, of which it would leave one idle. PyMuPDF renders a PDF for it. The result is the page count."""
    network = _yolo()(model)
    import torch

    network.add_callback("on_predict_start", lambda _: torch.set_num_threads(jobs))

    def predict(what: object) -> int:
        return sum(1 for _ in network.predict(what, device=device, verbose=False, stream=True))

    if source.suffix != ".pdf":
        return lambda: predict(source)
    import pymupdf

    from dla_cli.formats.pdf import render

    return lambda: sum(predict(render(page, dpi, source)) for page in pymupdf.open(source))


def ultralytics_train(data: Path, epochs: int, imgsz: int, device: str, threads: int | None) -> Work:
    """YOLO11n from random weights, with no validation. The result is the number of pages seen."""
    yolo = _yolo()
    import matplotlib
    import torch
    import torch._dynamo  # its optimisers load this on first use
    from ultralytics import utils
    from ultralytics.models.yolo.detect import DetectionTrainer

    # Ultralytics would download this font, even offline.
    shutil.copy(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), utils.USER_CONFIG_DIR / "Arial.ttf")

    class NeverValidating(DetectionTrainer):
        """With `val=False` it would still validate twice at the end."""

        def validate(self) -> tuple[dict, float]:
            return {}, 0.0

        def final_eval(self) -> None:
            pass

        def read_results_csv(self) -> dict:
            return {}

    def work() -> int:
        model = yolo("yolo11n.yaml")
        if threads:
            model.add_callback("on_train_start", lambda _: torch.set_num_threads(threads))
        options = {"device": device, "val": False, "plots": False, "project": Path("runs").absolute()}
        model.train(trainer=NeverValidating, data=data, imgsz=imgsz, epochs=epochs, **options)
        return epochs * len(model.trainer.train_loader.dataset)

    return work


def ultralytics_export(model: Path) -> Work:
    """The bare network as ONNX, unchecked. The result is the file's size."""
    yolo = _yolo()
    return lambda: Path(yolo(shutil.copy(model, "model.pt")).export(format="onnx", simplify=False)).stat().st_size


def albumentations(pages: list[tuple[Path, list[list[float]]]], size: int, jobs: int) -> Work:
    """The like of the `scene` preset, from file to file, for images with their outlines' points."""
    os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
    import albumentations as a
    import cv2

    cv2.setNumThreads(1)

    def copy(index: int) -> bool:
        bends = [a.ElasticTransform(p=1), a.GridDistortion(p=1), a.OpticalDistortion(p=1)]
        view = [a.Affine(scale=(0.8, 0.9), rotate=(-6, 6), shear=(-3, 3), p=1), a.Perspective(p=1)]
        camera = [a.RandomShadow(p=0.45), a.Illumination(p=0.95), a.GaussianBlur(p=0.6), a.GaussNoise(p=0.8)]
        points = a.KeypointParams("xy", remove_invisible=False)
        chain = a.Compose([a.LongestMaxSize(size), *bends, *view, *camera], keypoint_params=points, seed=index)
        image, outlines = pages[index]
        return cv2.imwrite(f"{index}.jpg", chain(image=cv2.imread(str(image)), keypoints=outlines)["image"])

    return lambda: sum(ThreadPoolExecutor(jobs).map(copy, range(len(pages))))


def coco_scorer(name: str, truth: Path, results: list[Path]) -> Work:
    """With no cap on detections, and only the one range of areas. The result is each file's mAP50-95."""
    if name == "pycocotools":
        from pycocotools.coco import COCO
        from pycocotools.cocoeval import COCOeval
    else:
        from faster_coco_eval import COCO
        from faster_coco_eval import COCOeval_faster as COCOeval

    def score(labels: object, file: Path) -> float:
        scorer = COCOeval(labels, labels.loadRes(json.loads(file.read_bytes())), "bbox")
        scorer.params.maxDets, scorer.params.areaRng, scorer.params.areaRngLbl = [10**6], [[0, 1e10]], ["all"]
        scorer.evaluate()
        scorer.accumulate()
        return float(scorer.eval["precision"].mean())

    def work() -> list[float]:
        labels = COCO(str(truth))
        return [score(labels, file) for file in results]

    return work
