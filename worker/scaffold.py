"""Writes a first paidan.toml for a model's labels."""

import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import tomli_w
from pypinyin import lazy_pinyin

from models.folder import ModelFolder
from schemas.config import parse_config
from schemas.errors import PaidanError

HEADER = """\
# Change a route to your department's own topic name; several labels may share one.
# Then `paidan init --create-topics` creates the topics, and `paidan worker` routes.

"""


def department_topics(labels: Iterable[str]) -> dict[str, str]:
    """交通运输 becomes dept.jiao-tong-yun-shu. Hyphens join words, since Kafka takes . and _ for alike."""
    routes: dict[str, str] = {}
    for label in labels:
        spelled = (
            unicodedata.normalize("NFKD", " ".join(lazy_pinyin(label))).encode("ascii", "ignore").decode()
        )
        topic = base = "dept." + ("-".join(re.findall("[a-z0-9]+", spelled.lower()))[:200] or "label")
        number = 1
        while topic in routes.values():  # labels that sound alike are still different departments
            number += 1
            topic = f"{base}-{number}"
        routes[label] = topic
    return routes


def config_table(model: Path, bootstrap: str, stream: str, topic: str) -> dict[str, Any]:
    routes = department_topics(ModelFolder(model).manifest().labels)
    return {
        "kafka": {"bootstrap": bootstrap},
        "streams": {stream: {"topic": topic, "model": str(model), "routes": routes}},
    }


def write_config(path: Path, model: Path, bootstrap: str, stream: str, topic: str) -> None:
    table = config_table(model, bootstrap, stream, topic)
    if not model.is_absolute():
        table["streams"][stream]["model"] = os.path.relpath(model.resolve(), path.parent.resolve())
    parse_config(table, path)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(HEADER + tomli_w.dumps(table))
    except FileExistsError:
        raise PaidanError(f"{path} exists. Remove it, or name another file with --config.") from None
    except OSError as error:
        raise PaidanError(f"Cannot write {path}: {error.strerror}.") from None
