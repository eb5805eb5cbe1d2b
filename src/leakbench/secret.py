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
_TEMPORARY = "-temporary"  # ends the id of a secret that could not be saved
_TEMPORARY_KEY = secrets.token_bytes(32)


def keyed_hash(key: bytes | None, content: bytes) -> str:
    """HMAC-SHA-256 in hex, or plain SHA-256 if there is no key."""
    if key:
        return hmac.digest(key, content, "sha256").hex()
    return hashlib.sha256(content).hexdigest()


def key_sha256(key: bytes | None, sha256: str) -> str:
    """Return a plain SHA-256 as it may be shared: keyed, if there is a key."""
    return keyed_hash(key, sha256.encode()) if key else sha256


def secret_path() -> Path:
    folder = Path(os.environ.get("XDG_CONFIG_HOME", ""))
    # Path.expanduser raises for a user who has no home folder.
    default = Path(os.path.expanduser("~/.config"))  # noqa: PTH111
    return (folder if folder.is_absolute() else default) / "leakbench" / "secret"


def secret_from_environment() -> bytes | None:
    return os.fsencode(os.environ.get(VARIABLE, "")) or None


def find_secret() -> bytes | None:
    """Return LEAKBENCH_SECRET, or else the secret in the user's file, or else None."""
    if key := secret_from_environment():
        return key
    path = secret_path()
    if not (path.is_absolute() and os.path.lexists(path)):
        return None
    try:
        key = path.read_bytes().strip()
    except OSError as error:
        raise _unusable(f"{path} cannot be read: {error.strerror}") from None
    if not key:
        raise _unusable(f"{path} is empty. Restore it, or delete it to have a new one made")
    return key


def require_secret() -> bytes:
    """Return the user's secret, which is made and saved if there is none yet.

    Where none can be saved, as in a read-only container, it lasts only as long as this process.
    """
    path = secret_path()
    if not find_secret() and path.is_absolute():
        with suppress(OSError):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent) as draft:
                draft.write(secrets.token_hex(32).encode())
                draft.flush()
                os.fsync(draft.fileno())
                # A link appears whole and replaces no file, so racing processes share one secret.
                os.link(draft.name, path)
    return find_secret() or _TEMPORARY_KEY


def key_id_of(key: bytes | None) -> str | None:
    """Return a public name for a secret, which tells it from others."""
    if not key:
        return None
    end = _TEMPORARY if key == _TEMPORARY_KEY else ""
    return _KEY_ID_PREFIX + keyed_hash(key, b"key id")[:_KEY_ID_LENGTH] + end


def is_first_version(key_id: str | None) -> bool:
    """Return whether ids and hashes follow version 0.1.0's rules, as synthetic ones do."""
    return key_id is None or not key_id.startswith(_KEY_ID_PREFIX)


def is_same_secret(key_id: str, other: str) -> bool:
    return key_id.removeprefix(_KEY_ID_PREFIX) == other.removeprefix(_KEY_ID_PREFIX)


def secret_named(key_id: str | None) -> bytes | None:
    """Return the user's secret, if it is the one that has this id."""
    if key_id is None:
        return None
    key = find_secret() or _TEMPORARY_KEY
    return key if is_same_secret(key_id, key_id_of(key) or "") else None


def check_lasting(key_id: str | None) -> None:
    """Refuse to keep hashes for later if the secret that keyed them was not saved."""
    if key_id and key_id.endswith(_TEMPORARY):
        raise _unusable(f"none could be saved as {secret_path()}, so no later run would match")


def how_to_share_secret() -> str:
    """Say how the maker of a keyed file gives its secret to CI. The secret is never quoted."""
    return (
        f"Set {VARIABLE} to the secret of whoever made it: their own {VARIABLE}, or else the text "
        "of ~/.config/leakbench/secret on their machine (under $XDG_CONFIG_HOME, if that is set). "
        f"For GitHub Actions, they run: gh secret set {VARIABLE} < ~/.config/leakbench/secret"
    )


def how_to_share_own_secret() -> str:
    """Say how this user gives their secret to CI and to colleagues. It is never quoted."""
    if secret_from_environment():
        where, command = f"your {VARIABLE}", f"printenv {VARIABLE} | gh secret set {VARIABLE}"
    else:
        where = f"the text of {secret_path()}"
        command = f"gh secret set {VARIABLE} < {shlex.quote(str(secret_path()))}"
    return f"CI and colleagues must set {VARIABLE} to {where}. For GitHub Actions: {command}"


def _unusable(cause: str) -> LeakbenchError:
    return LeakbenchError(
        f"Hashes of text that is not synthetic are keyed with a secret, but {cause}. "
        f"Set {VARIABLE} to a long random string, keep it for later runs, and run again."
    )
