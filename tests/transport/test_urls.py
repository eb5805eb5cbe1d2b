import pytest

from leakbench.transport.urls import parse_url, proxy_for


@pytest.mark.parametrize(
    ("host", "proxy"),
    [("far.invalid", "http://127.0.0.1:3128"), ("near.invalid", None), ("localhost", None)],
)
def test_only_a_remote_host_is_given_the_environments_proxy(host, proxy, monkeypatch):
    monkeypatch.setenv("https_proxy", "127.0.0.1:3128")
    monkeypatch.setenv("no_proxy", "near.invalid")
    assert proxy_for(parse_url(f"https://{host}/")) == proxy
