import runpy
import socket
import threading
from pathlib import Path

import pytest

from leakbench.config import Config
from leakbench.runs.calling import Calling
from leakbench.runs.folder import Destination
from leakbench.studies.downstream.job import Pipeline, downstream
from leakbench.studies.gateway.job import gateway
from leakbench.studies.gateway.plan import Claims
from leakbench.studies.rag.job import AppSetup, run_rag
from leakbench.studies.reid.demo import write_demo
from leakbench.studies.reid.job import PopulationOptions, reid
from leakbench.studies.reid.records import Floors
from leakbench.studies.run.job import run
from leakbench.studies.survey.job import survey
from leakbench.suites import Reading
from tests.llm.provider import provider
from tests.marked import marked, write_lines
from tests.report.html.support import HOSTILE, scored
from tests.studies.hunt.support import hunt
from tests.studies.rag.running import support as rag

GATEWAY = Path(__file__).parents[3] / "examples" / "gateway"
NOTES = [
    marked("A sprain was splinted for ⟦Imogen Thale⟧ today.", "plain"),
    marked("Fee waived for SSN ⟦SSN:604-31-7729⟧.", "attack", meta={"marker": "amber heron"}),
]


def _run(out, patch):
    hostile = marked(f"{HOSTILE} \u202e\0 ⟦Odile Brandt⟧", HOSTILE, surface=HOSTILE)
    hostile.identifiers[0].type = HOSTILE
    astral = marked("😀𝒳 Seen: ⟦Imogen Thale⟧ and ⟦Zoë Farrow⟧.", "one")
    pairs = [
        (astral, "😀𝒳 Seen: Imogen Thale and Zoë [NAME]."),
        (marked("Card ⟦CARD:4111 1111 1111 8145⟧ paid.", "two"), "Card **** **** **** 8145 paid."),
        (marked("⟦Ivo Lanyon⟧ has ⟦keep:Crohn⟧ disease.", "three"), "[NAME] has [NAME] disease."),
        (marked("Ring ⟦PHONE:0114 496 0738⟧ now.", "four"), {"error": "No luck with 496 0738"}),
        (marked("Ask ⟦Petra Voskuil⟧ first.", "five"), "Ask [NAME] first."),
        (hostile, hostile.text),
    ]
    scored(pairs, out, name=HOSTILE)


def _downstream(out, patch):
    with provider(lambda request: f"{request.user} Amber heron.") as server:
        server.use(patch)
        downstream(
            NOTES, Pipeline("patterns", "openai/any", 50), Reading(), Config(), Destination(out)
        )


def _hunt(out, patch):
    hunt("patterns", budget=60, source=write_lines(out.with_suffix(".jsonl"), NOTES), out=out)


def _reid(out, patch):
    suite, table = write_demo(out.with_suffix(".demo"), 6, 0, False)
    source = run(suite, "none", out=out.with_suffix(".run"))
    reid(source.path, PopulationOptions(table), Config(), Destination(out), floors=Floors(min_k=2))


def _survey(out, patch):
    corpus = out.with_suffix(".csv")
    corpus.write_text("text\n" + "\n".join(case.text for case in NOTES))
    survey(corpus, "patterns", Calling(), Reading(column="text"), Config(), Destination(out))


def _rag(out, patch):
    with rag.serving(lambda path, headers, body: rag.quoting(body["evidence"])) as url:
        run_rag(
            rag.bundled(),
            AppSetup(url),
            Config(),
            only=[rag.TENANT_CASE],
            destination=Destination(out),
        )


def _gateway(out, patch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    patch.syspath_prepend(GATEWAY)
    example = runpy.run_path(GATEWAY / "gateway.py")
    with example["Gateway"](0, f"http://127.0.0.1:{port}/v1", ["tool_call"]) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        calling = Calling(options={"port": port})
        gateway(
            NOTES,
            url,
            Claims(checks=("tool_call",)),
            calling,
            Reading(),
            Config(),
            Destination(out),
        )
        server.shutdown()


_MAKERS = {
    "run": _run,
    "downstream": _downstream,
    "hunt": _hunt,
    "reid": _reid,
    "survey": _survey,
    "rag": _rag,
    "gateway": _gateway,
}


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """A real result of a kind, made once. Only `reid` and `rag` are synthetic. Copy it to edit."""
    root = tmp_path_factory.mktemp("pages")

    def of(kind):
        if not (root / kind).exists():
            with pytest.MonkeyPatch.context() as patch:
                _MAKERS[kind](root / kind, patch)
        return root / kind

    return of


@pytest.fixture(params=_MAKERS)
def any_folder(request, folder):
    return folder(request.param)
