"""The commands that the README shows."""

import re

from conftest import ROOT

# What the README's commands may name. If it comes to name another file, make that here.
_INPUTS = """
set -euxo pipefail
dla ingest demo:pages:khmer:18 -w source
dla export real --to coco -o labels -w source
python -c 'from dla_cli.typeset.documents import Document; open("report.pdf", "wb").write(Document().pdf(2)[0])'
"""

# The only changes to a command. A budget in pages gives one model however busy the machine is, and so short a one
# is enough because the starter finds blocks already. One thread spends no time in waiting for another.
_CUT_DOWN = """
export OMP_NUM_THREADS=1
dla() {
    case ${1-} in
        synth | augment) command dla "$@" -n 8 ;;
        train) command dla "$@" --pages 16 --init starter -j 1 ;;
        *) command dla "$@" ;;
    esac
}
"""


def readme_commands():
    """Each line of its shell blocks, less its comment."""
    blocks = re.findall(r"^```(?:sh|bash|shell)\n(.*?)^```", (ROOT / "README.md").read_text(), re.MULTILINE | re.DOTALL)
    lines = "".join(blocks).replace("\\\n", " ").splitlines()
    return [command for line in lines if (command := re.sub(r"(^|\s)#.*", "", line).strip())]


def lines_of(program):
    lines = [line for line in readme_commands() if line.split()[0] == program]
    assert lines, f"the README shows no `{program}` command"
    return lines


def headless_swap():
    """The README's way to OpenCV's build for servers."""
    return "\n".join(line for line in lines_of("pip") if "opencv" in line)


def main_job():
    """A Bash script: the README's `dla` commands as written, on 18 built-in pages and with the budgets above."""
    return "\n".join([_INPUTS, _CUT_DOWN, *lines_of("dla")])
