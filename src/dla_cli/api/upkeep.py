"""The workspace as a whole: where it stands, its report, and removing from it."""

from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from dla_cli import defaults
from dla_cli.api.arguments import AS_GIVEN, Jobs, StrPath, checked, given
from dla_cli.api.calls import Call, Listener
from dla_cli.api.choices import Kind
from dla_cli.defaults import workspace_root
from dla_cli.errors import DlaError

if TYPE_CHECKING:
    from dla_cli.remove import Removal


@checked
def status(*, verify: bool = False, workspace: StrPath | None = None, reporter: Listener = None) -> dict[str, Any]:
    """`dla status`: datasets, models, scores, what is stale, and the next command. Returns what `--json` prints.

    If `verify` finds damage it raises a `DlaError`, whose `result` is the same with the repairs under `verify`.
    """
    from dla_cli import status as step
    from dla_cli.workspace import Workspace

    opened = Workspace(workspace_root(workspace))
    state = step.status(opened)
    if not verify:
        return state
    from dla_cli.verify import verify as verify_files

    found = verify_files(opened, Call(reporter))
    problems = [
        {"file": str(one.file), "state": one.state, "owner": one.owner, **asdict(one.repair)} for one in found.problems
    ]
    state["verify"] = {"files": found.files, "without_checksum": found.without_checksum, "problems": problems}
    if not problems:
        return state
    cause = f"{len(problems)} of the stored files {'needs' if len(problems) == 1 else 'need'} repair"
    error = DlaError(cause, "Make the repairs in the order given, then verify again.", opened.root)
    error.result = state | {"next": next((line for one in found.problems for line in one.repair.commands), None)}
    raise error


@checked
def report(
    *,
    output: StrPath = defaults.REPORT,
    jobs: Jobs = None,
    workspace: StrPath | None = None,
    reporter: Listener = None,
) -> dict[str, Any]:
    """`dla report`: write the workspace as one HTML file. Returns what `--json` prints."""
    from dla_cli.report.step import write_report
    from dla_cli.workspace import Workspace

    call = Call(reporter)
    return call.done(write_report(Workspace(workspace_root(workspace)), output, jobs=jobs, reporter=call))


@checked
def remove(
    name: str,
    *,
    kind: Kind | None = None,
    force: bool = False,
    workspace: StrPath | None = None,
    confirm: Annotated[Callable[["Removal"], None] | None, AS_GIVEN] = None,
) -> "Removal":
    """`dla remove`: remove one dataset, model or unfinished run. `confirm` sees the plan first, and may raise."""
    from dla_cli import remove as step
    from dla_cli.workspace import Workspace

    return step.remove(Workspace(workspace_root(workspace)), name, kind, force=force, **given(confirm=confirm))
