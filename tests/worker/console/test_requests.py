"""A real sidecar's answers to requests, as a browser would never send some of them."""

import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from models.store.folder import ModelFolder
from models.store.reports import RunReports
from schemas.records import encode
from scripts.audit import read_topics
from scripts.deployment import wait_for
from scripts.visitor import Visitor
from tests.support.console import (
    PASSWORD,
    REVIEW,
    TO_A_PERSON,
    UNDECIDED,
    queued,
    signed_in,
    to_review,
    wait_until_held,
)
from tests.support.learning import AIR, ROADS, everything_in_redis, with_redis
from worker.console.accounts import Accounts
from worker.console.sessions import ATTEMPTS_FOR_A_NAME, ATTEMPTS_FROM_AN_ADDRESS, Sessions, TooManyAttempts
from worker.console.urls import URLS

GUARDED = [
    (method, path.replace("{stream}", "messages").replace("{kind:review|audit}", "review"))
    for method, path, *_ in URLS
    if path != "/sign-in"
]
CHOICE = r'id="choice" method="post" action="([^"]+)"'


@pytest.fixture
def li(city):
    return signed_in(city)


def test_nothing_but_signing_in_and_monitoring_works_when_signed_out(city):
    stranger = Visitor(city.address)
    stranger.get("/sign-in")
    for method, path in GUARDED:
        answer = stranger.get(path) if method == "GET" else stranger.post(path)
        assert (answer.status, answer.headers["Location"]) == {"GET": (303, "/sign-in"), "POST": (403, None)}[
            method
        ]
    assert stranger.get("/healthz").text == "healthy\n"
    assert "paidan_sidecar_records_total" in stranger.get("/metrics").text
    assert {stranger.get(path).status for path in ("/router/", "/table/", "/static/../times.py")} <= {
        403,
        404,
    }


def test_no_form_works_without_its_sessions_token_or_from_another_site(city, li):
    operator = signed_in(city, "op")
    for path in [path for method, path in GUARDED if method == "POST"]:
        assert operator.post(path, {"csrf": ""}).status == 403
        assert operator.post(path, {"csrf": li.csrf}).status == 403
        assert operator.post(path, Sec_Fetch_Site="same-site").status == 403
    assert Visitor(city.address).post("/sign-in", {"name": "op", "password": PASSWORD}).status == 403
    assert operator.post("/sign-out", Sec_Fetch_Site="same-origin").status == 303


def test_a_reviewer_cannot_change_models_or_read_the_record(city, li):
    version = ModelFolder(city.stream.model).current()
    for action in ("retrain", f"rollback?current={version}", f"promote?version={version}&current={version}"):
        assert li.post(f"/streams/messages/{action}").status == 403
    assert li.get("/streams/messages/actions").status == 403
    assert RunReports(ModelFolder(city.stream.model)).runs() == []


def test_pages_are_never_stored_and_may_load_nothing_from_elsewhere(city):
    visitor = Visitor(city.address)
    cookie = visitor.sign_in("li", PASSWORD, Origin="https://console.example").headers["Set-Cookie"]
    assert all(flag in cookie for flag in ("HttpOnly", "SameSite=Lax", "Secure"))
    for path in (REVIEW, "/sign-in", "/nowhere"):
        headers = visitor.get(path).headers
        assert headers["Cache-Control"] == "no-store"
        assert "default-src 'none'" in headers["Content-Security-Policy"]
        assert "unsafe" not in headers["Content-Security-Policy"]


def test_a_session_ends_with_signing_out_and_with_any_change_to_its_account(city):
    accounts = Accounts(city.config.console)
    accounts.add("passing", "operator", PASSWORD, "the test")
    for end in (
        lambda copy: copy.post("/sign-out"),
        lambda _: accounts.set_role("passing", "reviewer", "the test"),
        lambda _: accounts.set_password("passing", PASSWORD, "the test"),
        lambda _: accounts.remove("passing", "the test"),
    ):
        visitor, copy = signed_in(city, "passing"), Visitor(city.address)
        copy.cookies.load(visitor.cookies.output(header="", sep=";"))
        copy.csrf = visitor.csrf
        assert visitor.get("/streams/messages/try").status == 200
        end(copy)
        assert visitor.get("/streams/messages/try").status == 303


def test_a_session_expires(city):
    brief = city.config.model_copy(
        update={"console": city.config.console.model_copy(update={"session_hours": 1e-4})}
    )
    token = with_redis(city, lambda client, *_: Sessions(client, brief).start("li", PASSWORD, "here"))
    assert token
    wait_for(
        lambda: not with_redis(city, lambda client, *_: Sessions(client, brief).account(token)), "its end"
    )


def test_guessing_locks_a_name_even_in_a_burst_until_it_has_a_new_password(city):
    accounts = Accounts(city.config.console)
    accounts.add("target", "reviewer", PASSWORD, "the test")
    with ThreadPoolExecutor(8) as threads:
        answers = threads.map(lambda _: Visitor(city.address).sign_in("target", "a guess").status, range(8))
    assert sorted(answers) == [403] * ATTEMPTS_FOR_A_NAME + [429] * (8 - ATTEMPTS_FOR_A_NAME)
    assert Visitor(city.address).sign_in("target", PASSWORD).status == 429
    accounts.set_password("target", PASSWORD, "the test")
    signed_in(city, "target")


def test_one_address_cannot_try_every_name(city, monkeypatch):
    monkeypatch.setattr("worker.console.sessions.is_password", lambda *_: False)

    async def guess(client, config, _):
        sessions = Sessions(client, config)
        for number in range(ATTEMPTS_FROM_AN_ADDRESS):
            assert await sessions.start(f"name{number}", "a guess", "far away") is None
        with pytest.raises(TooManyAttempts):
            await sessions.start("li", "a guess", "far away")

    with_redis(city, guess)


def test_bad_requests_are_refused_with_their_cause(city, li):
    (row,) = to_review(city)
    choose, operator = f"{REVIEW}/choose?id={row['id']}", signed_in(city, "op")
    for answer, status, cause in (
        (li.post(choose, {"label": "nobody's"}), 400, "has a route"),
        (li.post(choose, {"label": UNDECIDED}), 400, "has a route"),
        (li.post(choose, {"label": AIR, "closed": "spam"}), 400, "one reason"),
        (li.post(f"{choose}&revision=-1", {"label": AIR}), 400, "revision must be a whole number"),
        (li.post(choose, {"label": "x" * 2**20}), 413, "1 MiB"),
        (li.request("POST", choose, b"label=\xff"), 400, "UTF-8"),
        (li.get("/streams/elsewhere/review"), 404, "no such stream"),
        (li.get("/streams/messages/run?run=../history"), 404, "no such"),
        (operator.post("/streams/messages/promote?version=../.."), 404, "no such"),
        (operator.post("/streams/messages/rollback"), 409, "no earlier version"),
        (li.post("/streams/messages/try", {"text": " "}), 200, "Give a title or a text"),
        (li.post("/streams/messages/try", {"text": "a", "fields": "[1]"}), 200, "one JSON object"),
    ):
        assert (answer.status, cause in answer.text) == (status, True), cause
    assert queued(city) == [row["id"]]


def test_a_damaged_current_version_leaves_the_way_to_the_models_open(own_city):
    li = signed_in(own_city)
    folder = ModelFolder(own_city.stream.model)
    manifest = folder.version_path(folder.current()) / "manifest.json"
    manifest.unlink()
    for page in ("overview", "models"):
        answer = li.get(f"/streams/messages/{page}")
        assert (answer.status, "is missing or damaged" in answer.text) == (200, True)


def test_streams_have_queues_of_their_own(city, li):
    to_review(city, id="same")
    to_review(city, name="news", id="same", title="only in the news")
    page = li.get("/streams/news/review")
    assert "only in the news" in page.text
    li.post(page.found(CHOICE)[0], {"closed": "duplicate"})
    assert (queued(city), queued(city, "news")) == (["same"], [])
    topic = city.config.streams["news"].corrections_topic
    wait_for(lambda: list(read_topics(city.bootstrap, [topic])), "the correction")


def test_a_card_and_try_it_show_an_envelopes_row_without_its_writers_name(city, li):
    row = {"id": "wrapped", "text": f"<p>我叫王甲乙，学校教师补课，{TO_A_PERSON}</p>"}
    city.send([(None, encode({"op": "c", "before": None, "after": row}))], "news")
    wait_for(lambda: queued(city, "news") == ["wrapped"], "the row to wait")
    card, tried = li.get("/streams/news/review"), li.post("/streams/news/try", {"text": row["text"]})
    assert "我叫[name]，" in card.text and "我叫[name]，" in tried.text
    assert "王甲乙" not in card.text + everything_in_redis(city)


def test_two_sidecars_settle_a_message_once_and_one_finishes_what_a_killed_one_began(own_city):
    li = signed_in(own_city)
    other = own_city.start_sidecar(PAIDAN_CONSOLE__UNDO_SECONDS="2", PAIDAN_KAFKA__SESSION_SECONDS="4")
    wang = signed_in(own_city, "王芳", f"http://127.0.0.1:{other.wait_for_event('monitoring')['port']}")
    assert wang.post("/streams/messages/try", {"text": "unheard-of words"}).status == 200
    assert "unheard-of" not in everything_in_redis(own_city)
    children = psutil.Process(other.pid).children()
    rows = to_review(own_city, 2)
    hers, his = (visitor.get(REVIEW).found(CHOICE)[0] for visitor in (wang, li))
    assert hers != his
    assert wang.post(hers, {"label": AIR}).headers["Location"] == REVIEW
    other.stop(signal.SIGKILL)
    assert "missed" in li.post(hers, {"label": ROADS}).headers["Location"]
    records = wait_until_held(own_city, rows[0]["id"], AIR)
    assert {(each.revision, each.by) for each in records} == {(0, None), (1, "王芳")}
    assert children
    wait_for(
        lambda: all(not p.is_running() or p.status() == "zombie" for p in children), "its children to end"
    )


def test_without_redis_pages_say_so(city):
    sidecar = city.start_sidecar(PAIDAN_REDIS__URL=f"unix://{city.folder}/none")
    visitor = Visitor(f"http://127.0.0.1:{sidecar.wait_for_event('monitoring')['port']}")
    answer = visitor.sign_in("li", PASSWORD, Accept_Language="zh-CN")
    assert (answer.status, "请检查它是否在运行" in answer.text) == (503, True)
    assert sidecar.stop() == 0


def test_a_sidecar_that_has_loaded_a_model_stops_cleanly(own_city):
    li = signed_in(own_city)
    assert li.post("/streams/messages/phrases", {"text": "污水排放，谢谢", "label": AIR}).found('"(.+?)"')
    assert own_city.sidecars[0].stop() == 0
    assert "Traceback" not in own_city.sidecars[0].output
