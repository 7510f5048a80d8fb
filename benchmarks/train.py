"""Training speed beside stock Ultralytics: the same model, long side and pages.

    python benchmarks/train.py [SOURCE [--map FILE]]

The source defaults to the demo pages. Start-up and validation are left out on both sides.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

IMGSZ, STOCK_EPOCHS, OWN_PAGES = 512, 4, 1000


def dla(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "dla_cli", *map(str, arguments), "-q"], check=True, stdout=subprocess.DEVNULL)


def stock_training(all_cores: bool) -> float:
    import matplotlib
    import torch
    from ultralytics import YOLO, utils

    # Ultralytics would download this font, even offline.
    shutil.copy(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), utils.USER_CONFIG_DIR / "Arial.ttf")
    model, marks = YOLO("yolo11n.yaml"), []
    if all_cores:
        model.add_callback("on_train_start", lambda _: torch.set_num_threads(len(os.sched_getaffinity(0))))
    for event in ("on_train_epoch_start", "on_train_epoch_end"):
        model.add_callback(event, lambda _: marks.append(time.perf_counter()))
    data, project = Path("yolo/data.yaml").absolute(), Path("runs").absolute()
    model.train(data=data, imgsz=IMGSZ, epochs=STOCK_EPOCHS, device="cpu", val=False, plots=False, project=project)
    seconds = sum(end - start for start, end in zip(marks[2::2], marks[3::2], strict=True))  # less the first epoch
    return (STOCK_EPOCHS - 1) * len(model.trainer.train_loader.dataset) / seconds


def own_training() -> float:
    from dla_cli.detect.options import TrainOptions
    from dla_cli.detect.train import train
    from dla_cli.reporter import Reporter
    from dla_cli.workspace import Workspace

    marks = []

    class Stopwatch(Reporter):
        @contextmanager
        def progress(self, title, total):
            yield lambda done: marks.append((time.perf_counter(), done))

    options = TrainOptions(init="random", imgsz=IMGSZ, pages=OWN_PAGES, val=[])
    train(Workspace(), options, Stopwatch(), device="cpu")
    (start, first), (end, last) = marks[len(marks) // 5], marks[-1]
    return (last - first) * OWN_PAGES / (end - start)


CASES = {
    "train: stock Ultralytics": lambda: stock_training(all_cores=False),
    "train: stock Ultralytics, given all cores": lambda: stock_training(all_cores=True),
    "train: dla": own_training,
}


def main() -> None:
    source = [os.path.abspath(word) if os.path.exists(word) else word for word in sys.argv[1:]]  # noqa: PTH100, PTH110
    script = Path(__file__).absolute()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(
            YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=folder, DLA_WORKSPACE="dla-work"
        )
        os.environ.pop("ULTRALYTICS_API_KEY", None)
        dla("ingest", *source or ["demo:pages"])
        dla("split")
        dla("export", "real", "--to", "yolo", "-o", "yolo")
        stock = {}
        for case in CASES:  # a process each, as both libraries change global settings
            output = subprocess.run([sys.executable, script, "--case", case], check=True, capture_output=True).stdout
            rate = json.loads(output.splitlines()[-1])
            print(f"{case:44}{rate:7.1f} pages/s{rate / stock.setdefault(case.split(':')[0], rate):7.2f}x", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--case"]:
        print(f"\n{CASES[sys.argv[2]]()}")
    else:
        main()
