"""Ultralytics' published weights, downloaded once."""

import http.client
import urllib.request
from pathlib import Path

from dla_cli.cache import cache_folder
from dla_cli.detect.presets import Task
from dla_cli.detect.yolo import published_name
from dla_cli.errors import DlaError
from dla_cli.files import write_atomically
from dla_cli.reporter import Reporter

RELEASE = "https://github.com/ultralytics/assets/releases/download/v8.4.0"
_TIMEOUT_SECONDS = 20


def published_weights(architecture: str, task: Task, reporter: Reporter) -> Path:
    """The cached file, fetched first if need be."""
    name = published_name(architecture, task)
    if name is None:
        raise DlaError(f"Ultralytics publishes no weights for {architecture}", "Add `--init random`.")
    path, url = cache_folder("weights") / name, f"{RELEASE}/{name}"
    if path.is_file():
        return path
    reporter.announce(f"Downloading the published weights from {url} to {path}")
    remedy = f"Add `--init random` to train without them, or copy the file to {path}."
    try:
        with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            content = response.read()
    except (OSError, http.client.HTTPException) as error:
        raise DlaError(f"the published weights cannot be fetched ({error})", remedy, url) from None
    if not content.startswith(b"PK"):  # such as a proxy's login page, which must not stay in the cache
        raise DlaError("the published weights cannot be fetched (the answer is not a model)", remedy, url)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content)
    return path
