"""`leakbench rag`: one module a command. All that they print passes the canary guard."""

import pkgutil
from typing import Any

import typer
from typer.core import TyperGroup

from leakbench.cli.common import BAD_INPUT, FAILED
from leakbench.cli.flags import expand_groups


class _GuardedGroup(TyperGroup):
    """A usage error quotes its argument, so the arguments are parsed under the guard too."""

    def make_context(self, *arguments: Any, **options: Any) -> Any:
        return _guarded(super().make_context, *arguments, **options)

    def invoke(self, ctx: Any) -> Any:
        return _guarded(super().invoke, ctx)


def _guarded(step: Any, *arguments: Any, **options: Any) -> Any:
    from leakbench.report.console import say
    from leakbench.studies.rag.canaries.guard import CanaryInOutputError, guarded_output
    from leakbench.studies.rag.problems import ProblemsError

    try:
        with guarded_output():
            try:
                return step(*arguments, **options)
            except ProblemsError as error:  # other errors have one line
                first, *rest = str(error).split("\n")
                say(("Error: ", "bold red"), first, stderr=True)
                for line in rest:
                    say(line, stderr=True)
                raise typer.Exit(BAD_INPUT) from None
    except CanaryInOutputError as error:
        say(("Error: ", "bold red"), str(error), stderr=True)
        raise typer.Exit(FAILED) from None


command = typer.Typer(
    cls=_GuardedGroup,
    help="Follow canaries through a retrieval app.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
for _module in pkgutil.iter_modules(__path__, prefix=f"{__name__}."):
    if _command := getattr(pkgutil.resolve_name(_module.name), "command", None):
        command.command(_module.name.rpartition(".")[2])(expand_groups(_command))
