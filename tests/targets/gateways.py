"""Lucairn gateways on loopback."""

import threading
from contextlib import contextmanager

from leakbench.api.serving import lucairn_stand_in
from leakbench.runs.calling import Calling

KEY = "dsa_" + "0f1e2d3c" * 4


@contextmanager
def stand_in(spec="patterns"):
    with lucairn_stand_in(0, spec, Calling()) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
