"""The installed leakbench as a wheel, so that CI needs no index or address to find it."""

import base64
import hashlib
import io
import zipfile
from importlib.metadata import distribution
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_METADATA = ("METADATA", "WHEEL", "entry_points.txt", "licenses/LICENSE")


def own_wheel() -> tuple[str, bytes]:
    """Build a wheel, and return its name and bytes. One installation always gives the same."""
    installed = distribution("leakbench")
    stem = f"leakbench-{installed.version}"
    files = {
        path.relative_to(_PACKAGE.parent).as_posix(): path.read_bytes()
        for path in sorted(_PACKAGE.rglob("*"))
        if path.is_file() and "__pycache__" not in path.relative_to(_PACKAGE).parts
    }
    for name in _METADATA:
        files[f"{stem}.dist-info/{name}"] = (installed.read_text(name) or "").encode()
    record = f"{stem}.dist-info/RECORD"
    lines = [f"{name},sha256={_hash(content)},{len(content)}\n" for name, content in files.items()]
    files[record] = "".join([*lines, f"{record},,\n"]).encode()
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, content in files.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = 0o644 << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return f"{stem}-py3-none-any.whl", wheel.getvalue()


def _hash(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
