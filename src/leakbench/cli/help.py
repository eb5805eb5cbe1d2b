"""Lists the commands by job in `leakbench --help`."""

from typing import Any

from typer.core import TyperGroup

JOBS = {
    "Measure, fix and hold a redactor": ("run", "show", "gate", "try", "score"),
    "Test on your own data": ("inject", "audit", "survey", "files", "convert", "fetch"),
    "Choose and report": ("compare", "sweep", "report"),
    "Look for more leaks": ("hunt", "reid", "downstream"),
    "Test the systems around it": ("gateway", "rag", "serve"),
    "Give evidence": ("keygen", "sign", "export", "verify"),
    "Set up": ("init", "targets"),
}


class WholeDescriptions(TyperGroup):
    """A group whose list of commands wraps their descriptions, where Typer's would cut them."""

    def sections(self) -> dict[str, tuple[str, ...]]:
        return {"Commands": tuple(self.commands)}

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for title, names in self.sections().items():
            firsts = ((self.commands[name].help or "").partition("\n\n")[0] for name in names)
            rows = [(name.ljust(width), first) for name, first in zip(names, firsts, strict=True)]
            with formatter.section(title):
                formatter.write_dl(rows)


class CommandsByJob(WholeDescriptions):
    def sections(self) -> dict[str, tuple[str, ...]]:
        others = tuple(e for e in self.commands if not any(e in each for each in JOBS.values()))
        return JOBS | ({"Other": others} if others else {})
