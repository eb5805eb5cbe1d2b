"""The user's secret, which keys every shareable hash of text that is not synthetic."""

import hashlib
import hmac
import os
import secrets
import shlex
import tempfile
from contextlib import suppress
from pathlib import Path

from leakbench.errors import LeakbenchError

VARIABLE = "LEAKBENCH_SECRET"

_KEY_ID_PREFIX = "v2-"  # version 0.1.0 wrote none, and named cases by other rules
_KEY_ID_LENGTH = 8


def keyed_hash(key: bytes | None, content: bytes) -> str:
    """HMAC-SHA-256 in hex, or plain SHA-256 if there is no key."""
    if key:
        return hmac.digest(key, content, "sha256").hex()
    return hashlib.sha256(content).hexdigest()


def key_sha256(key: bytes | None, sha256: str) -> str:
    """A plain SHA-256 as it may be shared: keyed, if there is a key."""
    return keyed_hash(key, sha256.encode()) if key else sha256


def secret_path() -> Path:
    folder = Path(os.environ.get("XDG_CONFIG_HOME", ""))
    # Path.expanduser raises for a user who has no home folder.
    default = Path(os.path.expanduser("~/.config"))  # noqa: PTH111
    return (folder if folder.is_absolute() else default) / "leakbench" / "secret"


def secret_from_environment() -> bytes | None:
    return os.fsencode(os.environ.get(VARIABLE, "")) or None


def find_secret() -> bytes | None:
    """LEAKBENCH_SECRET, or else the one in the user's file. None if there is neither."""
    if key := secret_from_environment():
        return key
    path = secret_path()
    try:
        key = path.read_bytes().strip()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise _unusable(f"cannot read {path}: {error.strerror}") from None
    if not key:
        raise _unusable(f"{path} is empty. Restore it, or delete it to have a new one made")
    return key


def require_secret() -> bytes:
    """The user's secret, which is made and saved if there is none yet."""
    if key := find_secret():
        return key
    path = secret_path()
    if not path.is_absolute():
        raise _unusable("this user has no home folder to keep one in")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent) as draft:
            draft.write(secrets.token_hex(32).encode())
            draft.flush()
            os.fsync(draft.fileno())
            # A link appears whole and never replaces a file, so racing processes share one secret.
            with suppress(FileExistsError):
                os.link(draft.name, path)
        return path.read_bytes().strip()
    except OSError as error:
        raise _unusable(f"cannot save one as {path}: {error.strerror}") from None


def key_id_of(key: bytes | None) -> str | None:
    """A public name for a secret, which tells it from others."""
    return _KEY_ID_PREFIX + keyed_hash(key, b"key id")[:_KEY_ID_LENGTH] if key else None


def is_first_version(key_id: str | None) -> bool:
    """Whether ids and hashes follow version 0.1.0's rules, as a synthetic suite's still do."""
    return key_id is None or not key_id.startswith(_KEY_ID_PREFIX)


def secret_named(key_id: str | None) -> bytes | None:
    """The user's secret, if it is the one that has this id."""
    if key_id is None:
        return None
    key = find_secret()
    return key if key_id_of(key) == _KEY_ID_PREFIX + key_id.removeprefix(_KEY_ID_PREFIX) else None


def how_to_set_secret() -> str:
    """Instructions for using the same secret on another machine. They never hold the secret."""
    return (
        f"Set {VARIABLE} to the secret of whoever made it: their own {VARIABLE}, or else the text "
        "of ~/.config/leakbench/secret on their machine (under $XDG_CONFIG_HOME, if that is set). "
        f"For GitHub Actions, they run: {github_command('~/.config/leakbench/secret')}"
    )


def github_command(path: Path | str) -> str:
    """The command that gives a repository's workflows the secret in this file."""
    return (
        f"gh secret set {VARIABLE} < {shlex.quote(str(path)) if isinstance(path, Path) else path}"
    )


def _unusable(cause: str) -> LeakbenchError:
    return LeakbenchError(
        f"Hashes of text that is not synthetic are keyed with a secret, but {cause}. "
        f"Set {VARIABLE} to a long random string, and keep it for later runs."
    )
