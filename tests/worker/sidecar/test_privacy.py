"""No personal detail is stored, from a message's arrival to the version that learns from it."""

import json
import os

import pytest

from models.store.folder import ModelFolder
from models.store.workspace import workspace
from schemas.corrections import correct
from schemas.records import encode
from scripts.deployment import wait_for
from scripts.visitor import Visitor
from tests.support import toy
from tests.support.console import PASSWORD, REVIEW, TO_A_PERSON, UNDECIDED, queued
from tests.support.learning import (
    AIR,
    arrivals,
    everything_in_files,
    everything_in_redis,
    paidan,
    send_corrections,
    send_rows,
)
from worker.console.accounts import Accounts

WORDS = (
    "我叫欧阳晓岚，住7栋2单元1203室，车牌湘A00X00，微信wxid_example01，座机88880000平时没人接，"
    "手机一三八零零零零五六七八，身份证11010519491231002X，邮箱xiaolan@example.org"
)
TICKET, PHONE, ONLY_A_PHOTO = "2027-000153", "13800001234", "2027-000154"
DETAILS = ["晓岚", "1203室", "A00X00", "wxid_", "88880000", "一三八", "19491231", "xiaolan", PHONE]


@pytest.fixture
def open_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def test_no_detail_is_stored_and_a_ticket_number_is_shown(town, folder, tmp_path, open_umask):
    town.settings["routes"][UNDECIDED] = f"{town.prefix}.messages.review"
    town.settings["rules"] = [{"name": "asked", "keywords": [TO_A_PERSON], "label": UNDECIDED}]
    town.table["console"] = {"folder": str(tmp_path / "console")}
    town.create()
    Accounts(town.config.console).add("li", "reviewer", PASSWORD, "admin")
    town.start_worker()
    sidecar = town.start_sidecar()
    ticket, phone, pooled = (row | {"text": f"{row['text']}。{WORDS}"} for row in toy.rows(3, seed=1))
    send_rows(
        town, [ticket | {"id": TICKET, "text": ticket["text"] + TO_A_PERSON}, phone | {"id": PHONE}, pooled]
    )
    photo = {"id": ONLY_A_PHOTO, "text": '<img src="https://example.org/a.jpg">'}
    town.send([(None, encode(photo))])
    town.wait_until_drained()
    town.wait_until_collected()
    wait_for(lambda: {TICKET, ONLY_A_PHOTO} <= set(queued(town)), "the messages to wait")

    reviewer = Visitor(f"http://127.0.0.1:{sidecar.wait_for_event('monitoring')['port']}")
    reviewer.sign_in("li", PASSWORD)
    card = reviewer.get(f"{REVIEW}?id={TICKET}").text
    assert TICKET in card and "[name]" in card and "no text to show" not in card
    assert "no text to show" in reviewer.get(f"{REVIEW}?id={ONLY_A_PHOTO}").text
    assert "(no text)" in reviewer.get("/streams/messages/waiting").text

    reviewed = [each for _, each in arrivals(town) if each.id in (TICKET, PHONE, ONLY_A_PHOTO)]
    send_corrections(town, [correct(each, "li", AIR) for each in reviewed])
    town.wait_until_corrected()
    sample = [json.loads(line) | {"label": AIR} for line in paidan(town, "audit").splitlines()]
    assert "Recorded 3" in paidan(town, "audit", toy.write(tmp_path / "audited.jsonl", sample))
    paidan(town, "retrain", "--wait")

    for stored in (card, everything_in_redis(town), everything_in_files(folder)):
        assert TICKET in stored and "我叫[name]，住7栋2单元[flat]" in stored
        assert [detail for detail in DETAILS if detail in stored] == []
    for path in (*folder.glob("rows/**/*"), *folder.glob("reports/**/*"), folder / "ids.key"):
        assert not path.stat().st_mode & 0o077, path
    model = ModelFolder(folder)
    for path in (folder / "current", *model.version_path(model.current()).rglob("*")):
        assert path.stat().st_mode & 0o004, path  # for a worker that runs as another user
    with workspace(model, "next") as scratch:
        assert not scratch.parent.stat().st_mode & 0o077
