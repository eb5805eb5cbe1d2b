import base64
import hashlib
import io
import random
import sys
import threading
import zipfile
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from leakbench.errors import LeakbenchError
from leakbench.suites.fetch import CORPORA, fetch

TABLE = "transcription,Consumer complaint narrative\nSeen today.,Card declined.\n"
FOLDER = Path("leakbench-corpora")


def zipped(table, name="table.csv", method=zipfile.ZIP_STORED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        archive.writestr(name, table)
    return out.getvalue()


ZIP = zipped(TABLE)
SHA256 = hashlib.sha256(ZIP).hexdigest()


@pytest.fixture
def serve():
    """Starts a loopback server. Change its `status`, `body` and `headers`; read what it `saw`."""
    with ExitStack() as stack:

        def start():
            site = SimpleNamespace(status=200, body=ZIP, headers={}, saw=[])

            class Handler(BaseHTTPRequestHandler):
                def do_GET(self):
                    site.saw.append(self.headers["Authorization"])
                    self.send_response(site.status)
                    for header in {"Content-Length": len(site.body), **site.headers}.items():
                        self.send_header(*header)
                    self.end_headers()
                    with suppress(ConnectionError):
                        self.wfile.write(site.body)

                def log_message(self, *arguments):
                    pass

            server = stack.enter_context(HTTPServer(("127.0.0.1", 0), Handler))
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            stack.callback(server.shutdown)
            site.url = f"http://127.0.0.1:{server.server_port}/corpus.zip"
            return site

        yield start


@pytest.fixture(autouse=True)
def origin(serve, monkeypatch, tmp_path):
    """Stands in for every corpus's own host, so that no test can reach a real one."""
    site = serve()
    for name, corpus in CORPORA.items():
        monkeypatch.setitem(CORPORA, name, replace(corpus, url=site.url))
    for name in "API_TOKEN", "USERNAME", "KEY":
        monkeypatch.delenv(f"KAGGLE_{name}", raising=False)
    monkeypatch.setenv("KAGGLE_CONFIG_DIR", str(tmp_path))
    monkeypatch.setenv("NETRC", str(tmp_path / "no-netrc"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return site


def kept():
    return sorted({path.name for path in FOLDER.iterdir()} - {".gitignore"})


def test_a_download_stays_packed_beside_its_hash_and_is_not_repeated(cli, origin):
    first, second = cli("fetch", "cfpb"), cli("fetch", "cfpb")
    assert (first.code, second.code, origin.saw) == (0, 0, [None])
    assert SHA256 in first.out and "Already there" in second.out
    assert kept() == ["complaints.csv.zip", "complaints.csv.zip.sha256"]
    assert (FOLDER / "complaints.csv.zip.sha256").read_text() == f"{SHA256}  complaints.csv.zip\n"
    assert (FOLDER / "complaints.csv.zip").read_bytes() == ZIP


def test_progress_is_counted_and_shown_on_a_terminal(cli, monkeypatch):
    seen = []
    fetch("cfpb", Path("elsewhere"), progress=lambda *counts: seen.append(counts))
    assert seen[-1] == (len(ZIP), len(ZIP))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    assert "Downloading" in cli("fetch", "cfpb").err


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"body": ZIP[:50], "headers": {"Content-Length": len(ZIP)}}, "failed or broke off"),
        ({"body": ZIP[:-30]}, "not a whole zip"),
        ({"body": b"<html>Sign in</html>"}, "not a whole zip"),
        ({"status": 503}, "HTTP 503"),
    ],
)
def test_a_failed_download_leaves_nothing_and_says_what_to_do(cli, origin, fault, cause):
    vars(origin).update(fault)
    result = cli("fetch", "cfpb")
    assert (result.code, kept()) == (2, [])
    assert cause in result.err
    assert CORPORA["cfpb"].page in result.err and str(FOLDER / "complaints.csv.zip") in result.err


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"body": zipped("a,b\n1,2\n")}, "holds no table with a column"),
        ({"body": zipped("Product,Consumer complaint narrative\nLoan,\n")}, "that has text"),
        ({"status": 404}, "HTTP 404"),
        ({"status": 410}, "HTTP 410"),
    ],
)
def test_a_source_that_is_gone_is_not_advised_again(cli, origin, fault, cause):
    vars(origin).update(fault)
    result = cli("fetch", "cfpb")
    assert (result.code, kept()) == (2, [])
    assert cause in result.err and "inject --profile glba" in result.err
    assert CORPORA["cfpb"].page not in result.err


def test_a_doubt_about_the_source_is_said_before_any_request(cli, origin):
    said = []
    fetch("cfpb", warn=lambda notice: said.append((notice, len(origin.saw))))
    assert said == [(CORPORA["cfpb"].notice, 0)]
    assert "stopped publishing" in cli("fetch", "cfpb", "--force").err
    assert (
        cli("fetch", "cfpb").err == cli("fetch", "cfpb", "--force", "--url", origin.url).err == ""
    )


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_table_without_the_column_is_given_up_at_its_header(origin, method):
    rows = f"Loan,{random.Random(0).randbytes(50_000).hex()}\n" * 4
    seen = []
    origin.body = zipped(f"Product,Issue\n{rows}", "complaints.csv", method)
    with pytest.raises(LeakbenchError, match="earlier copy"):
        fetch("cfpb", progress=lambda *counts: seen.append(counts))
    assert seen == []
    origin.body = zipped(f"product,consumer_complaint_narrative\n{rows}", "complaints.csv", method)
    assert fetch("cfpb").path.read_bytes() == origin.body


def test_an_interrupted_download_keeps_the_earlier_file(origin):
    def interrupt(done, total):
        raise KeyboardInterrupt

    path = fetch("cfpb").path
    origin.body = zipped(TABLE * 2)
    with pytest.raises(KeyboardInterrupt):
        fetch("cfpb", force=True, progress=interrupt)
    assert (path.read_bytes(), len(kept())) == (ZIP, 2)


def test_without_a_token_it_says_what_to_put_where_and_then_finds_it(cli, origin):
    result = cli("fetch", "mtsamples", "--dir", "here")
    assert result.code == 2
    for part in "KAGGLE_API_TOKEN", CORPORA["mtsamples"].page, str(Path("here/mtsamples.zip")):
        assert part in result.err
    Path("here/archive.zip").write_bytes(zipped("a,b\n1,2\n"))
    assert "no column `transcription`" in cli("fetch", "mtsamples", "--dir", "here").err
    Path("here/archive.zip").write_bytes(ZIP)
    assert (cli("fetch", "mtsamples", "--dir", "here").code, origin.saw) == (0, [])
    assert Path("here/archive.zip.sha256").read_text().startswith(SHA256)


def test_a_file_that_changed_is_refused_until_it_is_fetched_again(cli):
    fetch("cfpb").path.write_bytes(zipped(TABLE * 2))
    assert "has changed" in cli("fetch", "cfpb").err
    assert SHA256 in cli("fetch", "cfpb", "--force").out


@pytest.mark.parametrize("source", ["token", "token file", "variables", "kaggle.json"])
def test_kaggle_gets_the_credentials_and_no_message_shows_them(cli, origin, monkeypatch, source):
    if source == "token":
        monkeypatch.setenv("KAGGLE_API_TOKEN", "s3cret")
    elif source == "token file":
        Path("access_token").write_text("s3cret\n")
    elif source == "variables":
        monkeypatch.setenv("KAGGLE_USERNAME", "user")
        monkeypatch.setenv("KAGGLE_KEY", "s3cret")
    else:
        Path("kaggle.json").write_text('{"username": "user", "key": "s3cret"}')
    origin.status, origin.body = 401, b"s3cret is wrong"
    result = cli("fetch", "mtsamples")
    basic = "Basic " + base64.b64encode(b"user:s3cret").decode()
    assert origin.saw == ["Bearer s3cret" if "token" in source else basic]
    assert "refused the Kaggle token" in result.err and "s3cret" not in result.printed


@pytest.mark.parametrize(
    ("path", "variable", "value"),
    [
        (".kaggle/access_token.txt", "XDG_CONFIG_HOME", ""),
        (".config/kaggle/access_token", "XDG_CONFIG_HOME", ""),
        ("settings/kaggle/access_token", "XDG_CONFIG_HOME", "settings"),
        ("keys/ours", "KAGGLE_API_TOKEN", "keys/ours"),
    ],
)
def test_a_token_is_found_where_kaggle_keeps_it(origin, monkeypatch, path, variable, value):
    monkeypatch.delenv("KAGGLE_CONFIG_DIR")
    monkeypatch.setenv("HOME", str(Path.cwd()))
    monkeypatch.setenv(variable, value)
    Path(path).parent.mkdir(parents=True)
    Path(path).write_text("s3cret\n")
    fetch("mtsamples")
    assert origin.saw == ["Bearer s3cret"]


def test_credentials_reach_no_mirror_no_redirect_and_no_other_corpus(
    cli, origin, serve, monkeypatch
):
    monkeypatch.setenv("KAGGLE_API_TOKEN", "s3cret")
    other = serve()
    origin.status, origin.headers = 302, {"Location": other.url}
    assert cli("fetch", "mtsamples").code == 0
    assert cli("fetch", "mtsamples", "--force", "--url", other.url).code == 0
    assert cli("fetch", "cfpb").code == 0
    assert (origin.saw, other.saw) == (["Bearer s3cret", None], [None, None, None])


def test_bad_usage_is_named(cli):
    assert "mtsamples or cfpb" in cli("fetch", "tab").err
    assert "--url must be" in cli("fetch", "cfpb", "--url", "corpus.zip").err
    Path("kaggle.json").write_text('{"key": s3cret}')
    result = cli("fetch", "mtsamples")
    assert "kaggle.json must be JSON" in result.err and "s3cret" not in result.printed
    assert "Name another --dir" in cli("fetch", "cfpb", "--dir", "kaggle.json").err
