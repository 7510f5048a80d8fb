"""A detector taken apart for `detect.predictor`: each stage as an ONNX file, and the facts that join them."""

import json

import torch

from dla_cli.detect.detector import Detector
from dla_cli.detect.stages import BoxStage, InkStage, NetworkStage
from dla_cli.runtime.tracing import to_onnx


def facts(detector: Detector) -> bytes:
    """As JSON."""
    edges = detector.edges
    content = {
        "pipeline": [detector.classes, detector.task, detector.imgsz, detector.stride],
        "refiner": edges and [edges.side, edges.touched],
        "trained_on": sorted(detector.trained_on),
        "validated_on": sorted(detector.validated_on),
    }
    return json.dumps(content).encode()


def network(detector: Detector) -> bytes:
    """For a canvas of any size."""
    return _network(NetworkStage(detector.network), detector)


def network_in_eight_bits(detector: Detector) -> bytes:
    """`network`, rounded if that does it no harm."""
    from dla_cli.detect.eight_bits import in_eight_bits

    return _network(in_eight_bits(detector) or NetworkStage(detector.network), detector)


def boxes(detector: Detector) -> bytes:
    """For any number of anchors."""
    canvas = _canvas(detector)
    raw = {f"raw{index}": output for index, output in enumerate(NetworkStage(detector.network)(canvas))}
    example = {
        "size": torch.tensor([canvas.shape[2], canvas.shape[1]]),
        "start": torch.tensor([1, 2]),
        "factors": torch.ones(2),
        "min_score": torch.tensor(0.0),
    }
    stage = BoxStage(detector.network, detector.self_nesting, for_export=True)
    return to_onnx(stage, example | raw, dict.fromkeys(raw, (2,)))


def ink(detector: Detector) -> bytes:
    """For a page of any size."""
    return to_onnx(InkStage(), {"grey": torch.zeros(30, 20, dtype=torch.uint8)}, {"grey": (0, 1)})


def edges(detector: Detector) -> bytes:
    """For a table of any size and any number of boxes."""
    assert detector.edges is not None
    example = {
        "table": torch.zeros(30, 20, dtype=torch.int32),
        "guess": torch.tensor([[1.0, 2, 9, 8]] * 3),
        "labels": torch.zeros(3, dtype=torch.int64),
    }
    return to_onnx(detector.edges, example, {"table": (0, 1), "guess": (0,), "labels": (0,)})


def _network(stage: NetworkStage, detector: Detector) -> bytes:
    return to_onnx(stage, {"canvas": _canvas(detector)}, {"canvas": (1, 2)})


def _canvas(detector: Detector) -> torch.Tensor:
    return torch.zeros(1, 3 * detector.stride, 2 * detector.stride, 3, dtype=torch.uint8)
