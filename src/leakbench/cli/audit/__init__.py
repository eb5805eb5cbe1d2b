"""`leakbench audit`: one module a command."""

import pkgutil

import typer

from leakbench.cli.flags import expand_groups
from leakbench.cli.help import WholeDescriptions

command = typer.Typer(
    cls=WholeDescriptions,
    help="Estimate recall on the real identifiers in text that has no labels.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
for _module in pkgutil.iter_modules(__path__, prefix=f"{__name__}."):
    if _command := getattr(pkgutil.resolve_name(_module.name), "command", None):
        command.command(_module.name.rpartition(".")[2])(expand_groups(_command))
