"""Write the completion scripts beside this file. They ask `dla` itself, so they know its dataset and model names."""

from pathlib import Path

from typer._completion_shared import get_completion_script

FILES = {"bash": "dla.bash", "zsh": "_dla", "fish": "dla.fish"}


def script(shell: str) -> str:
    """What `dla --show-completion` prints in that shell."""
    return get_completion_script(prog_name="dla", complete_var="_DLA_COMPLETE", shell=shell) + "\n"


if __name__ == "__main__":
    for shell, name in FILES.items():
        Path(__file__).with_name(name).write_text(script(shell))
