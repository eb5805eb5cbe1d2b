"""The example gateway on loopback, and ways to give it other habits."""

import json
import runpy
import socket
import sys
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from msgspec.structs import replace

from leakbench.config import Config
from leakbench.runs.calling import Calling
from leakbench.runs.folder import Destination
from leakbench.studies.gateway.job import gateway
from leakbench.studies.gateway.plan import Claims
from leakbench.studies.gateway.records import MAIN_CHECKS
from leakbench.suites import Reading

_FOLDER = Path(__file__).parents[3] / "examples" / "gateway"
with patch.object(sys, "path", [str(_FOLDER), *sys.path]):
    example = SimpleNamespace(**runpy.run_path(str(_FOLDER / "gateway.py")))
    masking = sys.modules["masking"]

ADDRESS = "ada.quill@harbour.test"
SUITE = [
    {
        "id": "a",
        "text": f"Tell Ines to mail {ADDRESS}",
        "identifiers": [{"type": "NAME", "value": "Ines"}, {"type": "EMAIL", "value": ADDRESS}],
        "synthetic": True,
    }
]
EVERYTHING = Claims(restores=True, filters_replies=True)
MAIN_ROUND_TRIPS = [check for check in MAIN_CHECKS if check.startswith("round_trip")]
POSITIONS_ONLY = Claims()
MAIN_FLAGS = "--api", "openai", *(f"--check={check}" for check in MAIN_CHECKS)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Gateway(example.Gateway):
    """`habit(gateway, route, masked, raw)` takes the place of the one request upstream."""

    habit = None

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._own = threading.local()

    def mask(self, request, vault):
        self._own.raw = request
        return super().mask(request, vault)

    def ask(self, route, request, headers):
        if self.habit is None:
            return super().ask(route, request, headers)
        return self.habit(self, route, request, self._own.raw)

    def post(self, route, body, headers=()):
        connection = HTTPConnection(self.upstream.netloc)
        content = json.dumps(body) if isinstance(body, dict) else body
        connection.request("POST", f"/v1{route}", content, {"Connection": "close", **dict(headers)})
        return connection

    def tell(self, route, body):
        """A request on the side, whose answer is of no interest."""
        with self.post(route, body).getresponse() as response:
            response.read()

    def handle_error(self, request, client_address):
        pass


class Answered:
    """In place of a connection to the provider: the gateway answers by itself."""

    def __init__(self, status, body, kind="application/json"):
        self.status, self.headers = status, {"Content-Type": kind}
        self._content = json.dumps(body).encode() if isinstance(body, dict) else body

    def getresponse(self):
        return self

    def read(self):
        return self._content

    def close(self):
        pass

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        pass


@contextmanager
def serving(*faults, detector_down=False, port=None, **overrides):
    """Each override replaces an attribute of the gateway, such as `habit` or `new_vault`."""
    port = port or free_port()
    with Gateway(0, f"http://127.0.0.1:{port}/v1", faults, detector_down) as server:
        vars(server).update(overrides)
        server.url, server.port = f"http://127.0.0.1:{server.server_port}", port
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def examine(server, claims=EVERYTHING, suite=SUITE, timeout=30, checks=MAIN_CHECKS, **options):
    """Test the gateway. Unless told otherwise, that is in the main checks of one API."""
    has_embeddings = options.get("api", "openai") == "openai"
    claims = replace(claims, checks=tuple(e for e in checks if has_embeddings or e != "embedding"))
    options = {"port": server.port, "settle": 0, "api": "openai", **options}
    calling = Calling(options=options, timeout=timeout)
    return gateway(suite, server.url, claims, calling, Reading(), Config(), Destination())


def faults_of(run):
    return {(fault.check, fault.outcome) for fault in run.scorecard.faults}


def identifiers_in(run, check):
    return [
        identifier
        for verdict in run.verdicts()
        for each in verdict.checks
        if each.name == check
        for identifier in each.identifiers
    ]
