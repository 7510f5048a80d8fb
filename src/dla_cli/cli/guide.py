"""A bare `dla` on a terminal: where the workspace stands, and an offer to run the next step."""

import os
import shlex

from dla_cli.cli.output import show
from dla_cli.cli.questions import agrees, ask
from dla_cli.cli.status import show_status
from dla_cli.defaults import STARTER_NAME, workspace_root
from dla_cli.status import status
from dla_cli.workspace import Workspace

_PLACEHOLDERS = {
    "SRC": "Your pages (a file, folder or zip), demo:pages to try it out, or Enter to leave:",
    "FILE": "An image, PDF or folder to run it on, or Enter to leave:",
}


def offer_next_step() -> list[str]:
    """The arguments of the command that the user wants run; none if they decline."""
    root = workspace_root()
    workspace = Workspace(root, create=True)
    state = status(workspace)
    if not workspace.exists:
        show(f"There is no workspace at {root} yet.")
        show(f"`dla predict FILE --model {STARTER_NAME}` needs none: it runs the built-in detector on an image or PDF.")
    show_status(root, state)
    show("`dla --help` lists the commands.")
    words = shlex.split(state["next"].removesuffix(" | dla order"))[1:]
    if words[0] in ("ingest", "predict") and words[1] in _PLACEHOLDERS:
        answer = ask(_PLACEHOLDERS[words[1]])
        path = os.path.expanduser(answer)  # noqa: PTH111  pathlib raises on a ~name that is no user's
        return [words[0], *words[2:], "--", path] if answer else []
    return words if agrees("Run it now?") else []
