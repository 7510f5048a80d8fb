"""Real releases of MinerU, each in an environment of its own in the cache, and kept off the network."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from dla_cli.cache import cache_folder
from dla_cli.files import digest

# Of the older releases only the layout class is run. They get what it imports, and the project's own Python and torch.
_FORK_NEEDS = ["huggingface-hub", "loguru", "pandas", "py-cpuinfo", "scipy", "tqdm"]
RELEASES = {
    4: {"whole": ["mineru>=4.0,<4.1"], "bare": []},
    2: {"whole": [*_FORK_NEEDS, "modelscope"], "bare": ["mineru>=2.7,<2.8", "doclayout-yolo==0.0.4"]},
    1: {"whole": _FORK_NEEDS, "bare": ["magic-pdf>=1.3,<1.4", "doclayout-yolo==0.0.2b1"]},
}

# Python imports this before anything else, also in child processes. `doclayout_yolo` dials out when it is imported.
_GUARD = """
import socket, sys

def refuse(event, arguments):
    sends = event in ("socket.connect", "socket.sendto", "socket.sendmsg") and arguments[0].family != socket.AF_UNIX
    if sends or event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr", "socket.getnameinfo"):
        raise OSError("the tests keep MinerU off the network")

sys.addaudithook(refuse)
sys.modules["dla_cli"] = sys.modules["ultralytics"] = None  # an export must run without them
"""


def installed(number):
    """The `bin` folder of a release, installed on first use."""
    release, root = RELEASES[number], cache_folder("tests") / f"mineru-{number}"
    ready = root / f"ready-{digest([release, sys.prefix if release['bare'] else sys.version])}"
    if not ready.exists():
        venv.create(root, clear=True, symlinks=True)
        pip = [sys.executable, "-m", "pip", "--python", root / "bin/python", "install", "--quiet", "--no-compile"]
        if release["bare"]:
            packages = Path(sysconfig.get_path("purelib", vars={"base": root}))
            (packages / "project.pth").write_text(sysconfig.get_path("purelib"))
            subprocess.run([*pip, "--no-deps", "--ignore-requires-python", *release["bare"]], check=True)
        subprocess.run([*pip, "--no-warn-conflicts", *release["whole"]], check=True)
        ready.touch()
    return root / "bin"


def run_offline(number, line, home):
    """Run a shell line with a release on the path, `home` as the home folder, and no network. Returns its stdout."""
    (home / "guard").mkdir(parents=True, exist_ok=True)
    (home / "guard/sitecustomize.py").write_text(_GUARD)
    environment = {
        "PATH": os.pathsep.join([str(installed(number)), os.defpath]),
        "HOME": str(home),
        "PYTHONPATH": str(home / "guard"),
        "MINERU_MODEL_SOURCE": "local",
        "HF_HUB_OFFLINE": "1",
        "ORT_DISABLE_TELEMETRY": "1",
        "OMP_NUM_THREADS": "1",
        "LANG": "C.UTF-8",
    }
    result = subprocess.run(line, shell=True, env=environment, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stderr[-4000:]
    return result.stdout


def write_stand_in_ocr(models):
    """MinerU 4 loads its OCR also for a PDF with text. These two graphs find lines by their ink, and read nothing."""
    folder = models / "MinerU-4_models_onnx/OCR/paddleocr"
    folder.mkdir(parents=True)
    node = helper.make_node
    # Like the real one it marks only the core of a line. MinerU widens that, and drops it if it outgrows its block.
    finds_lines = [
        node("ReduceMean", ["x"], ["grey"], axes=[1]),
        node("Less", ["grey", "zero"], ["dark"]),
        node("Cast", ["dark"], ["ink"], to=TensorProto.FLOAT),
        node("ReduceMean", ["ink"], ["by row"], axes=[3]),
        node("AveragePool", ["by row"], ["density"], kernel_shape=[7, 1], pads=[3, 0, 3, 0]),
        node("ReduceMax", ["density"], ["densest"], axes=[2]),
        node("Mul", ["densest", "share"], ["enough"]),
        node("Greater", ["density", "enough"], ["is core"]),
        node("Cast", ["is core"], ["rows"], to=TensorProto.FLOAT),
        node("ReduceMax", ["ink"], ["by column"], axes=[2]),
        node("MaxPool", ["by column"], ["columns"], kernel_shape=[1, 31], pads=[0, 15, 0, 15]),
        node("Mul", ["rows", "columns"], ["y"]),
    ]
    reads_blanks = [
        node("ReduceMean", ["x"], ["mean"], axes=[1, 2], keepdims=1),
        node("ReduceMean", ["mean"], ["one"], axes=[3], keepdims=0),
        node("Mul", ["one", "zero"], ["nothing"]),
        node("Add", ["nothing", "blank"], ["y"]),
    ]
    constants = {
        "zero": np.float32(0),
        "share": np.float32(0.7),
        "blank": np.eye(1, 18710, dtype=np.float32),
    }
    for name, nodes in (("ch_PP-OCRv6_tiny_det", finds_lines), ("ch_PP-OCRv6_small_rec", reads_blanks)):
        used = [numpy_helper.from_array(v, key) for key, v in constants.items() if any(key in n.input for n in nodes)]
        x = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["n", 3, "height", "width"])
        graph = helper.make_graph(nodes, name, [x], [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)], used)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        (folder / f"{name}_infer.onnx").write_bytes(model.SerializeToString())
