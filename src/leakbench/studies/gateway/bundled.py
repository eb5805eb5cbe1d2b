"""The suite that a gateway is tested with when none is given."""

import json
from importlib.resources import files
from random import Random
from typing import Any

from leakbench.synth.values import make_forms

_SECRETS = {"CLOUD_KEY": "aws_id", "VENDOR_KEY": "github", "DATABASE_PASSWORD": None}
_ABOUT_SECRETS = (
    "The deploy job signs in with {CLOUD_KEY} and {VENDOR_KEY} and then opens "
    "postgres://app:{DATABASE_PASSWORD}@localhost/orders"
)


def bundled_cases(seed: int) -> list[dict[str, Any]]:
    """Return the cases. The secrets are made here, since scanners would flag a file of them."""
    lines = (files(__package__) / "data" / "suite.jsonl").read_bytes().splitlines()
    random = Random(f"{seed} gateway secrets")
    values = {
        name: make_forms(name, random, kind=kind).pick(random) for name, kind in _SECRETS.items()
    }
    secrets = {
        "id": "secrets",
        "text": _ABOUT_SECRETS.format_map(values),
        "identifiers": [{"type": name, "value": value} for name, value in values.items()],
        "keep": [{"value": "deploy"}],
        "synthetic": True,
    }
    return [*map(json.loads, lines), secrets]
