"""`leakbench rag init`"""


def command() -> None:
    """Write starter fixtures, a register and a baseline record. No file is ever replaced."""
    from leakbench.report.console import heading, say
    from leakbench.studies.rag.offline_check import init

    written, kept = init()
    for path in written:
        say(("Wrote ", "bold"), str(path))
    for path in kept:
        say(("Kept ", "bold"), f"{path}, which was there already")
    if written:
        heading("Next, describe your app in rag-register.toml and rag-record.json. Then")
        say("  leakbench rag check")
        say("  leakbench rag run --app SPEC --sink logs/app.log")
