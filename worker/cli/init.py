"""`paidan init`."""

import asyncio
import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import tomli_w
import typer
from pypinyin import lazy_pinyin

from models.store.folder import ModelFolder
from schemas.config import load_config, parse_config
from schemas.errors import PaidanError
from training.data.junk_labels import is_filler, likely_junk
from training.reading.row import excerpt
from worker.cli.options import DEFAULT_CONFIG, ConfigFile
from worker.cli.terminal import printable
from worker.kafka import topics
from worker.stream.corrections.importing import start_ledger

HEADER = """\
# Change a route to your department's own topic name; several labels may share one.
# Then `paidan init --create-topics` creates the topics, and `paidan worker` routes.

"""


def command(
    model: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="A model folder.")] = None,
    path: ConfigFile = DEFAULT_CONFIG,
    bootstrap: Annotated[str, typer.Option(help="Kafka's address, for a new file.")] = "localhost:9092",
    stream: Annotated[str, typer.Option(help="The stream's name, for a new file.")] = "messages",
    topic: Annotated[str, typer.Option(help="The input topic, for a new file.")] = "citizen.messages",
    create_topics: Annotated[
        bool, typer.Option("--create-topics", help="Create the missing topics.")
    ] = False,
    partitions: Annotated[int, typer.Option(min=1, help="For each new topic.")] = 6,
    replicas: Annotated[int | None, typer.Option(min=1, help="Three, or all brokers if fewer.")] = None,
) -> None:
    if not (model or create_topics):
        raise typer.BadParameter("name a model folder, pass --create-topics, or both")
    if create_topics and path.exists():
        print(f"Using {path} as it is.")
    elif model:
        write_config(path, model, bootstrap, stream, topic)
        print(f"Wrote {path}.")
        warn_of_junk(ModelFolder(model))
    if create_topics:
        config = load_config(path)
        for name in asyncio.run(topics.create_topics(config, partitions, replicas)):
            print(f"Created {name}")
        asyncio.run(topics.check_topics(config))
        for name, each in config.streams.items():
            if not each.shadow and (count := asyncio.run(start_ledger(config, name))):
                print(f"Noted {count:,} earlier corrections in {each.ledger_topic}")
        print("The topics are ready.")


def warn_of_junk(folder: ModelFolder) -> None:
    """A tiny label keeps its topic: a small department is real, and reviewers must be able to choose it."""
    manifest = folder.manifest()
    register = folder.register(manifest)
    junk = {label: rows for label, rows in likely_junk(manifest).items() if label not in register}
    if junk:
        named = excerpt(", ".join(f"{label} ({rows:,})" for label, rows in junk.items()), 300)
        print(f"{len(junk):,} label(s) have few rows, or look like no department: {printable(named)}")
        if filler := excerpt(", ".join(filter(is_filler, junk)), 300):
            print(f"These get no topic, and their messages go to review: {printable(filler)}")
        print("Mend the rows of a misspelling or of junk and train again, or make it an alias in a register.")


def department_topics(labels: Iterable[str]) -> dict[str, str]:
    """交通运输 becomes dept.jiao-tong-yun-shu. Hyphens join words, since Kafka takes . and _ for alike."""
    routes: dict[str, str] = {}
    for label in labels:
        sounds = unicodedata.normalize("NFKD", " ".join(lazy_pinyin(label)))
        spelled = sounds.encode("ascii", "ignore").decode()
        topic = base = "dept." + ("-".join(re.findall("[a-z0-9]+", spelled.lower()))[:200] or "label")
        number = 1
        while topic in routes.values():  # labels that sound alike are still different departments
            number += 1
            topic = f"{base}-{number}"
        routes[label] = topic
    return routes


def first_routes(folder: ModelFolder, review_topic: str) -> dict[str, str]:
    """Only the highest units get a topic: the others take their parent's route."""
    manifest = folder.manifest()
    register = folder.register(manifest)
    catch_alls = register.catch_alls(manifest.labels, manifest.label_rows)

    def highest(label: str) -> str:
        parents = [parent for parent in register.ancestors(label) if parent not in catch_alls]
        return parents[-1] if parents else register.name(label)

    units = dict.fromkeys(map(highest, [*manifest.labels, *(unit.name for unit in register)]))
    # Nobody would read a topic for 待定 or "unknown".
    to_review = {unit: review_topic for unit in units if is_filler(unit) and unit not in register}
    return department_topics(unit for unit in units if unit not in to_review) | to_review


def config_table(model: Path, bootstrap: str, stream: str, topic: str) -> dict[str, Any]:
    routes = first_routes(ModelFolder(model), review_topic=f"{topic}.review")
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
