"""Refuses a file in a format that is not read, and names an export that is."""

import re

from leakbench.errors import LeakbenchError
from leakbench.files import is_utf8
from leakbench.suites.archives import USE_FILES, File

_START = 4096
_AS_CONLL = "Export it from INCEpTION or WebAnno as CoNLL 2002."
_AS_TABLE = "Export its records as JSON Lines, CSV or Parquet."
_FORMATS = (
    (rb"(?:\xef\xbb\xbf)?#FORMAT=WebAnno", "WebAnno TSV", _AS_CONLL),
    (rb"[^\n]{0,99}\s*<xmi:XMI", "UIMA XMI", _AS_CONLL),
    (rb'\{\s*"%(?:TYPES|HEADER|FEATURE_STRUCTURES)"', "UIMA JSON", _AS_CONLL),
    (rb"<\?xml.{0,200}(?:BioC\.dtd|<GateDocument)", "BioC or GATE XML", "Convert it to brat."),
    (
        rb"(?i)(?:[^,\n]*,){0,3}(?:word|token),(?:\w*,){0,3}(?:tag|label|ner|ner_tag)\r?\n",
        "CSV with one token a row",
        "Save its tokens and tags as CoNLL: a tab between them, and a blank line after a sentence.",
    ),
    (rb"ARROW1|\xff\xff\xff\xff", "an Arrow file", "Save the data set with `to_parquet`."),
    (rb"\x80[\x02-\x05]", "a Python pickle", _AS_TABLE),
    (rb"SQLite format 3\0", "an SQLite database", _AS_TABLE),
    (rb"%PDF-", "a PDF", USE_FILES),
    (rb"\x89PNG|\xff\xd8\xff", "an image", USE_FILES),
    (
        rb"BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|\(\xb5/\xfd|Rar!\x1a|.{257}ustar",
        "an archive other than gzip or zip",
        "Unpack it first.",
    ),
)
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x19]")


def check_format(file: File, encoding: str) -> None:
    """Refuse a file that should be text, if it is in a known other format or is binary."""
    start = file.start(_START)
    for pattern, name, way_out in _FORMATS:
        if re.match(pattern, start, re.DOTALL):
            raise LeakbenchError(f"{file} is {name}, a format that is not read. {way_out}")
    is_wide = start.startswith((b"\xff\xfe", b"\xfe\xff"))
    is_undecodable = "\ufffd" in start.decode(errors="replace")[:-1]
    if is_utf8(encoding) and not is_wide and is_undecodable and _CONTROL.search(start):
        raise LeakbenchError(
            f"{file} is binary, in a format that is not read. {_AS_TABLE} If it is text, name its "
            "encoding with --encoding, such as utf-16-le."
        )
