"""The commands that the README shows."""

import re

from conftest import ROOT

_INPUTS = """
set -euxo pipefail
dla ingest demo:pages:30 -w source
dla export real --to coco -o labels -w source
python -c 'from dla_cli.typeset.documents import Document; open("report.pdf", "wb").write(Document().pdf(2)[0])'
"""

# `--init random` keeps the tests from downloading weights. A budget in pages gives one model however busy the machine
# is, and the export refuses a model that has learnt too little to find a block.
_CUT_DOWN = """
dla() {
    case ${1-} in
        synth | augment) command dla "$@" -n 16 ;;
        train) command dla "$@" --pages 2400 --imgsz 256 --init random -j 1 ;;
        *) command dla "$@" ;;
    esac
}
"""


def readme_commands():
    """Each line of its shell blocks, less its comment."""
    blocks = re.findall(r"^```sh\n(.*?)^```", (ROOT / "README.md").read_text(), re.MULTILINE | re.DOTALL)
    lines = "".join(blocks).replace("\\\n", " ").splitlines()
    return [command for line in lines if (command := re.sub(r"(^|\s)#.*", "", line).strip())]


def lines_of(program):
    lines = [line for line in readme_commands() if line.split()[0] == program]
    assert lines, f"the README shows no `{program}` command"
    return lines


def main_job():
    """A Bash script: the README's `dla` commands as written, on a few built-in pages and with small budgets."""
    return "\n".join([_INPUTS, _CUT_DOWN, *lines_of("dla")])
