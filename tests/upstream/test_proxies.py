"""Proxies from the environment. The scripted upstream stands in for the proxy, so no name is ever looked up."""

import asyncio
import os

import pytest

from memthru.errors import UpstreamError
from memthru.upstream import Destination, Upstreams
from memthru.upstream.http import proxy_for
from tests.support.server import settings_for

FAR = "http://models.invalid:8000/v1"
PROXY = "http://127.0.0.1:3128"


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "ALL_PROXY", "all_proxy"])
def test_a_request_goes_through_the_proxy_with_its_login(upstream, tmp_path, monkeypatch, variable):
    monkeypatch.setenv(variable, f"ada:hunter2@127.0.0.1:{upstream.port}")
    assert proxy_for(Destination(FAR)).url.port == upstream.port

    async def list_models():
        upstreams = Upstreams(settings_for(tmp_path, upstream=FAR))
        try:
            return await (await upstreams.models({})).read()
        finally:
            await upstreams.aclose()

    assert b"gpt-4o-mini" in asyncio.run(list_models())
    sent = upstream.requests[0].headers
    assert (sent["host"], sent["proxy-authorization"]) == ("models.invalid:8000", "Basic YWRhOmh1bnRlcjI=")


@pytest.mark.parametrize(
    ("address", "exempt", "proxied"),
    [
        (FAR, "models.invalid:8000", False),
        (FAR, "models.invalid:9000", True),
        (FAR, "other, .invalid", False),
        (FAR, "*", False),
        ("https://models.invalid/v1", "models.invalid:443", False),
        ("http://localhost:8000/v1", "", False),
        ("http://[::1]:8000/v1", "", False),
    ],
)
def test_loopback_and_what_no_proxy_lists_are_reached_directly(monkeypatch, address, exempt, proxied):
    monkeypatch.setenv("ALL_PROXY", PROXY)
    monkeypatch.setenv("NO_PROXY", exempt)
    assert (proxy_for(Destination(address)) is not None) == proxied


def test_a_socks_proxy_is_refused_by_name_unless_the_scheme_has_its_own(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks5://127.0.0.1:1080")
    with pytest.raises(UpstreamError, match="not SOCKS"):
        proxy_for(Destination(FAR))
    monkeypatch.setenv("HTTP_PROXY", PROXY)
    assert proxy_for(Destination(FAR)).url == PROXY
