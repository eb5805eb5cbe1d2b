"""Reads the user's Kaggle credentials from where Kaggle's own client does."""

import os
import re
from base64 import b64encode
from pathlib import Path

import msgspec

from leakbench.errors import LeakbenchError
from leakbench.files import read_text

HOW_TO_SIGN_IN = (
    "set KAGGLE_API_TOKEN, or KAGGLE_USERNAME and KAGGLE_KEY, or save ~/.kaggle/kaggle.json"
)


class _Account(msgspec.Struct):
    username: str
    key: str


def authorization() -> str | None:
    """Return the value of an Authorization header, if any. No error quotes a part of it."""
    token, username, key = (
        os.environ.get(f"KAGGLE_{name}", "").strip() for name in ("API_TOKEN", "USERNAME", "KEY")
    )
    if os.path.isfile(token):  # noqa: PTH113, since Path.is_file raises for a long token
        return _bearer(read_text(Path(token)).strip(), "The file that KAGGLE_API_TOKEN names")
    if token:
        return _bearer(token, "KAGGLE_API_TOKEN")
    if username and key:
        return _basic(_Account(username, key))
    if path := _find("access_token") or _find("access_token.txt"):
        return _bearer(read_text(path).strip(), str(path))
    if path := _find("kaggle.json"):
        try:
            return _basic(msgspec.json.decode(read_text(path), type=_Account))
        except msgspec.DecodeError:
            raise LeakbenchError(
                f"{path} must be JSON with a `username` and a `key`. Download it again from Kaggle."
            ) from None
    return None


def _find(name: str) -> Path | None:
    """Return the file of this name in the first of Kaggle's settings folders that has one."""
    if named := os.environ.get("KAGGLE_CONFIG_DIR"):
        folders = [Path(named)]
    else:
        settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        folders = [Path.home() / ".kaggle", settings / "kaggle"]
    return next((each / name for each in folders if (each / name).is_file()), None)


def _bearer(token: str, source: str) -> str:
    if not re.fullmatch(r"[!-~]+", token):
        raise LeakbenchError(f"{source} must hold the token alone, on one line.")
    return f"Bearer {token}"


def _basic(account: _Account) -> str:
    pair = f"{account.username}:{account.key}".encode(errors="replace")
    return f"Basic {b64encode(pair).decode()}"
