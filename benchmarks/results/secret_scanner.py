"""Masks what detect-secrets finds, with its default plugins and filters."""

import tempfile
from pathlib import Path


def detect_secrets(text: str) -> str:
    """Scan the text as a file, as the tool's own command does, and mask each value reported."""
    from detect_secrets import SecretsCollection
    from detect_secrets.settings import default_settings

    found = SecretsCollection()
    with tempfile.TemporaryDirectory() as folder, default_settings():
        (path := Path(folder, "prompt.txt")).write_text(text, encoding="utf-8")
        found.scan_file(str(path))
    values = {secret.secret_value for _, secret in found if secret.secret_value}
    for value in sorted(values, key=len, reverse=True):
        text = text.replace(value, "[SECRET]")
    return text
