import pytest

from schemas.config import load_config
from schemas.errors import PaidanError

COMPLETE = """\
[kafka]
bootstrap = "localhost:9092"

[streams.messages]
topic = "citizen.messages"
model = "var/messages"

[streams.messages.routes]
"交通运输" = "dept.transport"
"""
RULE = '[[streams.messages.rules]]\nname = "r"\n'


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "paidan.toml").write_bytes(text.encode(encoding))
        return load_config(tmp_path / "paidan.toml")

    return load


def with_envelope(value):
    return COMPLETE.replace("[streams.messages]", f"[streams.messages]\nenvelope = {value}")


def in_kafka(lines):
    return COMPLETE.replace("\n\n", f"\n{lines}\n", 1)


def test_a_file_saved_on_windows_is_read_and_its_paths_start_beside_it(load, tmp_path):
    config = load(COMPLETE.replace("\n", "\r\n"), "utf-8-sig")
    assert config.streams["messages"].routes == {"交通运输": "dept.transport"}
    assert config.streams["messages"].model == tmp_path / "var/messages"
    assert config.monitor.host == "127.0.0.1"


def test_another_encoding_is_named(load):
    with pytest.raises(PaidanError, match="is not UTF-8"):
        load(COMPLETE, "gbk")


@pytest.mark.parametrize("password", ["007", "null", '{"a": 1}'])
def test_the_environment_overrides_one_key_and_a_password_stays_as_typed(load, monkeypatch, password):
    monkeypatch.setenv("PAIDAN_KAFKA__BOOTSTRAP", "a:1, [::1]:2")
    monkeypatch.setenv("PAIDAN_KAFKA__PASSWORD", password)
    config = load(in_kafka('security_protocol = "SASL_SSL"\nusername = "worker"'))
    assert (config.kafka.bootstrap, config.kafka.username) == ("a:1, [::1]:2", "worker")
    assert config.kafka.password.get_secret_value() == password and password not in repr(config)


def test_a_misspelt_variable_is_an_error_that_hides_its_value(load, monkeypatch):
    monkeypatch.setenv("PAIDAN_KAFKA__PASWORD", "SECRET")
    with pytest.raises(PaidanError, match=r"kafka\.pasword is not a setting") as caught:
        load(COMPLETE)
    assert "SECRET" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "streams: Field required"),
        (COMPLETE + "[kafak]", "kafak is not a section"),
        (COMPLETE + '环境保护 = "x"', "line 10"),
        (COMPLETE + '"环境保护" = "部门"', "is not a Kafka topic name"),
        (COMPLETE + '"环境保护" = "citizen.messages"', "is a stream's own topic"),
        (COMPLETE + '[streams.again]\ntopic = "citizen.messages"\nmodel = "m"', "two streams read one topic"),
        (COMPLETE + '[streams.messages.fields]\ntext = "title"', "three different field names"),
        (with_envelope('"maxwell"'), "envelope: use one of debezium, connect, canal"),
        (with_envelope('{rows = "data["}'), "envelope.rows: 'data[' is not a JMESPath expression"),
        (with_envelope('{rows = ""}'), "envelope.rows: '' is not a JMESPath expression"),
        (with_envelope('{rows = "flatten(data)"}'), "no function flatten()"),
        (with_envelope('{deleted = "contains(op)"}'), "contains() takes 2 argument(s)"),
        (with_envelope("""{deleted = 'op == "d"'}"""), "envelope.deleted: d would be read as a field's name"),
        (with_envelope('{row = "data"}'), "envelope.row is not a setting"),
        (COMPLETE + RULE + 'label = "交通运输"', "would match every message"),
        (COMPLETE + RULE + 'label = "交通运输"\nkeywords = [" "]', "at least 1 character"),
        (COMPLETE + RULE + 'keywords = ["a"]', "does nothing"),
        (COMPLETE + RULE + 'keywords = ["a"]\nlabel = "交通"', "交通, which has no route"),
        (COMPLETE.replace("localhost", "http://localhost"), '"host:9092"'),
        (in_kafka('password = "SECRET"'), "holds a password"),
        (in_kafka('ca_file = "ca.crt"'), "must be SSL or SASL_SSL"),
        (in_kafka('username = "worker"'), "must be SASL_SSL"),
        (in_kafka('security_protocol = "SASL_SSL"'), "SASL needs username"),
    ],
    ids=lambda value: value[-25:],
)
def test_a_mistake_is_named(load, text, said):
    with pytest.raises(PaidanError) as caught:
        load(text)
    assert said in str(caught.value) and "SECRET" not in str(caught.value)


def test_a_command_must_say_which_of_several_streams(load):
    assert load(COMPLETE).choose(None) == "messages"
    with pytest.raises(PaidanError, match="one of: messages, news"):
        load(COMPLETE + '[streams.news]\ntopic = "news"\nmodel = "m"').choose(None)
