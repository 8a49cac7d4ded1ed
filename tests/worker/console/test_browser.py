"""The console in Chromium, with a real worker, sidecar, Kafka and Redis."""

import json
import re

import pytest
from playwright.sync_api import expect

from models.store.files import write_json
from models.store.folder import ModelFolder
from models.store.reports import RunReports
from schemas.corrections import correct
from schemas.records import encode
from schemas.stored import Progress
from schemas.translatable import translatable
from scripts.audit import read_topics
from scripts.deployment import wait_for
from tests.support import toy
from tests.support.console import (
    PASSWORD,
    REVIEW,
    TO_A_PERSON,
    apart,
    complaints,
    queued,
    to_review,
    wait_until_held,
)
from tests.support.learning import (
    AIR,
    ROADS,
    SCHOOLS,
    arrivals,
    paidan,
    send_corrections,
    send_rows,
    with_redis,
)
from worker.sidecar.launch import retraining_lock
from worker.state.human_labels import HumanLabels

expect.set_options(timeout=90_000)
PAGES = ["overview", "overview?span=week", "review", "waiting", "audit", "rising", "try", "models", "actions"]
# A browser would run it. No editor writes tags like these, so cleaning leaves them in.
MARKUP = '<img/src="x"/onerror="document.title=1"><script/id=x>document.title=1</script/>{{ 7*7 }}&amp'


def sign_in(page, city, name, path=REVIEW):
    page.goto(city.address)
    page.fill("[name=name]", name)
    page.fill("[name=password]", PASSWORD)
    page.keyboard.press("Enter")
    page.wait_for_url("**/streams/**")
    if not page.url.endswith(path):
        page.goto(city.address + path)
    return page


def at(page, id):
    """Waits until that message is on the desk, and keys count."""
    expect(page.locator("article")).to_have_attribute("data-id", id)
    page.wait_for_selector(".choices[data-ready]")
    return page.keyboard


@pytest.mark.parametrize(("locale", "heading"), [("en-GB", "Overview"), ("zh-CN", "总览")])
def test_every_page_opens_in_the_browsers_language_and_fits_a_phone(city, new_page, locale, heading):
    page = new_page(locale=locale, viewport={"width": 360, "height": 700})
    sign_in(page, city, "op", "/streams/messages/overview")
    expect(page.locator("h1")).to_have_text(heading)
    for stream in ("news", "messages"):  # the first is empty
        for name in PAGES:
            assert page.goto(f"{city.address}/streams/{stream}/{name}").status == 200
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), name
        to_review(city)
    page.click(".personal a[lang]")
    page.goto(city.address)
    expect(page.locator("h1")).to_have_text({"Overview": "总览", "总览": "Overview"}[heading])


def test_one_key_sends_the_original_to_its_department_and_brings_the_next_message(city, page):
    text = f"污水排放，臭味很大，{TO_A_PERSON}，电话13812345678"
    raw = rb'{ "id":"odd \r\n&id", "n": 1.10, "title": "\u6c61", "cut": "\ud83d",  "text": "%s" }'
    raw %= text.encode()
    city.send([("portal key", raw)], headers=[("trace", b"7")])
    wait_for(lambda: queued(city), "the message to wait")
    (following,) = to_review(city)

    keyboard = at(sign_in(page, city, "li"), "odd \n&id")
    expect(page.locator(".text")).to_have_text(text.replace("13812345678", "[number]"))
    expect(page.locator(".text mark").first).to_have_text("污水排放")
    expect(page.locator(".candidate")).to_have_count(3)
    keyboard.press("1")
    at(page, following["id"])

    wait_until_held(city, "odd \r\n&id", AIR)
    (arrived,) = [e for e in read_topics(city.bootstrap, [city.stream.routes[AIR]]) if b"odd" in e.value()]
    assert raw in arrived.value()
    assert (arrived.key(), arrived.headers()) == (b"portal key", [("trace", b"7")])
    assert {"by": "li", "decided_by": "person", "revision": 1}.items() <= json.loads(arrived.value()).items()


def test_any_of_200_departments_is_found_by_pinyin_initials_or_characters(city, page):
    rows = to_review(city, 3)
    at(sign_in(page, city, "li"), rows[0]["id"]).type("nothing")
    expect(page.locator("#no-match")).to_be_visible()
    page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    for typed in ("zhufang", "zfhcx", "住建"):
        page.fill("#search", typed)
        expect(page.locator("#departments button:visible")).to_have_text(["住房和城乡建设局"])
    page.keyboard.press("Enter")
    at(page, rows[1]["id"]).type("di17")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    at(page, rows[2]["id"]).type("parks &")
    page.keyboard.press("Enter")
    for row, label in zip(rows, ["住房和城乡建设局", "第170街道办", "Parks & <Trees>"], strict=True):
        assert {each.label for each in wait_until_held(city, row["id"], label) if each.by} == {label}


def test_a_slip_is_put_right_after_it_has_been_sent(city, page):
    (row,) = to_review(city, title="公交司机", text=f"公交站牌，{TO_A_PERSON}")
    at(sign_in(page, city, "li"), row["id"]).press("7")
    assert "spam" in [each.closed for each in wait_until_held(city, row["id"])]
    page.wait_for_selector(".empty")
    page.keyboard.press("-")
    expect(page.locator(".notice:visible")).to_contain_text("You settled this as Spam")
    at(page, row["id"]).press("1")
    assert max(each.revision for each in wait_until_held(city, row["id"], ROADS)) == 2


def test_two_people_get_different_messages_and_a_key_held_down_settles_one(city, new_page):
    first, second, third = to_review(city, 3)
    li, wang = sign_in(new_page(), city, "li"), sign_in(new_page(), city, "王芳")
    at(wang, second["id"])
    at(li, first["id"]).down("9")
    at(li, third["id"]).down("9")  # with no release between, this is the keyboard's own repeat
    li.keyboard.press("0")
    expect(li.locator(".empty")).to_contain_text("Others have all that is waiting")
    assert queued(city) == [second["id"], third["id"]]
    li.click(".empty button")
    at(li, third["id"])


def test_a_message_that_a_department_returns_appears_at_an_idle_desk(city, page):
    (row,) = toy.rows(1, seed=1)
    send_rows(city, [row])
    (record,) = wait_until_held(city, row["id"], row["label"])
    sign_in(page, city, "li").wait_for_selector(".empty")
    send_corrections(city, [correct(record, "the clerk", review=True)])
    at(page, row["id"]).type("jiaoyu\n")
    assert max(each.revision for each in wait_until_held(city, row["id"], SCHOOLS)) == 2


def test_markup_in_a_message_stays_text_on_every_page(city, page):
    (row,) = to_review(city, id=MARKUP, title=MARKUP, text=f"{MARKUP}，污水排放，{TO_A_PERSON}")

    def shows_it_as_text(selector):
        expect(page.locator(selector).first).to_contain_text(MARKUP[:25])
        assert page.locator("main img, main script").count() == 0

    sign_in(page, city, "op", "/streams/messages/waiting")
    shows_it_as_text("td a")
    page.click("td a")
    page.wait_for_selector("mark")
    assert page.text_content(".text") == row["text"]
    shows_it_as_text("h2")
    at(page, MARKUP).press("8")
    shows_it_as_text(".opening")
    page.goto(f"{city.address}/streams/messages/actions")
    shows_it_as_text("table")
    page.goto(f"{city.address}/streams/messages/try")
    page.fill("textarea", f"</textarea>{row['text']}")
    page.click(".primary")
    shows_it_as_text("#decision .text")


def test_a_page_left_open_after_signing_out_can_do_nothing(city, page):
    (row,) = to_review(city)
    keyboard = at(sign_in(page, city, "li"), row["id"])
    other_tab = page.context.new_page()
    other_tab.goto(f"{city.address}/streams/messages/try")
    other_tab.get_by_role("button", name="Sign out").click()
    other_tab.wait_for_url("**/sign-in")
    keyboard.press("1")
    expect(page.get_by_role("alert")).to_contain_text("You are signed out")
    page.goto(city.address + REVIEW)
    assert (page.url, queued(city)) == (f"{city.address}/sign-in", [row["id"]])


def test_trying_a_message_gives_the_decision_and_its_reasons(city, page):
    sign_in(page, city, "li", "/streams/messages/try")
    page.fill("textarea", "请问领导，学校教师补课，谢谢")
    page.click(".primary")
    expect(page.locator(".verdict")).to_have_text(re.compile(f"{SCHOOLS}\\s+Dispatched"))
    expect(page.locator("#decision")).to_contain_text(city.stream.routes[SCHOOLS])
    expect(page.locator("mark")).to_have_text(["学校教师补课"])
    page.fill("textarea", f"学校教师补课，{TO_A_PERSON}")
    page.click(".primary")
    expect(page.locator("#decision")).to_contain_text("Decided by the rule asked")


def test_an_audit_hides_the_guess_and_reaches_the_overview(own_city, page):
    rows = toy.rows(4, seed=2)
    own_city.send([(row["id"], encode(row)) for row in rows] + [(None, b"not JSON")], "news")
    sign_in(page, own_city, "li", f"/streams/news/audit?id={rows[0]['id']}")
    wait_for(
        lambda: page.goto(f"{own_city.address}/streams/news/audit?id={rows[0]['id']}").url.count("id="), "it"
    )
    assert page.locator(".candidate, mark, [data-label]:not([data-label=''])").count() == 0
    at(page, rows[0]["id"]).press(page.locator(f"[value={rows[0]['label']}]").get_attribute("data-key"))
    page.wait_for_selector(".chosen")

    page.goto(f"{own_city.address}/streams/news/overview")
    expect(page.locator("#audited .value")).to_have_text("100.0%")
    expect(page.locator("#dead")).to_contain_text("not_json 1")
    expect(page.locator(".legend")).to_contain_text(rows[0]["label"])
    (audited,) = apart(
        with_redis, own_city, lambda client, config, _: HumanLabels(client, config, "news").rows()
    )
    assert (audited.id, audited.by, audited.origin) == (rows[0]["id"], "li", "audit")


def test_forty_complaints_about_one_site_show_as_one_issue_and_a_forgotten_one_leaves_it(own_city, page):
    rows = complaints("青禾湾小区", "搅拌站夜间扬尘", 40)
    send_rows(own_city, rows)
    apart(own_city.wait_until_drained), apart(own_city.wait_until_collected)
    apart(paidan, own_city, "forget", rows[0]["id"], "--stream", "messages")
    sign_in(page, own_city, "li", "/streams/messages/rising?by=size")
    expect(page.locator(".issue").first).to_contain_text("青禾湾小区搅拌站夜间扬尘")
    expect(page.locator(".issue b").first).to_have_text("39")
    page.click(".issue a")
    expect(page.locator(".member")).to_have_count(39)


def test_an_operator_retrains_rolls_back_and_promotes_and_it_is_all_recorded(own_city, page):
    folder = ModelFolder(own_city.stream.model)
    first = folder.current()
    send_rows(own_city, toy.rows(30, seed=3))
    apart(own_city.wait_until_drained)
    send_corrections(own_city, [correct(record, "li", record.label) for _, record in arrivals(own_city)])
    (sidecar,) = own_city.sidecars
    wait_for(lambda: sidecar.metric("paidan_stored_rows", kind="correction") == 30, "something new to learn")
    sign_in(page, own_city, "op", "/streams/messages/models").on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Retrain").click()
    expect(page.locator("#running progress")).to_be_visible()
    expect(page.locator("#runs .badge")).not_to_have_text("Running")
    page.click("#runs a")
    expect(page.locator(".verdict")).to_contain_text("It passed the gate")
    expect(page.locator("main")).to_contain_text(f"Against {first}")
    second = folder.current()
    assert second != first

    page.goto(f"{own_city.address}/streams/messages/models")
    stale = page.get_attribute("form[action*=rollback]", "action")
    page.get_by_role("button", name="Roll back").click()
    expect(page.locator(f"[data-version='{second}'] .badge")).to_have_text("Rolled back")
    assert folder.current() == first
    promote_as_shown = f"/streams/messages/promote?version={second}&{stale.partition('?')[2]}"
    assert page.evaluate("address => post(address).then(answer => answer.status)", promote_as_shown) == 409
    page.get_by_role("button", name="Promote").click()
    expect(page.locator(f"[data-version='{second}'] .badge")).to_have_text("Current")
    assert [str(move.by) for move in folder.history().moves[1:]] == ["the gate, for op", "op", "op"]

    page.goto(f"{own_city.address}/streams/messages/actions")
    actions = page.locator("tr td:nth-child(3)").all_inner_texts()
    assert actions[:4] == ["Promoted", "Rolled back to", "Retrained", "Signed in"]
    page.goto(f"{own_city.address}/streams/messages/models?language=zh")
    expect(page.locator("#moves")).to_contain_text("把关（op）")


def test_a_running_retraining_shows_its_saved_progress_and_its_log(city, page):
    reports = RunReports(ModelFolder(city.stream.model))
    report = reports.new("li")
    step = translatable("judging", "Judging {version}", version="<v2>")
    write_json(reports.progress_path(report.run), Progress(step=step, done=50, total=200, seconds_left=150))
    reports.log_path(report.run).write_text("Rows: 7\n\rJudging: 0%\rJudging: 25%")
    sign_in(page, city, "op", "/streams/messages/models")
    with retraining_lock(ModelFolder(city.stream.model)):  # or the sidecar would call the run crashed
        reports.save(report)
        page.goto(f"{city.address}/streams/messages/models?language=zh")
        expect(page.locator("#running .progress")).to_have_text("正在评估 <v2>：25%，还需 2 分钟")
        assert page.inner_text("#running pre") == "Rows: 7\nJudging: 25%"
    expect(page.locator("#runs .badge").first).to_have_text("失败")
    assert reports.progress(report.run) is None


def test_the_running_worker_and_the_desk_follow_a_changed_register(own_city, page, tmp_path):
    city = own_city
    (waiting,) = to_review(city, title="公交司机", text=f"班车站牌，{TO_A_PERSON}")
    units = f"name,parent,aliases,manual\n交通局,,{ROADS},\n值班室,交通局,夜班,yes\n"
    (tmp_path / "units.csv").write_text(units, encoding="utf-8")
    apart(paidan, city, "departments", "apply", city.stream.model, tmp_path / "units.csv")
    city.workers[0].wait_for_event("model ready", 4)  # twice for each stream
    row = next(row for row in toy.rows(9, seed=1) if row["label"] == ROADS)
    send_rows(city, [row])
    assert [record.label for record in wait_until_held(city, row["id"], ROADS)] == ["交通局"]

    keyboard = at(sign_in(page, city, "li"), waiting["id"])
    expect(page.locator(".candidate span").first).to_have_text("交通局")
    expect(page.locator("#departments button", has_text=ROADS)).to_have_count(0)
    keyboard.type("yeban")
    keyboard.press("Enter")
    assert "值班室" in [record.label for record in wait_until_held(city, waiting["id"], ROADS)]
