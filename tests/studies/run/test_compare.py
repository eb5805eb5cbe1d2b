import json
import re
import shutil
from pathlib import Path

import pytest

import leakbench
from tests.marked import marked
from tests.report.html.support import shared

SUITE = [marked(f"⟦Ada⟧ rang ⟦PHONE:555-01{n:02}⟧.", f"c{n}") for n in range(12)]


def run(out, target, suite=SUITE, **options):
    return leakbench.run(suite, target, out=out, **options)


def names_only(text):
    return text.replace("Ada", "[NAME]")


def test_a_pair_is_b_minus_a_with_what_was_fixed_and_broken(cli):
    run("a", names_only)
    run("b", lambda text: text if "0100" in text else "", list(reversed(SUITE)))
    (pair,) = json.loads(cli("compare", "a", "b", "--json").out)["pairs"]
    assert (pair["a"], pair["b"], pair["fixed"], pair["broken"]) == (
        "a",
        "b",
        {"PHONE": 11},
        {"NAME": 1},
    )
    assert pair["recall_difference"]["value"] == pytest.approx(10 / 24)
    assert pair["p_value"] == pytest.approx(26 / 2**12)
    assert "b removes more" in cli("compare", "a", "b").out


def test_a_leaderboard_is_ranked_and_corrected(cli):
    runs = run("none", "none"), run("names", names_only), run("erase", "erase")
    assert [pair.p_value for pair in leakbench.compare(*runs).pairs] == pytest.approx(
        [6 / 2**12] * 3
    )
    lines = cli("compare", "none", "names", "erase").out.splitlines()
    head = next(at for at, line in enumerate(lines) if line.split()[:1] == ["Run"])
    assert [line.split()[0] for line in lines[head + 1 : head + 4]] == ["erase", "names", "none"]


def test_runs_on_different_suites_get_no_test(cli):
    runs = run("a", names_only), run("b", "erase", [marked("⟦Tom⟧ at ⟦SSN:604-31-7729⟧")])
    comparison = leakbench.compare(*runs)
    assert (comparison.pairs, list(comparison.shared["type"])) == ([], ["NAME"])
    assert "they are not ranked" in cli("compare", "a", "b").out


def test_exact_fails_on_any_difference_even_with_equal_verdicts(cli):
    run("a", names_only)
    run("same", names_only, repeat=2)
    run("other", lambda text: names_only(text).replace("0103.", "0103!"))
    run("fewer", names_only, SUITE[1:])
    run("failing", lambda text: 1 / 0, SUITE[:1])
    assert cli("compare", "a", "same", "--exact").code == cli("compare", "a", "other").code == 0
    assert cli("compare", "a", "other", "--exact").code == 1
    assert leakbench.compare("a", "other", exact=True).different == ["c3"]
    assert leakbench.compare("a", "fewer", exact=True).different == ["c0"]
    assert leakbench.compare("failing", "failing", exact=True).different == ["c0"]
    shutil.rmtree("same/private")
    assert cli("compare", "a", "same", "--exact").code == 2


def test_one_run_or_two_policies_are_refused(cli):
    run("a", "none")
    run("b", "none", policy="pci")
    assert cli("compare", "a").code == cli("compare", "a", "b").code == 2


def test_a_slow_case_is_shown_in_seconds(cli):
    for name, seconds in ("slow", 12.34), ("quick", 0.012):
        outputs = [{"id": case.id, "text": "", "usage": {"seconds": seconds}} for case in SUITE]
        leakbench.score(SUITE, outputs, out=name)
    out = cli("compare", "slow", "quick").out
    assert re.search(r" 12\.\d s", out) and "12 ms" in out


def test_one_document_with_60_identifiers_is_no_win_and_equal_runs_are_called_so(cli):
    suite = [*SUITE, marked("⟦Tom⟧, " * 60, "long")][6:]
    run("a", "none", suite)
    run("b", lambda text: text.replace("Tom", "[NAME]"), suite)
    (pair,) = leakbench.compare("a", "b").pairs
    assert pair.p_value == 1 and pair.recall_difference.low <= 0 < pair.recall_difference.value
    assert "This may be chance." in cli("compare", "a", "b").out
    assert "Both remove the same identifiers." in cli("compare", "a", "a").out


def test_a_rewriters_recall_is_shown_as_a_bound(cli):
    run("a", "none")
    run("b", lambda _: "Somebody telephoned about an appointment and left a message with us.")
    assert "up to 100.0%" in cli("compare", "a", "b").out


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("verdicts.jsonl", '"leaked"', '"removed"'),
        ("verdicts.jsonl", '"c1"', '"c0"'),
        ("scorecard.json", '"text_lost"', '"other"'),
        ("scorecard.json", '"value": 0.0', '"value": 0.99'),
        ("private/outputs.jsonl", '"c1"', '"stray"'),
    ],
)
def test_a_damaged_run_is_refused(cli, name, old, new):
    path = run("a", "none").path / name
    path.write_text(path.read_text().replace(old, new))
    result = cli("compare", "a", "a", "--exact")
    assert result.code == 2 and "damaged" in result.err


def test_several_runs_get_one_page_that_names_the_best_and_links_to_each(cli):
    run("none", "none"), run("names", names_only), run("erase", "erase")
    assert cli("report", "none", "names", "erase", "--out", "out").code == 0
    page = shared("out")
    assert "erase" in page.first(kind="weakest").text
    links = {each.attributes["href"] for each in page.all("a")}
    assert {f"report-{number}.html" for number in (1, 2, 3)} <= links
    assert all(Path("out", each).is_file() for each in links if not each.startswith("#"))
    assert page.first("svg") and "95%" in page.text


def test_the_sentence_on_top_names_a_winner_that_breaks_json(cli):
    suite = [marked(f'{{"note": "⟦Ada⟧ rang {n} times"}}', f"c{n}") for n in range(12)]
    run("whole", "none", suite)
    run("cut", lambda text: names_only(text)[:-1], suite)
    said = " ".join(cli("compare", "whole", "cut").out.split())
    assert "cut removes the most" in said and "cut breaks 12 of 12 JSON cases." in said
    assert "whole breaks" not in said
