"""The sidecar's sections of paidan.toml: [redis], [sidecar], [learning], [gate] and [console]."""

from pathlib import Path
from urllib.parse import urlsplit

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    field_validator,
)

from schemas.config.stream import Section, Word


class Redis(Section):
    url: str = "redis://localhost:6379"
    password: SecretStr | None = None
    password_file: Path | None = None
    deadline_seconds: PositiveFloat = 30

    @field_validator("url")
    @classmethod
    def _holds_no_secret(cls, url: str) -> str:
        """The URL is shown in errors and logs."""
        parts = urlsplit(url)
        if parts.scheme not in ("redis", "rediss", "unix"):
            raise ValueError("it must start with redis://, rediss:// or unix://")
        if parts.password or "password" in parts.query:
            raise ValueError("it holds a password: use password_file or PAIDAN_REDIS__PASSWORD instead")
        return url


class Sidecar(Section):
    host: Word = "127.0.0.1"
    port: int = Field(default=9470, ge=1, le=65535)
    interval_seconds: PositiveFloat = 10


class Drift(Section):
    window_hours: PositiveInt = 24
    baseline_hours: PositiveInt = 7 * 24
    min_messages: PositiveInt = 200
    label_shares: PositiveFloat = 0.15
    review_share: PositiveFloat = 0.10
    correction_rate: PositiveFloat = 0.05
    retrain: bool = False


class Learning(Section):
    min_confidence: float = Field(default=0.9, ge=0, le=1)
    max_per_label: NonNegativeInt = 2000
    max_unsure: NonNegativeInt = 5000
    retention_days: PositiveFloat = 90
    audits_per_day: NonNegativeInt = 20
    predicted_ratio: NonNegativeFloat = 1.0
    min_new_label_rows: PositiveInt = 10
    retrain_hours: NonNegativeFloat = 7 * 24  # 0 turns the schedule off
    recipe: str | None = None  # the current version's, unless one is named
    niceness: int = Field(default=10, ge=0, le=19)
    keep_versions: PositiveInt = 5
    drift: Drift = Drift()


class Gate(Section):
    min_rows: PositiveInt = 100
    accuracy_loss: float = Field(default=0.01, ge=0, le=1)
    dispatch_loss: float = Field(default=0.02, ge=0, le=1)


class Console(Section):
    folder: Path = Path("var/console")  # for the accounts and the record of actions
    session_hours: PositiveFloat = 12
    hold_seconds: float = Field(default=120, ge=1)
    undo_seconds: NonNegativeFloat = 5
    rising_days: NonNegativeFloat = 7  # 0 keeps no messages for it
