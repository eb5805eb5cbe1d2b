"""Writes `CERTIFICATES.csv`. It is shared, so the gateway sets only an id and a count in it."""

import csv
import io
import re

from leakbench.model import Output
from leakbench.spelling.words import find_words, fold, is_distinctive, squash
from leakbench.suites.formulas import escape_formulas
from leakbench.targets.lucairn.protocol import CERTIFICATES

WITHHELD = "withheld"
_COLUMNS = (
    *("row_index", "cert_url", "cert_id", "summary_url", "overall_verdict", "redaction_count"),
    *("latency_ms", "timestamp_utc", "error_code", "case_id", "activity_id"),
)
_ID = re.compile(
    r"(?:(?:req|cert|veil|job)[_-])?([0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
    r"|[0-9a-fA-F]{1,64})"
)
_RANDOM_LENGTH = 16  # an id this long holds short words and numbers by chance
_SHARED_RUN = 6
_TEXT_IN_HEX = re.compile(r"(?:[2-7][0-9a-f]){4,}")


def certificate_id(url: str, private: str) -> str:
    """Return the URL's last segment, if it looks like an id and repeats nothing of `private`."""
    shape = _ID.fullmatch(url.partition("?")[0].rstrip("/").rpartition("/")[2])
    if shape is None:
        return WITHHELD
    digits, letters = squash(shape[1]), squash(private)
    runs = (digits[at : at + _SHARED_RUN] for at in range(len(digits) - _SHARED_RUN + 1))
    if _TEXT_IN_HEX.fullmatch(digits) or any(run in letters for run in runs):
        return WITHHELD
    if len(digits) < _RANDOM_LENGTH:
        words = (fold(word[0]) for word in find_words(private))
        if any(word in digits and is_distinctive(word) for word in words):
            return WITHHELD
    return shape[0]


def verdict(credited: int, labels: int) -> str:
    if not labels:
        return "n/a"
    return "verified" if credited == labels else "partial" if credited else "miss"


class Certificates:
    name = "CERTIFICATES.csv"

    def __init__(self, base_url: str) -> None:
        self._route = base_url + CERTIFICATES
        self._row_indexes: dict[str, int] = {}
        self._file = io.StringIO()
        self._writer = csv.DictWriter(self._file, _COLUMNS)
        self._writer.writeheader()

    def add(self, shareable_id: str, output: Output) -> None:
        usage = output.usage or {}
        row = {name: usage[name] for name in _COLUMNS if name in usage}
        row["row_index"] = self._row_indexes.setdefault(shareable_id, len(self._row_indexes))
        row["case_id"] = escape_formulas(shareable_id)
        row.setdefault("overall_verdict", "n/a")
        if "seconds" in usage:
            row["latency_ms"] = round(1000 * usage["seconds"])
        if row.get("cert_id", WITHHELD) != WITHHELD:
            row["cert_url"] = self._route + row["cert_id"]
            row["summary_url"] = row["cert_url"] + "/summary"
        if output.error is not None:
            row["overall_verdict"] = "error"
            row["error_code"] = "gateway_error" if "activity_id" in usage else "not_called"
        self._writer.writerow(row)

    def content(self) -> bytes:
        return self._file.getvalue().encode(errors="replace")
