import re
import subprocess
import sys
from string import Formatter

import msgspec
import pytest

from schemas.stored import History, RunReport, decode_stored
from schemas.translatable import translatable
from scripts.messages import catalogue, extracted
from tests.training.retraining.test_gate import TRUTH, answers, rows, spread, verdict
from training.wording import load_templates, translate


def test_the_catalogue_has_the_sources_messages_and_no_others():
    source, chinese = (
        {(message.context, message.id) for message in each if message.id}
        for each in (extracted(), catalogue())
    )
    assert source == chinese, "Run: make messages"


def test_every_message_is_translated_with_the_same_placeholders():
    def placeholders(text):
        return {(name, form) for _, name, form, _ in Formatter().parse(text) if name is not None}

    for message in list(catalogue())[1:]:  # the first is the header
        assert message.string and not message.fuzzy, message.id
        assert placeholders(message.string) == placeholders(message.id), message.id


def test_the_gates_reasons_are_stored_as_codes_and_read_in_chinese():
    few = TRUTH[:50]
    worse = answers("v2", wrong=spread(200), reviewed=range(300), labels="ab")
    verdicts = [
        verdict(worse, answers("v1"), [answers("v0", labels="ab")]),
        verdict(answers("v2", wrong=range(300), says="d", labels="abcd"), answers("v1")),
        verdict(answers("v2", truth=few), answers("v1", truth=few), judged=rows(few)),
    ]
    reasons = tuple(reason for each in verdicts for reason in (*each.refusals, *each.doubts))
    stored = msgspec.json.encode(RunReport(run="r", started=0, by="li", reasons=reasons))
    report = decode_stored(stored, RunReport, "here")
    assert report.reasons == reasons
    assert len({reason.code for reason in reasons}) == 6
    for reason in report.reasons:
        chinese = translate(reason, "zh")
        assert not re.search("[a-z]{2}", chinese.replace("gate.min_rows", "")), chinese
        assert sorted(re.findall(r"\d+", chinese)) == sorted(re.findall(r"\d+", str(reason)))


def test_format_1s_sentences_open_and_are_shown_as_they_are():
    report = b'{"format": 1, "run": "r", "started": 0, "by": "li", "reasons": ["It has no label {a}."]}'
    history = b"""{"format": 1, "moves": [
        {"time": "", "action": "promote", "version": "v", "previous": null, "by": "the gate, for li"}]}"""
    assert translate(decode_stored(report, RunReport, "here").reasons[0], "zh") == "It has no label {a}."
    assert translate(decode_stored(history, History, "here").moves[0].by, "zh") == "the gate, for li"


@pytest.mark.parametrize(
    ("language", "written"), [("en", "Pruned &lt;b&gt;, {x}."), ("zh", "已清理 &lt;b&gt;、{x}。")]
)
def test_values_stay_text(tmp_path, language, written):
    templates = load_templates(tmp_path, language)
    note = translatable("pruned", "Pruned {versions}.", versions=("<b>", "{x}"))
    assert templates.from_string("{{ note | translate }}").render(note=note) == written
    inline = templates.from_string('{{ _("Go back to {version}?").format(version=name) }}')
    assert "&lt;b&gt;" in inline.render(name="<b>")


def test_english_on_the_terminal_needs_neither_babel_nor_jinja():
    code = "import sys, worker.cli.evaluate; print({'babel', 'jinja2'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
