"""Inputs that are far larger than the capped child's memory, and cost little to make."""

import gzip
import json
import shlex
import sys
import zipfile
import zlib
from functools import cache
from pathlib import Path

HUGE = 4_000_000_000
_BLOCK = 8_000_000
CASE = {"id": "a", "text": "Ada rang.", "identifiers": [{"start": 0, "end": 3, "type": "NAME"}]}

_FAULTY = Path(__file__).with_name("faulty.py")
PROCESSES = {"py": f"py:{_FAULTY}:redact"} | {
    kind: f"{kind}:{shlex.join([sys.executable, '-S', str(_FAULTY), kind])}"
    for kind in ("cmd", "jsonl", "mcp")
}


def write(name, content):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def lines(name, *records):
    return write(name, "".join(json.dumps(record) + "\n" for record in records))


def endless(name, start):
    """`start`, and then a hole that reads as gigabytes of NUL."""
    with Path(write(name, start)).open("ab") as file:
        file.truncate(HUGE)
    return name


def set_limits(**limits):
    write("leakbench.toml", "[limits]\n" + "".join(f"{k} = {v}\n" for k, v in limits.items()))


@cache
def _deflated(start, unit):
    """One block is packed once and repeated."""
    packer = zlib.compressobj(wbits=-zlib.MAX_WBITS)
    first, block = (
        packer.compress(each) + packer.flush(zlib.Z_FULL_FLUSH)
        for each in (start, unit * (_BLOCK // len(unit)))
    )
    return first + block * (HUGE // _BLOCK) + packer.flush()


def gzip_bomb(start, unit):
    """It has no checksum, since no reader may get that far."""
    return gzip.compress(b"")[:10] + _deflated(start, unit)


def add_bomb(archive, name, unit=b"\n", declared=HUGE):
    """A member that unpacks to gigabytes, whatever size it declares."""
    add_packed(archive, name, _deflated(b"", unit), zipfile.ZIP_DEFLATED, declared)


def add_packed(archive, name, packed, method, declared):
    archive.writestr(name, packed, zipfile.ZIP_STORED)
    entry = archive.getinfo(name)
    entry.compress_type, entry.file_size = method, declared


def assert_refused(result, setting):
    assert result.code == 2, result.printed
    assert "over the limit of" in result.printed
    assert f"Raise `{setting}` under [limits] in leakbench.toml" in result.printed, result.printed


def suite_of(*orders):
    """A case for each order to the faulty redactor."""
    cases = (CASE | {"id": f"c{at}", "text": f"Ada {order}"} for at, order in enumerate(orders))
    return lines("suite.jsonl", *cases)


def errors_in(run):
    """Each case's error, or None."""
    with Path(run, "private", "outputs.jsonl").open() as file:
        return [json.loads(line).get("error") for line in file]
