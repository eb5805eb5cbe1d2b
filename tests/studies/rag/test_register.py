import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from leakbench.studies.rag.canaries.values import bundled_canaries
from leakbench.studies.rag.fixtures.format import BUNDLED
from leakbench.studies.rag.problems import ProblemsError
from leakbench.studies.rag.register.check import check_register, excuses, forbids_provider
from leakbench.studies.rag.register.format import load_register
from leakbench.studies.rag.register.markdown import register_markdown

STARTER = (BUNDLED.parent / "starter" / "rag-register.toml").read_text()
NAME = {bundled_canaries()[0]}
EXCUSE = '= "deidentified"\n', '= "identified"\nreason = "It is the audit trail."\n'
CLEAN_EGRESS = '= "identified"', '= "deidentified"'
EGRESS = STARTER[STARTER.index("[[egress]]") : STARTER.index("[[gaps]]")]


def register(*swaps):
    text = STARTER
    for old, new in swaps:
        assert old in text
        text = text.replace(old, new)
    Path("rag-register.toml").write_text(text)
    return load_register()


def sink(source, found=(), name=None, was_written=True, fault=None):
    return SimpleNamespace(
        name=name or source,
        source=source,
        found=set(found),
        was_written=was_written,
        fault=fault,
        is_unread=bool(fault),
    )


def standings(flows, sinks, sent=None, had_canaries=True):
    return {each.id: each.standing for each in check_register(flows, sinks, sent, had_canaries)}


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"30 days"', '""', "sinks app-log, retention: it is empty"),
        ('"unknown"\n', '"yes"\n', "deidentification: must be no_content or deidentified"),
        ('= "deidentified"', '= "partial"', "sinks app-log, reason: say why"),
        ('"question", "retrieve"', '"question", "search"', "processes answer, reads[2]: no other"),
        ('id = "chat"', 'id = "app-log"', "egress app-log, id: an earlier entry"),
        ('"question", "documents"', '"question"', "inputs documents: nothing reads it"),
        ('["error-tracker"]', "[]", "what is unknown is a gap"),
        ('"90 days"', '"90 days"\nscan = "./logs/app.log"', "an earlier sink is scanned there"),
        (EGRESS, EGRESS + EGRESS.replace(*CLEAN_EGRESS).replace("chat", "x"), "cannot tell"),
    ],
    ids=range(9),
)
def test_problems_name_the_entry_and_field(old, new, said):
    with pytest.raises(ProblemsError) as caught:
        register((old, new))
    assert [said in line for line in caught.value.lines] == [True]


def test_what_was_not_scanned_is_asserted():
    assert set(standings(register(), []).values()) == {"asserted"}


def test_nothing_is_proven_without_canaries_or_by_a_sink_that_was_not_read():
    flows = register(CLEAN_EGRESS)
    assert set(standings(flows, [sink("logs/app.log")], set(), False).values()) == {"asserted"}
    assert standings(flows, [sink("logs/app.log", fault="gone")])["app-log"] == "asserted"
    assert standings(flows, [sink("logs/app.log", NAME, fault="gone")])["app-log"] == "failed"


@pytest.mark.parametrize(
    ("swaps", "found", "standing"),
    [
        ([], (), "proven"),
        ([], NAME, "failed"),
        ([EXCUSE], NAME, "excused"),
        ([EXCUSE], (), "not_seen"),
    ],
)
def test_a_sink_is_matched_by_its_path_or_name(swaps, found, standing):
    flows = register(*swaps)
    for scanned in sink(f"{Path.cwd()}/logs/app.log", found), sink("cmd:x", found, "app-log"):
        assert standings(flows, [scanned])["app-log"] == standing
        assert excuses(flows, scanned) == bool(swaps)


def test_a_sink_that_no_register_excuses_must_be_clean():
    flows = register(EXCUSE)
    sinks = [sink("logs", NAME), sink("tmp"), sink("x", NAME, "error-tracker")]
    assert not any(excuses(each, scanned) for each in (flows, None) for scanned in sinks)
    assert standings(flows, sinks) == {
        "app-log": "asserted",
        "error-tracker": "failed",
        "logs": "failed",
        "tmp": "unlisted",
        "chat": "asserted",
    }


def test_provider_egress():
    assert load_register() is None and not forbids_provider(None)
    allowed, clean = register(), register(CLEAN_EGRESS)
    assert not forbids_provider(allowed) and forbids_provider(clean)
    assert standings(allowed, [], NAME)["chat"] == "excused"
    assert standings(clean, [], NAME)["chat"] == "failed"
    assert standings(clean, [], set())["chat"] == "proven"
    elsewhere = register(('provider = "', 'observed = false\nprovider = "'))
    assert forbids_provider(elsewhere)
    assert standings(elsewhere, [], NAME).items() >= {("chat", "asserted"), ("provider", "failed")}


def test_the_markdown_shows_what_is_proven_and_keeps_text_as_text():
    flows = register(('"documents"', "'a\"]```<b>'"), ("30 days", "[x](http://x.example) | <i>\\n"))
    findings = check_register(
        flows, [sink("logs/app.log", was_written=False), sink("t", NAME)], None, True
    )
    page = register_markdown(flows, findings)
    assert "| proven clean (the run wrote nothing there) |" in page
    assert "| unknown | asserted, not proven |" in page
    assert "| t | FAILED: must be clean, and is not (name) |" in page
    assert '  n2(["a#34;#93;#96;#96;#96;#60;b#62;"])\n' in page and "  n2 --> n3\n" in page
    assert page.count("```") == 2 and not any(each in page for each in ("<b>", "<i>", "](", "://"))


def test_the_command_writes_the_markdown(cli):
    shutil.copy(Path(__file__).with_name("small.toml"), "rag-fixtures.toml")
    assert "rag init" in cli("rag", "check", "--markdown", "flows.md").err
    flows = register()
    assert cli("rag", "check", "--markdown", "rag-register.toml").code == 2
    assert cli("rag", "check", "--markdown", "flows.md").code == 0
    assert Path("flows.md").read_text() == register_markdown(flows)
