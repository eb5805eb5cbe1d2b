"""`leakbench audit plan`"""

from typing import Annotated

from typer import Option


def command(
    min_recall: Annotated[float, Option(metavar="SHARE", help="The recall to show, such as 0.95.")],
    expected_recall: Annotated[
        float | None, Option(metavar="SHARE", help="Your guess at the true recall.")
    ] = None,
    density: Annotated[
        float, Option(metavar="SHARE", help="The share of passages that hold an identifier.")
    ] = 0.5,
) -> None:
    """Say how many passages a claim needs, before anyone starts to read."""
    from leakbench.report.console import say
    from leakbench.report.document import Cell, Table
    from leakbench.report.terminal import print_table
    from leakbench.studies.audit.plan import plan, reading_time

    needs = plan(min_recall, expected_recall, density)
    say(
        (f"To show a recall of at least {min_recall * 100:g}%, ", "bold"),
        (f"review {needs[0].passages:,} passages or more.", "bold"),
    )
    rows: list[list[Cell]] = [
        [f"{e.recall * 100:g}%", e.passages, e.with_identifiers, reading_time(e.passages)]
        for e in needs
    ]
    print_table(Table(["If true recall is", "Passages", "With an identifier", "Reading"], rows))
    say(
        f"At these sizes about four audits in five pass, if {density * 100:g}% of passages hold an "
        "identifier (--density). Choose a size now: adding passages until it passes is not sound."
    )
