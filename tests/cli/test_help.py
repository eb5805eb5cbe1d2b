import pytest
import typer.main

from leakbench.cli import app
from leakbench.cli.help import JOBS


def test_every_command_has_one_job_and_the_core_loop_is_first(cli):
    listed = [name for names in JOBS.values() for name in names]
    assert sorted(listed) == sorted(typer.main.get_command(app).commands)
    out = cli("--help").out
    assert out.index("\n  run ") < out.index("\n  gate ") < out.index("\n  inject ")


@pytest.mark.parametrize("group", [[], ["audit"], ["files"], ["rag"]])
def test_no_description_is_cut_short(cli, group):
    assert "..." not in cli(*group, "--help").out.partition("Options:")[2]
