import ssl
import time
from contextlib import closing
from email.utils import formatdate
from types import SimpleNamespace

import httpx2
import pytest

from leakbench.config import Limits
from leakbench.transport import http_transport
from leakbench.transport.http import Endpoint
from leakbench.transport.retry import retry_after_seconds
from tests.targets.support import service


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("3", 3), (" 0.5 ", 0.5), ("", 0), ("-4", 0), ("nan", 0), ("soon", 0), (formatdate(0), 0)],
)
def test_retry_after_is_never_negative_or_an_error(header, seconds):
    assert retry_after_seconds(header) == seconds


def test_retry_after_may_be_a_date():
    assert 3000 < retry_after_seconds(formatdate(time.time() + 3600, usegmt=True)) <= 3600


def test_waits_between_retries_vary_but_are_never_less_than_retry_after(monkeypatch):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    monkeypatch.setattr(http_transport, "asyncio", SimpleNamespace(sleep=sleep))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    with (
        service(lambda request: (503, {}, ("Retry-After", request.body))) as server,
        closing(Endpoint(httpx2.URL(server.url), tls, Limits())) as endpoint,
    ):
        for asked in "007":
            assert endpoint.post(asked, {}, 30).status == 503
    assert len(set(waits[:6])) == 6
    assert waits[:6] == pytest.approx([0.1, 0.2, 0.4] * 2, rel=0.5)
    assert waits[6:] == [7] * 3
