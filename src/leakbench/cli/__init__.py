"""The commands, one a module. Each `command` imports the library only when it is run."""

import io
import pkgutil
import signal
import sys
from typing import Annotated, NoReturn

import typer

from leakbench.cli.common import BAD_INPUT
from leakbench.cli.flags import expand_groups
from leakbench.cli.help import CommandsByJob
from leakbench.errors import LeakbenchError

# Typer's own tracebacks would print local variables, and so document text.
app = typer.Typer(
    cls=CommandsByJob, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)
for _module in pkgutil.iter_modules(__path__, prefix=f"{__name__}."):
    _name = _module.name.rpartition(".")[2].removesuffix("_")
    _command = getattr(pkgutil.resolve_name(_module.name), "command", None)
    if isinstance(_command, typer.Typer):
        app.add_typer(_command, name=_name)
    elif _command:
        app.command(_name)(expand_groups(_command))


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"leakbench {version('leakbench')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Find out what a redactor really leaves behind.

    A redactor is any tool that takes personal data out of text. To start, run `leakbench run`.

    Exit codes: 0 done; 1 a gate or a check failed; 2 bad input or usage; 3 something could not be
    checked.
    """


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Unwind as for Ctrl-C, so that a cancelled job leaves no target running and no draft of text.
    handler = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(arguments, prog_name="leakbench")
    except LeakbenchError as error:
        _refuse(str(error))
    except UnicodeEncodeError:
        _refuse("An argument is not UTF-8 text. Type it again.")
    except OSError as error:
        if error.filename is None:
            raise
        _refuse(f"Cannot use {error.filename}: {error.strerror}. Check the path.")
    finally:
        signal.signal(signal.SIGTERM, handler)


def _refuse(message: str) -> NoReturn:
    from leakbench.report.console import say

    say(("Error: ", "bold red"), message, stderr=True)
    sys.exit(BAD_INPUT)
