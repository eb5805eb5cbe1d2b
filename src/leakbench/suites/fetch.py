"""Downloads a public corpus. Its zip stays packed, with its SHA-256 beside it."""

import re
import struct
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from leakbench.config import Limits
from leakbench.errors import LeakbenchError
from leakbench.files import (
    DEFAULT_ENCODING,
    check_replaceable,
    check_unsigned,
    file_sha256,
    ignore_in_git,
    read_text,
    write_atomically,
)
from leakbench.suites import kaggle
from leakbench.suites.tables import read_table
from leakbench.suites.tables.columns import NoTextColumnError
from leakbench.taxonomy import bundled_table, type_key

DEFAULT_FOLDER = Path("leakbench-corpora")
_TIMEOUT_SECONDS = 60
_OPENING_BYTES = 65536
_MEMBER_HEADER = struct.Struct("<8xH16xHH")  # a zip member's method, and two fields' lengths

ByteProgress = Callable[[int, int], None]


class Corpus(Struct, frozen=True):
    url: str
    page: str
    files: list[str]
    column: str
    profile: str
    instead: str
    notice: str | None = None
    on_kaggle: bool = False


class Fetched(Struct, frozen=True):
    corpus: Corpus
    path: Path
    sha256: str
    downloaded: bool


class _GoneError(Exception):
    """Raised when a host answers but lacks the corpus, so that a browser would do no better."""


CORPORA = msgspec.convert(bundled_table("corpora"), dict[str, Corpus])


def fetch(
    name: str,
    folder: Path = DEFAULT_FOLDER,
    *,
    url: str | None = None,
    force: bool = False,
    progress: ByteProgress | None = None,
    warn: Callable[[str], None] | None = None,
) -> Fetched:
    """Download a corpus unless `folder` has it.

    `progress` is told the bytes so far and in all, and `warn` any doubt about the source.
    """
    corpus = CORPORA.get(name.lower())
    if corpus is None:
        raise LeakbenchError(f"There is no corpus `{name}`. Choose {' or '.join(CORPORA)}.")
    try:
        check_unsigned(folder)
        folder.mkdir(parents=True, exist_ok=True)
        if folder == DEFAULT_FOLDER:
            ignore_in_git(folder)
        present = [folder / each for each in corpus.files if (folder / each).is_file()]
        if present and not force:
            return Fetched(corpus, present[0], _recognise(present[0], corpus), downloaded=False)
        path = folder / corpus.files[0]
        check_replaceable(path, force)
        own_record = rf"\A[0-9a-f]{{64}}  {re.escape(path.name)}\n\Z"
        check_replaceable(_record_path(path), force, mark=own_record)
        if warn and corpus.notice and url is None:
            warn(corpus.notice)
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=folder) as drafts:
            draft = Path(drafts, path.name)
            if cause := _download(corpus, url, draft, progress):
                raise LeakbenchError(
                    f"Cannot download {name}: {cause}. To do without, download {corpus.page} in a "
                    f"browser, save it as {path}, and run this command again."
                    + (f" That file may no longer do. {corpus.instead}" if corpus.notice else "")
                )
            sha256 = file_sha256(draft)
            _record_path(path).unlink(missing_ok=True)
            draft.replace(path)
    except _GoneError as cause:
        raise LeakbenchError(
            f"Cannot download {name}: {cause}. {corpus.instead} Name a copy's address with --url, "
            f"or save its table as {folder / corpus.files[-1]} and run this command again."
        ) from None
    except OSError as error:
        raise LeakbenchError(
            f"Cannot use {error.filename or folder}: {error.strerror}. Name another --dir."
        ) from None
    _record(path, sha256)
    return Fetched(corpus, path, sha256, downloaded=True)


def _recognise(path: Path, corpus: Corpus) -> str:
    sha256, record = file_sha256(path), _record_path(path)
    if not record.exists():
        try:
            _check_text(path, corpus)
        except NoTextColumnError as error:
            raise LeakbenchError(f"{error} {corpus.instead}") from None
        _record(path, sha256)
    elif read_text(record).lower().split()[:1] != [sha256]:
        raise LeakbenchError(
            f"{path} has changed since its SHA-256 was recorded. Download it again with --force, "
            f"or delete {record} to accept it."
        )
    return sha256


def _record_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.sha256")


def _record(path: Path, sha256: str) -> None:
    write_atomically(_record_path(path), f"{sha256}  {path.name}\n".encode())


def _check_text(path: Path, corpus: Corpus) -> None:
    table = read_table(path, column=corpus.column, encoding=DEFAULT_ENCODING, limits=Limits())
    if not any(row.cells[table.text_column].strip() for row in table):
        raise NoTextColumnError(f"{path} has no text in its column `{corpus.column}`.")


def _lacks_column(opening: bytes, corpus: Corpus) -> bool:
    """Return whether a zip opens with the corpus's table, and that has no column for the text.

    zipfile cannot tell, since it starts from the directory at the end of the file.
    """
    try:
        method, name_size, extra_size = _MEMBER_HEADER.unpack_from(opening)
        rest = opening[_MEMBER_HEADER.size :]
        name, table = rest[:name_size].decode(errors="replace"), rest[name_size + extra_size :]
        if method != zipfile.ZIP_STORED:
            table = zlib.decompressobj(-zlib.MAX_WBITS).decompress(table, _OPENING_BYTES)
    except (struct.error, zlib.error):
        return False
    header, is_whole, _ = table.decode(errors="replace").partition("\n")
    is_lacking = type_key(corpus.column) not in type_key(header)
    return name in corpus.files and bool(is_whole) and is_lacking


def _download(
    corpus: Corpus, mirror: str | None, draft: Path, progress: ByteProgress | None
) -> str | None:
    """Download a corpus to `draft`, and return why that failed, if it did.

    The words are our own, since a library's could quote a token or a password.
    """
    import httpx2

    url, headers = mirror or corpus.url, {}
    scheme, host, _ = origin = _origin(url)
    if scheme not in ("http", "https") or not host:
        raise LeakbenchError("--url must be an address that starts with https:// or http://.")
    if corpus.on_kaggle and origin == _origin(corpus.url):
        # httpx2 drops this header at a redirect to any other origin.
        if credentials := kaggle.authorization():
            headers["Authorization"] = credentials
        elif mirror is None:
            return f"it needs a Kaggle token; {kaggle.HOW_TO_SIGN_IN}"
    no_text = f"the zip from {host} holds no table with a column `{corpus.column}` that has text"
    try:
        with (
            httpx2.stream(
                "GET", url, headers=headers, follow_redirects=True, timeout=_TIMEOUT_SECONDS
            ) as response,
            draft.open("wb") as file,
        ):
            if response.status_code in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
                raise _GoneError(f"{host} does not have it (HTTP {response.status_code})")
            if not response.is_success:
                return _refusal(response.status_code, host, is_signed_in=bool(headers))
            total = int(response.headers.get("Content-Length", 0))
            for block in response.iter_bytes(_OPENING_BYTES):
                if file.tell() == 0 and _lacks_column(block, corpus):
                    raise _GoneError(no_text)
                file.write(block)
                if progress:
                    progress(response.num_bytes_downloaded, total)
    # The last two come of a proxy setting that httpx2 cannot use.
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, ImportError) as error:
        return f"the connection to {host} failed or broke off ({type(error).__name__})"
    if not zipfile.is_zipfile(draft):
        return f"what {host} sent is not a whole zip file"
    try:
        _check_text(draft, corpus)
    except LeakbenchError:
        raise _GoneError(no_text) from None
    return None


def _refusal(status: int, host: str, is_signed_in: bool) -> str:
    if status in (401, 403) and is_signed_in:
        return f"{host} refused the Kaggle token (HTTP {status}); make a new one there"
    return f"{host} answered HTTP {status}"


def _origin(url: str) -> tuple[str, str | None, int | None]:
    try:
        parts = urlsplit(url)
        # Parsers disagree on where the host is in an address with a backslash.
        return parts.scheme, None if "\\" in url else parts.hostname, parts.port
    except ValueError:
        return "", None, None
