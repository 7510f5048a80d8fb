"""The `dla` program: finds the command, and turns every failure into a message and an exit code."""

import atexit
import functools
import gc
import importlib
import io
import os
import signal
import sys
from collections.abc import Callable, Iterable
from typing import Annotated, Any

import typer

from dla_cli.errors import INTERRUPTED, PIPE_CLOSED, DlaError, NeedsForce, explaining

# Each is a module of this package with a function `command` and its `EXAMPLE`.
COMMANDS = (
    "ingest", "split", "synth", "augment", "train", "eval", "predict", "xycut", "order", "export", "export-mineru",
    "suggest", "status", "remove", "report",
)  # fmt: skip


def _explain(error: Exception) -> DlaError:
    if isinstance(error, DlaError):
        return error
    cause = f"internal error ({type(error).__name__}: {error})"
    return DlaError(cause, "Please report it, with the traceback that DLA_DEBUG=1 prints.")


def _offering_force(command: Callable[..., None]) -> Callable[..., None]:
    """On a terminal, a step that would need `--force` asks, and then starts again with it."""

    @functools.wraps(command)
    def run(**options: Any) -> None:
        try:
            command(**options)
            return
        except NeedsForce as refusal:
            from dla_cli.cli.questions import can_ask, confirm

            if not can_ask():
                raise
            confirm(f"{refusal.cause[0].upper()}{refusal.cause[1:]}.", "--force")
        command(**options | {"force": True})

    return run


def _guarded(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def run(*args: Any, **kwargs: Any) -> None:
        try:
            with explaining():
                try:
                    command(*args, **kwargs)
                finally:
                    sys.stdout.flush()
        except typer.Exit, typer.Abort, typer.BadParameter:
            raise
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it exits
            raise typer.Exit(PIPE_CLOSED) from None
        except KeyboardInterrupt:
            raise typer.Exit(INTERRUPTED) from None
        except Exception as failure:
            if os.environ.get("DLA_DEBUG"):
                raise
            from dla_cli.cli.output import say

            error = _explain(failure)
            say(f"Error: {error}")
            raise typer.Exit(error.exit_code) from None

    return run


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"dla {version('dla-cli')}")
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    """Document layout analysis: from a few labelled pages to a detector that works on your documents."""


def build_app(commands: Iterable[str] = COMMANDS) -> typer.Typer:
    """The Typer application with the given commands."""
    app = typer.Typer(
        name="dla",
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
        epilog="\b\nExample:\n  dla ingest demo:pages && dla split && dla synth && dla train && dla eval",
    )
    app.callback()(_root)
    for name in commands:
        module = importlib.import_module(f"dla_cli.cli.{name.replace('-', '_')}")
        example = "\n  ".join(module.EXAMPLE.strip().splitlines())
        app.command(name, epilog=f"\b\nExample:\n  {example}")(_guarded(_offering_force(module.command)))
    return app


def main() -> None:
    """Run `dla`. Only the command that was asked for is loaded, which keeps start-up short in pipes."""
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up, and save training, as for Ctrl-C
    atexit.register(_skip_last_collection)
    arguments = sys.argv[1:]
    if not arguments and all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr)):
        arguments = _guided()
    asked = [name for name in arguments[:1] if name in COMMANDS]
    build_app(asked or COMMANDS)(arguments, prog_name="dla")


def _skip_last_collection() -> None:
    """The exit would search every loaded library for cycles. Only Triton, which training loads, minds if it doesn't."""
    if "triton" not in sys.modules:
        gc.freeze()


def _guided() -> list[str]:
    """The arguments of the next step. Exits if the user does not want it."""
    from dla_cli.cli.guide import offer_next_step

    arguments: list[str] = []
    try:
        _guarded(lambda: arguments.extend(offer_next_step()))()
    except typer.Exit as failure:
        sys.exit(failure.exit_code)
    return arguments or sys.exit(0)
