"""TLS with a private CA, SASL, and a user with the fewest rights, against a broker of these tests' own."""

import subprocess

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    AdminClient,
    ResourcePatternType,
    ResourceType,
)

from scripts.deployment import Deployment
from scripts.services import Kafka, free_port
from tests.support.traffic import record, route_all, traffic

PASSWORD = "correct-horse-7"


def make_certificate(folder, name, *options):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", f"{name}.key"]
    command = ["openssl", "req", "-x509", *key, "-subj", f"/CN={name}", "-out", f"{name}.crt", *options]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    for authority in ("ca", "other-ca"):
        make_certificate(folder, authority, "-addext", "keyUsage=keyCertSign")
    for name in ("broker", "worker"):
        leaf = ["-addext", "basicConstraints=CA:FALSE", "-addext", "subjectAltName=IP:127.0.0.1"]
        make_certificate(folder, name, "-CA", "ca.crt", "-CAkey", "ca.key", *leaf)
    (folder / "broker.pem").write_text(
        (folder / "broker.key").read_text() + (folder / "broker.crt").read_text()
    )
    (folder / "password").write_bytes(f"\ufeff{PASSWORD}\r\n".encode())
    return folder


@pytest.fixture(scope="module")
def ports():
    return {"SSL": free_port(), "SASL_SSL": free_port()}


@pytest.fixture(scope="module")
def broker(keys, ports):
    login, listener = "org.apache.kafka.common.security", "listener.name.sasl_ssl"
    users = f'user_worker="{PASSWORD}"'
    settings = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": keys / "broker.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": keys / "ca.crt",
        "ssl.client.auth": "required",
        "ssl.principal.mapping.rules": "RULE:^CN=(.*)$/$1/",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        f"{listener}.plain.sasl.jaas.config": f"{login}.plain.PlainLoginModule required {users};",
        f"{listener}.scram-sha-256.sasl.jaas.config": f"{login}.scram.ScramLoginModule required;",
        f"{listener}.scram-sha-512.sasl.jaas.config": f"{login}.scram.ScramLoginModule required;",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",  # the plain port, through which the tests set things up
    }
    with Kafka(keys, listeners=ports, users={"worker": PASSWORD}, settings=settings) as broker:
        yield broker


@pytest.fixture
def city(broker, model, tmp_path):
    with Deployment(broker.address, tmp_path, model) as deployment:
        deployment.create()
        yield deployment


def allow(city, writable, readable=(), groups=(), transactions=True):
    rights = [
        *((ResourceType.GROUP, group, AclOperation.READ) for group in groups),
        (ResourceType.GROUP, city.config.corrections_group("messages"), AclOperation.READ),
        (ResourceType.TOPIC, city.stream.corrections_topic, AclOperation.READ),
        (ResourceType.TOPIC, city.stream.ledger_topic, AclOperation.READ),
        (ResourceType.TOPIC, city.stream.ledger_topic, AclOperation.WRITE),
        (ResourceType.GROUP, city.config.group("messages"), AclOperation.READ),
        *((ResourceType.TOPIC, topic, AclOperation.READ) for topic in [city.stream.topic, *readable]),
        *(
            (ResourceType.TOPIC, topic, AclOperation.DESCRIBE)
            for topic in set(city.stream.output_topics) - set(writable)
        ),
        *((ResourceType.TOPIC, topic, AclOperation.WRITE) for topic in writable),
    ]
    admin, literal = AdminClient(city.client), ResourcePatternType.LITERAL
    acls = [
        AclBinding(kind, name, literal, "User:worker", "*", to, AclPermissionType.ALLOW)
        for kind, name, to in rights
    ]
    if transactions:
        ids = (ResourceType.TRANSACTIONAL_ID, f"{city.config.kafka.group}.", ResourcePatternType.PREFIXED)
        acls.append(AclBinding(*ids, "User:worker", "*", AclOperation.WRITE, AclPermissionType.ALLOW))
    for answer in admin.create_acls(acls).values():
        answer.result()


@pytest.fixture
def secured(keys, ports):
    def environment(protocol="SASL_SSL", host="127.0.0.1", **settings):
        usual = {
            "bootstrap": f"{host}:{ports[protocol]}",
            "security_protocol": protocol,
            "ca_file": keys / "ca.crt",
        }
        return {f"PAIDAN_KAFKA__{name.upper()}": str(value) for name, value in (usual | settings).items()}

    return environment


@pytest.mark.parametrize("way", ["certificate", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"])
def test_a_worker_needs_only_to_read_its_input_and_write_its_outputs(city, keys, secured, way):
    if way == "certificate":
        env = secured("SSL", cert_file=keys / "worker.crt", key_file=keys / "worker.key")
    elif way == "PLAIN":
        env = secured(sasl_mechanism=way, username="worker", password=PASSWORD)
    else:
        env = secured(sasl_mechanism=way, username="worker", password_file=keys / "password")
    allow(city, city.stream.output_topics)
    city.send((sent := traffic(50) | dict([record("private", "PRIVATE")])).items())
    worker = route_all(city, **env)
    assert not city.audit(sent).faults
    assert worker.events("retention not checked: no such topic, or no right to")
    assert PASSWORD not in worker.output and "PRIVATE" not in worker.output


def test_the_sidecar_logs_in_and_needs_only_to_read(city, secured, redis_url):
    city.table["redis"] = {"url": redis_url}
    city.save()
    city.send(traffic(20).items())
    route_all(city)
    allow(city, [], city.stream.output_topics[:-1], [city.config.sidecar_group])
    sidecar = city.start_sidecar(**secured(username="worker", password=PASSWORD))
    city.wait_until_collected()
    assert sidecar.metric("paidan_sidecar_records_total") == 20
    assert sidecar.stop() == 0 and PASSWORD not in sidecar.output


def test_a_missing_right_stops_the_worker_and_loses_nothing(city, secured):
    allow(city, [city.stream.dead_topic])
    city.send((sent := traffic(50)).items())
    worker = city.start_worker(**secured(username="worker", password=PASSWORD))
    assert worker.wait(120) == 1
    assert "TopicAuthorizationFailedError" in worker.output.splitlines()[-1]
    assert city.committed() == 0 and not city.audit(sent).topics


def test_without_the_right_to_transactions_the_worker_names_both_ways_out(city, secured, paidan):
    allow(city, city.stream.output_topics, transactions=False)
    city.send((sent := traffic(50)).items())
    env = secured(username="worker", password=PASSWORD)
    said = paidan("worker", code=1, **env).splitlines()[-1]
    assert f"transactional ids with the prefix {city.prefix}." in said and "transactions = false" in said
    route_all(city, **env, PAIDAN_KAFKA__TRANSACTIONS="false")
    assert not city.audit(sent).faults


def test_a_failed_login_says_why_and_shows_no_password(city, keys, secured, paidan):
    for mechanism in ("PLAIN", "SCRAM-SHA-512"):
        env = secured(sasl_mechanism=mechanism, username="worker", password="wrong-horse")
        said = paidan("worker", code=1, **env)
        assert "Authentication" in said.splitlines()[-1] and "horse" not in said
    env = secured(username="worker", password=PASSWORD, ca_file=keys / "other-ca.crt")
    assert "CERTIFICATE_VERIFY_FAILED" in paidan("status", code=1, **env)
    env = secured(host="localhost", username="worker", password=PASSWORD)
    assert "Hostname mismatch" in paidan("status", code=1, **env)


def test_status_and_replay_need_no_rights_over_the_cluster(city, secured, paidan):
    stream, env = city.stream, secured(username="worker", password=PASSWORD)
    allow(city, [stream.topic, stream.replayed_topic], [stream.dead_topic, stream.replayed_topic])
    city.send([record("blank", "")])
    route_all(city)
    assert "1 (no_text 1)" in paidan("status", **env)
    assert "Replayed 1 " in paidan("replay", **env)
