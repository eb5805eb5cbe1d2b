"""`leakbench convert`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from leakbench.cli import flags
from leakbench.errors import LeakbenchError


def command(
    source: Annotated[
        Path, Argument(metavar="SOURCE", help="A labelled file or folder, or a table.")
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The suite to write.")],
    known: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=TYPE", help="Label this column's value in each text. Repeatable."),
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace the file that --out names.")] = False,
    offsets: flags.Offsets = None,
    *,
    files: flags.InputFlags,
) -> None:
    """Turn another tool's labelled file, or a table with known values, into a suite."""
    import shlex

    from leakbench.api import converting
    from leakbench.report.console import heading, say, table
    from leakbench.report.text import plural

    types = _parse_known(known or [])
    done = converting.convert(
        source,
        out,
        known=types,
        force=force,
        encoding=files.encoding,
        offsets=offsets or (),
        column=files.column,
        fields=files.field_names(),
        config=files.config,
    )
    say(
        f"Read as {done.format}: {plural(done.cases, 'case')}, "
        f"{plural(done.identifiers.total(), 'identifier')}, {plural(done.keep, 'harmless phrase')}."
    )
    table(([name, f"{count:,}"] for name, count in done.identifiers.most_common()), "lr")
    if types:
        heading("Known values")
        seen = done.known
        counts = {"found": seen.found, "absent": seen.absent, "blank": seen.blank}
        table(([name, *(f"{counts[c][name]:,} {c}" for c in counts)] for name in types), "lrrr")
        say("The cases are partly labelled: other identifiers in them have no label.")
    for note in done.notes:
        say(("Note: ", "yellow"), note)
    say()
    say("Saved. To use it: leakbench run ", shlex.quote(str(out)), " --target SPEC")


def _parse_known(pairs: list[str]) -> dict[str, str]:
    types = {}
    for pair in pairs:
        name, _, type_name = (part.strip() for part in pair.rpartition("="))
        if not name or not type_name or name in types:
            raise LeakbenchError(
                "Write --known as COLUMN=TYPE, once for each column, such as --known patient=NAME."
            )
        types[name] = type_name
    return types
