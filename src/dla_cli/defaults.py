"""The defaults that the command line, the Python API and the steps share. It loads nothing, so all can import it."""

import os
from pathlib import Path
from typing import Final

WORKSPACE: Final = Path("dla-work")
DATASET: Final = "real"
TRAINING_PAGES: Final = f"{DATASET}:train"
TEST_PAGES: Final = f"{DATASET}:test"
STARTER_NAME: Final = "starter"
SEED: Final = 0

RATIOS: Final = (0.8, 0.1, 0.1)
SPLIT_BY: Final = "document"
ORDER_METHOD: Final = "flow"
HEADERS: Final = "keep"
EXPORT_FORMAT: Final = "jsonl"
SUGGESTIONS: Final = 10
REPORT: Final = Path("dla-report.html")


def named_workspace(given: str | Path | None = None) -> str | Path | None:
    """The workspace that is given, or else that of `DLA_WORKSPACE`; None if the user has named none."""
    return given or os.environ.get("DLA_WORKSPACE") or None


def workspace_root(given: str | Path | None = None) -> Path:
    """The workspace that is meant: the one named, or else `WORKSPACE`."""
    return Path(named_workspace(given) or WORKSPACE)
