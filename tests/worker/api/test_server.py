"""The real command, over real connections."""

import json
import signal
from http.client import IncompleteRead

import jsonschema
import openapi_spec_validator
import pytest

from scripts.deployment import wait_for
from scripts.json_schemas import FOLDER
from tests.support import toy
from tests.support.faulty import FAULTY

pytestmark = pytest.mark.slow

ROW = {"id": "a", "text": "公交司机不停站牌"}
HELD = {"text": "HOLD"}


def refusal(response):
    return response.status, response.json["cause"]


def hold_the_model(server):
    """Until the file `gate` exists."""
    held = server.begin(HELD)
    server.wait_for_event("holding")
    return held


def test_answers_follow_its_own_description(serve, table, tmp_path):
    stream = table["streams"]["messages"]
    table["streams"]["影子"] = stream | {"shadow": True, "envelope": "connect", "fields": {"text": "内容"}}
    shadow_path = "/streams/%E5%BD%B1%E5%AD%90/classify"
    (tmp_path / "token").write_text("abc\n")
    table["serve"]["token_file"] = "token"
    server, token = serve(), {"Authorization": "Bearer abc"}
    description = json.loads(server.get("/openapi.json")[1])
    openapi_spec_validator.validate(description)
    published = json.loads((FOLDER / "routed.json").read_text().replace("$defs/", "components/schemas/"))
    assert published["$defs"].items() <= description["components"]["schemas"].items()

    def fits(value, part):
        schema = part["content"]["application/json"]["schema"] | {"components": description["components"]}
        return jsonschema.Draft202012Validator(schema).is_valid(value)

    def post(body, path=server.path, headers=token):
        response, operation = (
            server.post(body, path, headers),
            description["paths"][path.split("?")[0]]["post"],
        )
        assert fits(response.json, operation["responses"][str(response.status)])
        assert fits(body, operation["requestBody"]) == (response.status != 422)
        return response

    assert [each["id"] for each in post([ROW, {"title": "污水"}]).json] == ["a", ""]
    assert post([]).json == []
    assert post([ROW, {}]).json["index"] == 1
    assert refusal(post(ROW, headers={})) == (401, "unauthorized")
    row = {"内容": ROW["text"]}
    shadow = post({"schema": {}, "payload": row}, shadow_path).json
    assert (shadow["shadow_of"], shadow["message"]) == (post(ROW).json["sent_to"], row)
    assert post(row, f"{shadow_path}?envelope=false").json == shadow
    assert server.metric("paidan_requests_total", stream="messages", status="200") == 3


def test_bad_requests_and_slow_clients_are_refused_while_the_model_is_busy(serve, table, tmp_path):
    table["serve"] |= {"client_seconds": 1, "max_body_bytes": 2000}
    table["streams"]["messages"]["max_bytes"] = 1000
    server = serve(FAULTY)
    held = hold_the_model(server)
    half_the_headers, half_the_body = server.send_raw(b"Cont"), server.send_raw(b"Content-Length: 9\r\n\r\n{")

    def raw(rest):
        return refusal(server.answer(server.send_raw(rest)))

    assert server.get("/healthz")[0] == server.get("/readyz")[0] == 200
    assert server.get("/metrics", {"Host": "page.example"})[0] == 403
    assert refusal(server.post(b"{")) == (400, "not_json")
    assert refusal(server.post(ROW, "/streams/other/classify")) == (404, "not_found")
    assert refusal(server.answer(server.ask("GET", server.path))) == (405, "wrong_method")
    assert refusal(server.post(ROW, headers={"Content-Encoding": "gzip"})) == (415, "compressed")
    # Neither of these bodies ever ends.
    assert raw(b"Content-Length: 2001\r\n\r\n") == (413, "too_large")
    assert raw(b"Transfer-Encoding: chunked\r\n\r\nfffff\r\n" + b" " * 2001) == (413, "too_large")
    assert refusal(server.answer(half_the_body)) == (408, "too_slow")
    with half_the_headers:
        assert half_the_headers.recv(1) == b""
    (tmp_path / "gate").touch()
    assert server.answer(held).status == 200


def test_what_arrives_meanwhile_is_one_batch_less_those_who_left_and_the_excess(serve, table, tmp_path):
    table["serve"] |= {"max_waiting": 6, "max_wait_seconds": 600, "max_held_bytes": 10_000}
    server = serve(FAULTY)
    held = hold_the_model(server)
    large = ROW | {"photo": "x" * 6000}
    leaving = server.begin(large)
    server.wait_for_queue(1)
    assert refusal(server.post(large)) == (429, "overloaded")
    leaving.close()
    server.wait_for_queue(0)

    rows = [large, *toy.rows(4, seed=1), {"text": "POISON 张三"}]
    waiting = [server.begin(row) for row in rows]
    server.wait_for_queue(6)
    excess = server.post(ROW)
    assert refusal(excess) == (429, "overloaded") and int(excess.headers["Retry-After"]) >= 1
    (tmp_path / "gate").touch()
    *answers, poisoned = map(server.answer, waiting)
    assert [each.json["message"] for each in answers] == rows[:-1]
    assert refusal(poisoned) == (422, "model_error")
    assert server.answer(held).status == 200
    assert (server.metric("paidan_batch_size_count"), server.metric("paidan_batch_size_sum")) == (2, 7)
    assert "张三" not in server.output


def test_a_long_array_takes_turns_with_single_messages(serve, table, tmp_path):
    table["serve"]["max_wait_seconds"] = 60
    table["worker"] |= {"max_batch": 1, "batch_seconds": 600}
    server = serve(FAULTY)
    array = server.begin([HELD, {"text": "BREAK"}])
    server.wait_for_event("holding")
    single = server.begin(ROW)
    server.wait_for_queue(1)
    (tmp_path / "gate").touch()
    assert server.answer(single).status == 200  # so it went before the array's second message
    assert refusal(server.answer(array)) == (503, "unavailable")


def test_a_slow_model_is_overloaded_by_a_short_queue(serve, table):
    table["serve"]["max_wait_seconds"] = 20
    table["worker"]["batch_seconds"] = 600
    server = serve(FAULTY, PACE="1")
    assert server.post(ROW).status == 200  # which shows it that a message takes a second
    held, array = hold_the_model(server), server.begin([ROW] * 30)
    server.wait_for_queue(30)
    excess = server.post(ROW)
    assert refusal(excess) == (429, "overloaded") and int(excess.headers["Retry-After"]) >= 30
    held.close()
    array.close()


def test_a_broken_model_is_unhealthy_until_another_is_swapped_in(serve, table, versions, swap_model):
    table["worker"]["reload_seconds"] = 0.1
    server = serve(FAULTY)
    assert server.post(ROW).json["model"] == versions.current()
    assert refusal(server.post({"text": "BREAK"})) == refusal(server.post(ROW)) == (503, "unavailable")
    assert server.get("/healthz")[0] == server.get("/readyz")[0] == 503

    version = swap_model(server)
    assert server.get("/healthz")[0] == 200
    assert server.post(ROW).json["model"] == version


def test_a_model_that_hangs_is_unhealthy_and_then_ends_the_process(serve, table, tmp_path):
    table["monitor"] = {"stall_seconds": 0.01}
    table["worker"]["model_deadline_seconds"] = 3
    server = serve(FAULTY)
    held = hold_the_model(server)
    wait_for(lambda: server.get("/healthz")[0] == 503, "it to be unhealthy")
    assert "gave no answer within 3 s" in server.wait_for_event("failed")["reason"]
    (tmp_path / "gate").touch()
    assert server.wait(60) == 1
    held.close()


def test_requests_wait_while_it_warms_and_those_in_hand_outlast_sigterm(serve, tmp_path):
    server = serve(FAULTY, ready=False, LOAD_GATE=str(tmp_path / "gate"))
    assert (server.get("/healthz")[0], server.get("/readyz")[0]) == (200, 503)
    body = json.dumps(ROW).encode()
    uploading = server.send_raw(b"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n" % len(body))
    assert uploading.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
    queued, idle = server.begin(ROW), server.ask("GET", "/healthz")
    idle.getresponse().read()
    server.wait_for_queue(1)
    server.send_signal(signal.SIGTERM)
    server.wait_for_event("stopping")
    idle.request("POST", server.path, body)
    assert refusal(server.answer(idle)) == (503, "unavailable")
    uploading.sendall(body)
    (tmp_path / "gate").touch()
    assert server.answer(queued).json["message"] == server.answer(uploading).json["message"] == ROW
    assert server.wait(60) == 0


def test_a_client_that_does_not_read_its_answer_gives_its_room_back(serve, table):
    table["serve"] |= {"client_seconds": 2, "max_body_bytes": 2**25, "max_held_bytes": 1}
    server = serve()
    deaf = server.begin([ROW | {"photo": "x" * 10**6}] * 30)  # more than the sockets' buffers hold
    wait_for(lambda: server.metric("paidan_request_seconds_count"), "its answer")
    wait_for(lambda: server.post(ROW).status == 200, "room", 30)
    with pytest.raises((IncompleteRead, ConnectionError)):
        server.answer(deaf)
    deaf.close()
