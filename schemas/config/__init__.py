"""paidan.toml, and the PAIDAN_SECTION__KEY variables that override it."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    StringConstraints,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict, SettingsError

from schemas.config.sidecar import Console, Gate, Learning, Redis, Sidecar
from schemas.config.stream import Section, Stream, Word
from schemas.errors import PaidanError

_ADDRESS = r"\s*(\[[0-9A-Fa-f:.]+\]|[\w.-]+)(:\d{1,5})?\s*"
_FILES = ("ca_file", "cert_file", "key_file", "password_file")
_SECRETS = {"kafka": "password", "redis": "password", "serve": "token"}


class Kafka(Section):
    bootstrap: str = Field(default="localhost:9092", pattern=f"^{_ADDRESS}(,{_ADDRESS})*$")
    group: Word = "paidan"
    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "SCRAM-SHA-512"
    username: str | None = None
    password: SecretStr | None = None
    password_file: Path | None = None
    compression: Literal["gzip", "snappy", "lz4", "zstd"] | None = None
    transactions: bool = True
    transaction_seconds: PositiveFloat = 10
    session_seconds: PositiveFloat = 15
    poll_seconds: PositiveFloat = 600
    deadline_seconds: PositiveFloat = 120

    @model_validator(mode="after")
    def _security_is_whole(self) -> Self:
        """Half a set-up must not quietly connect in the clear."""
        if (self.ca_file or self.cert_file) and not self.security_protocol.endswith("SSL"):
            raise ValueError("certificates are set, so security_protocol must be SSL or SASL_SSL")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        secrets = bool(self.password) + bool(self.password_file)
        if not self.security_protocol.startswith("SASL"):
            if self.username or secrets:
                raise ValueError("a login is set, so security_protocol must be SASL_SSL or SASL_PLAINTEXT")
        elif not self.username or secrets != 1:
            raise ValueError("SASL needs username, and either password_file or PAIDAN_KAFKA__PASSWORD")
        return self


class Worker(Section):
    device: Literal["auto", "cpu", "cuda"] = "auto"
    processes: PositiveInt = 1
    threads: PositiveInt | None = None
    batch_seconds: PositiveFloat = 0.5
    max_batch: PositiveInt = 2048
    max_model_errors: PositiveInt = 20
    model_deadline_seconds: PositiveFloat = 300
    reload_seconds: PositiveFloat = 2
    shutdown_seconds: PositiveFloat = 25


class Monitor(Section):
    host: Word = "127.0.0.1"
    port: int = Field(default=9464, ge=0, le=65535)
    interval_seconds: PositiveFloat = 5
    stall_seconds: PositiveFloat = 60


class Serve(Section):
    host: Word = "127.0.0.1"
    port: int = Field(default=9480, ge=0, le=65535)
    token: SecretStr | None = None
    token_file: Path | None = None
    max_messages: PositiveInt = 1000
    max_body_bytes: PositiveInt = 4 * 2**20
    max_waiting: PositiveInt = 4096
    max_wait_seconds: PositiveFloat = 2
    max_held_bytes: PositiveInt = 64 * 2**20
    client_seconds: PositiveFloat = 30


class Config(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PAIDAN_", env_nested_delimiter="__", frozen=True)

    kafka: Kafka = Kafka()
    worker: Worker = Worker()
    monitor: Monitor = Monitor()
    serve: Serve = Serve()
    redis: Redis = Redis()
    sidecar: Sidecar = Sidecar()
    console: Console = Console()
    learning: Learning = Learning()
    gate: Gate = Gate()
    streams: dict[Annotated[str, StringConstraints(pattern=r"^[\w-]+$")], Stream] = Field(min_length=1)

    @classmethod
    def settings_customise_sources(cls, *_: Any, **sources: Any) -> tuple[PydanticBaseSettingsSource, ...]:
        return sources["env_settings"], sources["init_settings"]

    @model_validator(mode="after")
    def _topics_have_one_use(self) -> Self:
        inputs = [stream.topic for stream in self.streams.values() if not stream.shadow]
        if len(set(inputs)) < len(inputs):
            raise ValueError("two streams read one topic and would both dispatch it: make one a shadow")
        reserved = {
            topic
            for stream in self.streams.values()
            for topic in (stream.topic, stream.dead_topic, stream.corrections_topic, stream.status_topic)
        }
        for stream in self.streams.values():
            if taken := [topic for topic in stream.department_topics if topic in reserved]:
                raise ValueError(f"{taken[0]} is a stream's own topic, so no route or rule may lead to it")
        return self

    def group(self, name: str) -> str:
        """A shadow has a group of its own: its commits must not make the live stream skip messages."""
        return f"{self.kafka.group}.{name}{'.shadow' if self.streams[name].shadow else ''}"

    def corrections_group(self, name: str) -> str:
        return f"{self.group(name)}.corrections"

    @property
    def sidecar_group(self) -> str:
        return f"{self.kafka.group}-sidecar"  # no dot, so that it is never a stream's

    def choose(self, name: str | None) -> str:
        """The stream that a command means."""
        if name is None and len(self.streams) == 1:
            return next(iter(self.streams))
        if name is None or name not in self.streams:
            raise PaidanError(f"Pass --stream with one of: {', '.join(self.streams)}.")
        return name


def load_config(path: Path) -> Config:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise PaidanError(f"{path} does not exist. `paidan init MODEL_FOLDER` writes it.") from None
    except OSError as error:
        raise PaidanError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise PaidanError(f"{path} is not UTF-8. Save it again with that encoding.") from None
    except tomllib.TOMLDecodeError as error:
        raise PaidanError(f'{path}: {error}. Chinese keys need straight quotes: "交通" = "…".') from None
    return parse_config(table, path)


def parse_config(table: dict[str, Any], path: Path) -> Config:
    """Relative paths start at the file's folder, so that a service works from any directory."""
    for name, secret in _SECRETS.items():
        if isinstance(table.get(name), dict) and secret in table[name]:
            variable = f"PAIDAN_{name}__{secret}".upper()
            raise PaidanError(f"{path} holds a {secret}. Use {secret}_file or {variable} instead.")
    if unknown := sorted(table.keys() - Config.model_fields.keys()):
        raise PaidanError(f"{path}: {unknown[0]} is not a section. Use {', '.join(Config.model_fields)}.")
    try:
        config = Config(**table)
    except ValidationError as error:
        raise PaidanError(f"{path}: {'; '.join(map(_explain, error.errors()))}.") from None
    except SettingsError as error:
        raise PaidanError(f"{error}. Variables are named PAIDAN_SECTION__KEY.") from None

    def anchored(section: Section, *keys: str) -> Section:
        files = {key: path.parent / file.expanduser() for key in keys if (file := getattr(section, key))}
        return section.model_copy(update=files)

    streams = {name: anchored(stream, "model") for name, stream in config.streams.items()}
    kafka, redis = anchored(config.kafka, *_FILES), anchored(config.redis, "password_file")
    console, serve = anchored(config.console, "folder"), anchored(config.serve, "token_file")
    sections = {"kafka": kafka, "redis": redis, "console": console, "serve": serve, "streams": streams}
    return config.model_copy(update=sections)


def _explain(problem: Any) -> str:
    """pydantic's own text would quote the value, which can be a secret."""
    where = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        return f"{where} is not a setting (check its spelling, here and in PAIDAN_ variables)"
    if where == "kafka.bootstrap":
        return f'{where} must be text such as "host:9092" or "host1:9092,host2:9092"'
    return f"{where}: {problem['msg'].removeprefix('Value error, ')}".removeprefix(": ")


def password_of(server: Kafka | Redis) -> str | None:
    return _read_secret(server.password, server.password_file, "password_file")


def token_of(serve: Serve) -> str | None:
    return _read_secret(serve.token, serve.token_file, "token_file")


def _read_secret(given: SecretStr | None, file: Path | None, setting: str) -> str | None:
    if not file:
        return given.get_secret_value() if given else None
    try:
        return file.read_text(encoding="utf-8-sig").rstrip("\n")
    except (OSError, UnicodeDecodeError) as error:
        reason = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise PaidanError(f"Cannot read {setting} {file}: {reason}.") from None
