from leakbench.report.console import table


def test_one_long_name_does_not_push_the_other_rows_off_the_screen(capsys):
    table([["NAME", "1"], ["W" * 300, "2"], ["SSN", "3"]])
    assert capsys.readouterr().out.splitlines() == ["  NAME  1", f"  {'W' * 300}  2", "  SSN   3"]
