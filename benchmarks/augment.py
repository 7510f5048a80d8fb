"""`dla augment` against Albumentations: one colour page of 1240x1754 with 40 outline points, one thread, CPU time.

    python benchmarks/augment.py [PEER_PYTHON]

Albumentations changes Ultralytics' training by being installed, so it runs in an environment of its own: that of
PEER_PYTHON, or else a temporary one that this script makes with pip.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", NO_ALBUMENTATIONS_UPDATE="1")

import cv2
import numpy as np

PEER = "albumentations==2.0.8"
WIDTH, HEIGHT = 1240, 1754
BOXES = [(left, top, left + 480, top + 270) for left in (110, 650) for top in range(130, 1500, 305)]
GEOMETRY = ("elastic", "grid", "barrel", "wave", "swirl", "scale", "shear", "rotation", "perspective")


def printed_page():
    pixels = np.full((HEIGHT, WIDTH, 3), (238, 245, 248), np.uint8)
    for left, top, _, bottom in BOXES:
        for line in range(top + 18, bottom, 25):
            text = f"Line {line} of a column of small print, set to fill it"
            cv2.putText(pixels, text, (left, line), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (40, 25, 20), 1, cv2.LINE_AA)
    return pixels


def milliseconds(work, repeats):
    """The mean, after one run that warms up."""
    work()
    start = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - start) / repeats * 1000


def time_peer():
    import albumentations as a

    pixels = printed_page()
    points = [(x, y) for left, top, right, bottom in BOXES for x in (left, right) for y in (top, bottom)]

    def run(camera=()):
        bends = (a.ElasticTransform, a.GridDistortion, a.OpticalDistortion)
        steps = [bend(p=1) for bend in bends]
        steps += [a.Affine(scale=(0.8, 0.9), rotate=(-6, 6), shear=(-3, 3), p=1), a.Perspective(p=1), *camera]
        chain = a.Compose(steps, keypoint_params=a.KeypointParams("xy", remove_invisible=False), seed=0)

        def work():
            result = chain(image=pixels, keypoints=points)
            return cv2.imencode(".jpg", result["image"]) if camera else result

        return milliseconds(work, 6)

    camera = [a.RandomShadow(p=0.45), a.Illumination(p=0.95), a.GaussianBlur(p=0.6), a.GaussNoise(p=0.8)]
    return {"geometry": run(), "scene": run(camera)}


def time_ours(folder):
    from dla_cli.augment.config import all_off, changed, preset_config
    from dla_cli.augment.copies import draw_geometry, make_copy
    from dla_cli.augment.original import Original
    from dla_cli.page import Block, Page

    pixels, random = printed_page(), np.random.default_rng(0)
    blocks = [Block(label="text", bbox=box) for box in BOXES]
    page = Page(id="page", width=WIDTH, height=HEIGHT, split="train", labels="given", blocks=blocks)
    geometry = changed(all_off(), {step: {} for step in GEOMETRY})
    geometry = changed(geometry, {"scale": {"x": [0.8, 0.9], "y": [0.8, 0.9]}, "rotation": {"degrees": [-6, 6]}})
    scene = changed(preset_config("scene"), {"frame": {"aspect": WIDTH / HEIGHT}, "close_up": {"crop": 0}})
    everything = changed(scene, {step: {"chance": 1} for step in scene if scene[step].get("chance")})

    def whole(config):
        return milliseconds(lambda: make_copy(Original(page, pixels), config, random, HEIGHT), 60)

    return {
        "geometry": milliseconds(
            lambda: draw_geometry(Original(page, pixels), geometry, random, HEIGHT)[1].resample(), 60
        ),
        "scene": whole(scene),
        "everything": whole(everything),
        "scan": whole(preset_config("scan")),
        **time_command(folder, page, pixels, scene),
    }


def time_command(folder, page, pixels, config):
    """Milliseconds a page through the command line, start-up, files and contact sheet included."""
    from dla_cli.images import encode
    from dla_cli.workspace import DatasetDraft, Recipe, Workspace

    with DatasetDraft.open(Workspace(folder, create=True), "real", Recipe(step="ingest", command="")) as draft:
        (draft.images / "page.png").write_bytes(encode(pixels, ".png"))
        for index in range(25):
            draft.add(page.but(id=f"page-{index}", image=draft.stored("page.png")))
        draft.commit()
    times = {}
    for count in (10, 200):
        options = ["-w", folder, "-j", 1, "-n", count, "--size", HEIGHT, "--config", json.dumps(config)]
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(
            [sys.executable, "-m", "dla_cli", "augment", *map(str, options)], check=True, capture_output=True
        )
        times[count] = (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before) / count * 1000
    return {"few": times[10], "many": times[200]}


def install_peer(folder):
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    python = folder / "bin" / "python"
    subprocess.run([python, "-m", "pip", "install", "--quiet", "--no-compile", PEER], check=True)
    return python


def main():
    cv2.setNumThreads(1)
    if sys.argv[1:] == ["--as-peer"]:
        print(json.dumps(time_peer()))
        return
    with tempfile.TemporaryDirectory() as scratch:
        python = sys.argv[1] if sys.argv[1:] else install_peer(Path(scratch, "peer"))
        peer = json.loads(subprocess.check_output([python, "-I", __file__, "--as-peer"]))
        ours = time_ours(Path(scratch, "work"))
    rows = [
        ("geometry, every step on", "geometry", "geometry", "geometry"),
        ("scene with encoding", "scene", "geometry", "geometry"),
        ("scene with encoding", "scene", "scene", "geometry, camera, encoding"),
        ("scene, every step on", "everything", "geometry", "geometry"),
        ("scan with encoding", "scan", "geometry", "geometry"),
        ("dla augment -n 10", "few", "geometry", "geometry"),
        ("dla augment -n 200", "many", "geometry", "geometry"),
    ]
    print(f"{'dla':26}{'ms/page':>8}   {'Albumentations':28}{'ms/page':>8}{'ratio':>8}")
    for title, mine, theirs, other in rows:
        print(f"{title:26}{ours[mine]:8.1f}   {other:28}{peer[theirs]:8.0f}{peer[theirs] / ours[mine]:7.1f}x")


if __name__ == "__main__":
    main()
