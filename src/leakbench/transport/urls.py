"""Parses a service's URL, and finds its secrets and its proxy."""

import base64
import ipaddress
import urllib.request

import httpx2

from leakbench.errors import LeakbenchError


def parse_url(text: str) -> httpx2.URL:
    """Parse a target's URL. The error does not quote it, since it can hold a secret."""
    try:
        url = httpx2.URL(text)
        if url.host and 0 <= (url.port or 0) <= 65535:
            return url
    except (httpx2.InvalidURL, UnicodeError):
        pass
    raise LeakbenchError("The target's URL is not valid. Write it as https://HOST:PORT/PATH.")


def url_secrets(url: httpx2.URL) -> list[str]:
    """Return a URL's user, password and query, in each form that a service could quote back."""
    basic = base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
    login = [url.username, url.password, basic] if url.userinfo else []
    return [*login, url.query.decode(), *url.params.values()]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def proxy_for(url: httpx2.URL) -> str | None:
    """Return the environment's proxy for a URL. Loopback never goes through one."""
    if is_loopback(url.host) or urllib.request.proxy_bypass(url.host):
        return None
    proxy = urllib.request.getproxies().get(url.scheme)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def public_url(url: httpx2.URL) -> str:
    """Return the URL without its user, password and query, so that it may be shown."""
    return f"{url.scheme}://{url.netloc.decode()}{url.path}"
