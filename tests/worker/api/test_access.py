"""Nothing here listens."""

from pathlib import Path

import pytest
from aiohttp.test_utils import make_mocked_request

from schemas.config import Serve, parse_config
from schemas.errors import PaidanError
from worker.api import server
from worker.api.access import Access
from worker.api.refusals import Refusal


def status(headers, **settings):
    access, request = Access(Serve(**settings)), make_mocked_request("POST", "/", headers)
    try:
        access.check_site(request)
        access.check_token(request)
    except Refusal as refusal:
        return refusal.status
    return 200


@pytest.mark.parametrize(
    "host", ["0.0.0.0", "::", "0", "192.0.2.1", "localhost.example", "127.0.0.1.example"]
)
def test_only_a_token_allows_an_address_beyond_loopback(host, table, monkeypatch):
    started = []
    monkeypatch.setattr(server, "run_until_signalled", started.append)
    monkeypatch.setattr(server, "start_logging", lambda: None)
    table["serve"]["host"] = host
    for _ in ("unset", "empty"):
        with pytest.raises(PaidanError, match="token"):
            server.run_server(parse_config(table, Path("paidan.toml")))
        monkeypatch.setenv("PAIDAN_SERVE__TOKEN", "")
    assert not started
    monkeypatch.setenv("PAIDAN_SERVE__TOKEN", "007")
    server.run_server(parse_config(table, Path("paidan.toml")))
    assert started


def test_a_token_is_never_in_the_config_nor_empty(table, tmp_path):
    with pytest.raises(PaidanError, match="Use token_file or PAIDAN_SERVE__TOKEN"):
        parse_config(table | {"serve": {"token": "SECRET"}}, tmp_path / "paidan.toml")
    settings = parse_config(table | {"serve": {"token_file": "token"}}, tmp_path / "paidan.toml").serve
    with pytest.raises(PaidanError, match="Cannot read token_file"):
        Access(settings)
    (tmp_path / "token").write_text("\n")
    with pytest.raises(PaidanError, match="not empty"):
        Access(settings)


def test_with_a_token_every_call_needs_it_under_any_host():
    given = ["Bearer abc", "bearer abc", "", "Bearer", "Bearer ab", "Bearer abcd", "Basic abc", "Bearer 口令"]
    answers = [status({"Host": "paidan.example", "Authorization": each}, token="abc") for each in given]
    assert answers == [200] * 2 + [401] * 6


def test_with_no_token_a_page_from_elsewhere_is_refused():
    for host in ("localhost", "LOCALHOST:9480", "127.0.0.1:9480", "[::1]:9480"):
        assert status({"Host": host}) == status({"Host": host, "Origin": "http://localhost:3000"}) == 200
    for host in ("page.example", "localhost.page.example:9480", "127.0.0.1.page.example", "[", ""):
        assert status({"Host": host}) == 403
    for origin in ("https://page.example", "null"):
        assert status({"Host": "localhost", "Origin": origin}) == 403
