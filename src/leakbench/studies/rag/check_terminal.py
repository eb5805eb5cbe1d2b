"""`rag check` in the terminal."""

from leakbench.report.console import heading, say, table
from leakbench.report.text import plural
from leakbench.studies.rag.check_report import CheckReport


def print_check(report: CheckReport, is_bundled: bool) -> None:
    if report.cases is not None and report.by_category is not None:
        say(
            (f"{'Bundled fixtures' if is_bundled else 'Fixtures'}: ", "bold"),
            plural(len(report.cases), "case"),
        )
        table(
            ([name, (str(count), "" if count else "yellow")])
            for name, count in report.by_category.items()
        )
    if register := report.register:
        heading("Register")
        table(
            [part, ", ".join(getattr(register, part)) or "none"]
            for part in register.__struct_fields__
        )
    if report.gates:
        heading("Gates")
        table(
            [
                gate.id,
                plural(gate.cases, "case"),
                (gate.status, "green" if gate.status == "recorded" else "yellow"),
            ]
            for gate in report.gates
        )
    if report.known_failures:
        heading("Known failures, whose reasons are in the file that the record names")
        table([id] for id in report.known_failures)
    if report.cases or report.register or report.gates:
        say()
    for line in report.problems:
        say(line, stderr=True)
    if report.passed:
        say(("Check passed.", "bold green"))
    else:
        say(("Check failed: ", "bold red"), f"{plural(len(report.problems), 'problem')}.")
