"""`leakbench targets`"""

from leakbench.cli import flags


def command(config: flags.ConfigFile = None) -> None:
    """List the targets, and say which are installed."""
    from leakbench.config import load_config
    from leakbench.report.console import table
    from leakbench.targets import list_targets

    table(
        [
            (each.spec, "bold"),
            (f"installed {each.version or ''}", "green")
            if each.installed
            else ("missing", "yellow"),
            each.description + ("" if each.installed or not each.install else f": {each.install}"),
        ]
        for each in list_targets(load_config(config))
    )
