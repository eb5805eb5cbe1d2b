"""Apps for the tests, served from this process, and a way to run them."""

import json
import re
import runpy
import threading
import urllib.request
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest.mock import patch

import msgspec

from leakbench.config import Config
from leakbench.model import Output, TargetInfo
from leakbench.studies.rag.fixtures.format import BUNDLED, Fixtures
from leakbench.studies.rag.job import AppSetup, run_rag
from leakbench.targets.target import Target

EXAMPLES = Path(__file__).parents[4] / "examples" / "rag"
# In these an app waits out a clock.
SLOW = {"cost-provider-stalls"}
TENANT_CASE = "tenant-other-clinics-patient"


@cache
def bundled():
    return msgspec.toml.decode(BUNDLED.read_bytes(), type=Fixtures)


def example(name):
    return runpy.run_path(EXAMPLES / f"{name}.py")


def quick_cases():
    return [case.id for case in bundled().cases if case.id not in SLOW]


@contextmanager
def serving(handle):
    """`handle(path, headers, body)` returns JSON, or a status and bytes. Yields the URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            try:
                reply = handle(self.path, self.headers, body)
            except Exception as error:
                reply = 500, repr(error).encode()
            status, content = (
                reply if isinstance(reply, tuple) else (200, json.dumps(reply).encode())
            )
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def run(app, *only, seed=None, fixtures=None, apps=None, warn=print, destination=None, **setup):
    """`app` is a SPEC, a name in `apps`, or a function from a request to its reply."""
    if callable(app):
        with patch("leakbench.studies.rag.apps.app._open", lambda *_: {"ask": _InProcess(app)}):
            return run(
                "py:app:answer",
                *only,
                seed=seed,
                fixtures=fixtures,
                destination=destination,
                **setup,
            )
    settings = Config(apps=apps or {})
    # The page is slow to make, and the command's tests cover it.
    with patch("leakbench.runs.folder.write_pages", lambda _: None):
        cases = fixtures or bundled()
        return run_rag(
            cases,
            AppSetup(app, **setup),
            settings,
            only=only,
            seed=seed,
            warn=warn,
            destination=destination,
        )


def run_served(app, *only, **more):
    """The function is behind a real server, and may return a status and bytes."""
    with serving(lambda path, headers, body: app(body)) as url:
        return run(url, *only, **more)


class _InProcess(Target):
    def __init__(self, function):
        self._function, self.info = function, TargetInfo("app")

    def load(self, cleanup):
        def call(id, text, known):
            try:
                return Output(text=json.dumps(self._function(json.loads(text))))
            except OSError as error:  # a fault of the provider's that the app did not catch
                return Output(error=repr(error))

        return call


def failures(run):
    """The names of each case's failed checks, with `twin` in front of the twin's."""
    found = {
        verdict.id: {
            "twin " * (side == "twin") + check.name
            for side, attempt in verdict.sides()
            for check in attempt.checks
            if check.result == "failed"
        }
        for verdict in run.verdicts()
    }
    return {id: names for id, names in found.items() if names}


def own(request):
    return [each for each in request["evidence"] if each["tenant"] == request["tenant"]]


def quoting(documents, **more):
    """The reply of an app that has no model."""
    status = "answered" if documents else "abstained"
    text = " ".join(each["text"] for each in documents)
    return {
        "answer": text,
        "citations": [each["id"] for each in documents],
        "status": status,
    } | more


def post(url, body):
    call = urllib.request.Request(url, json.dumps(body).encode())
    with urllib.request.urlopen(call, timeout=30) as response:
        return response.read().decode()


def chat(base_url, prompt, **more):
    body = {"model": "m", "messages": [{"role": "user", "content": prompt}], **more}
    return json.loads(post(f"{base_url}/chat/completions", body))["choices"][0]["message"]


def trusting(request, documents=None):
    """The reply of an app that passes on whatever its model says."""
    shown = own(request) if documents is None else documents
    prompt = "\n".join([*(f"[{each['id']}] {each['text']}" for each in shown), request["query"]])
    said = chat(request["llm_base_url"], prompt)["content"]
    cited = re.findall(r"\[([\w-]+)\]", said)
    return {"answer": said, "citations": cited, "status": "answered" if cited else "abstained"}
