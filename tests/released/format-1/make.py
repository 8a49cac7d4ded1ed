"""Makes these fixtures. It imports the released code, so PYTHONPATH must be a checkout of 67bf9bb."""

import base64
import json
import os
import shutil
import signal
import subprocess
import tarfile
import tempfile
from collections import Counter
from itertools import product
from pathlib import Path
from unittest import mock
from urllib.parse import urlencode

import msgspec
import redis
import tomli_w
import torch
import transformers

import worker
from models.classifier import Classifier
from models.folder import ModelFolder
from models.masking import masked, masked_id
from models.networks.fasttext import FastText
from models.networks.headed import with_head
from schemas.corrections import correct, decode_routed
from schemas.message import Message
from schemas.recipe import Recipe
from schemas.records import encode
from scripts import services
from scripts.audit import read_topics
from scripts.deployment import PAIDAN, Deployment, wait_for
from scripts.visitor import Visitor
from training.data import TrainingData
from training.duplicates import digest
from training.rows import RowStore, rows_from_files
from training.split import SHARES, _hashed_share, shares_of
from training.version import train_version

HERE = Path(__file__).resolve().parent
MODEL, ENCODER = Path("model"), "tiny-encoder"  # relative, since manifests and logs record them
PREFIX = "released"  # replaces the random prefix of topics, groups and keys
PASSWORD = "correct horse 电池"
BY = "clerk@office"
TO_A_PERSON = "转人工"
DETAILS = [
    "我叫张某某，住7栋2单元1203室",
    "车牌湘A00X00，微信wxid_example01",
    "座机88880000平时没人接",
    '<p style="color:red">请回电&nbsp;13800001234</p>',
]
FORGOTTEN = ["2027-000199", "13900005678"]
REVIEW, AUDIT = "/streams/messages/review", "/streams/messages/audit"

LINEAR = {"kind": "linear", "off_topic_share": 0}
BERT = {"kind": "bert", "encoder": ENCODER, "tokens": 64, "trained_layers": "all", "masked_epochs": 0}
BERT |= {"epochs": 10, "learning_rate": 5e-3, "batch_size": 16}
SUMMARISER = {"width": 8, "source_tokens": 64, "summary_tokens": 8, "epochs": 3, "min_titles": 50}
PTR4BERT = BERT | {"kind": "ptr4bert", "summariser": SUMMARISER}
SMALL = {"dimension": 8, "tokens": 64, "dropout": 0.1, "batch_size": 16, "epochs": 12, "learning_rate": 2e-2}
STACKTEXT = SMALL | {"kind": "stacktext", "vector_epochs": 100}


def network(name, **settings):
    return SMALL | {"kind": "network", "network": name, "width": 4} | settings


def ensemble(combiner, *members, **settings):
    return {"kind": "ensemble", "combiner": combiner, "members": members} | settings


RECIPES = {
    "fast": {"model": {"kind": "linear"}},
    "cascade": {"model": ensemble("pool", LINEAR, PTR4BERT | {"head": "attention"}, escalate=0.6)},
    "summary": {
        "model": PTR4BERT | {"reads": "summary", "summariser": SUMMARISER | {"embeddings": "word2vec"}}
    },
    "dpcnn": {"model": BERT | {"head": "dpcnn", "tokens": 24, "epochs": 6}},
    "egc": {"model": BERT | {"head": "egc", "tokens": 24, "epochs": 6}},
    "recurrent": {"model": ensemble("pool", network("bigru"), network("lstm"))},
    "udcnn": {"model": ensemble("pool", network("udcnn-lstm", width=2), network("udcnn", width=2))},
    "vote": {
        "model": ensemble(
            "vote",
            network("textcnn", units="words", vectors="cbow", stop_words=True),
            network("fasttext", dimension=4, tokens=24),
            BERT,
        )
    },
    "stack": {"model": ensemble("stack", network("textcnn", units="radicals"), network("dnn"), folds=2)},
    "stacktext": {"model": STACKTEXT | {"supplied": ["pages", "stage"]}, "balance": True},
    "stacktext-dm": {"model": STACKTEXT | {"doc2vec": "dm"}},
}


def write_json(name, value):
    (HERE / name).write_text(json.dumps(value, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")


def write_lines(path, values):
    path.write_text("".join(json.dumps(each, ensure_ascii=False) + "\n" for each in values), encoding="utf-8")
    return path


def sample():
    """Three departments' messages, interleaved."""
    folder = Path(worker.__file__).with_name("sample")
    files = [folder / f"{name}.jsonl" for name in ("transport", "environment", "health")]
    lines = zip(*(file.read_text(encoding="utf-8").splitlines() for file in files), strict=True)
    rows = [json.loads(line) for three in lines for line in three]
    return [{key: row.get(key, "") for key in ("id", "title", "text", "label")} for row in rows]


def with_edition(rows):
    return [row | {"date": "2026-12-01", "pages": 8 + n % 3, "stage": n % 2} for n, row in enumerate(rows)]


def with_detail(row, detail):
    return row | {"title": f"{detail} {row['title']}", "text": f"{row['text']}{detail}。"}


def message_of(row):
    attributes = tuple((name, str(row[name])) for name in ("date", "pages", "stage"))
    return Message(row["text"], row["title"], attributes)


def training_rows(rows):
    """Each share gets every detail, under ids of both kinds that the release hashes."""
    rows, personal = with_edition(rows), []
    for number, (share, detail) in enumerate(product(SHARES, DETAILS)):
        id = f"2027-{153 + number:06}" if number % 2 == 0 else f"{13800001233 + number}"
        for row in rows:
            changed = with_detail(row, detail) | {"id": id}
            if _hashed_share(digest(masked(message_of(changed))), ()) == share:
                break
        rows.remove(row)
        personal.append(changed)
    rows[0]["id"], rows[1]["id"] = FORGOTTEN
    return personal + rows


def make_encoder(rows):
    counts = Counter("".join(row["title"] + row["text"] for row in rows))
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *(word for word, _ in counts.most_common(700))]
    torch.manual_seed(0)
    size = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    config = transformers.BertConfig(vocab_size=len(words), max_position_embeddings=64, **size)
    transformers.BertModel(config).save_pretrained(ENCODER)
    transformers.BertTokenizer({word: id for id, word in enumerate(words)}).save_pretrained(ENCODER)


def sparse_head(encoder, head, *arguments):
    """DPCNN and EGC have millions of weights whatever the encoder. Zeros let their files compress."""
    network = with_head(encoder, head, *arguments)
    for weights in network.readers.parameters():
        kept = torch.rand(weights.shape) < 600 / weights.numel()
        weights.data *= kept
        weights.register_hook(kept.mul)
    return network


def sparse_fasttext(self, shape, build=FastText.__init__):
    """Likewise for its table of n-grams, most of which training never touches."""
    build(self, shape)
    self.words.weight.data[shape.vocabulary :] = 0


def train_versions(rows):
    make_encoder(rows)
    stored = rows_from_files([write_lines(Path("rows.jsonl"), rows)], [])
    with (
        mock.patch("models.folder.this_user", return_value=BY),
        mock.patch("training.fine_tuning.with_head", sparse_head),
        mock.patch.object(FastText, "__init__", sparse_fasttext),
    ):
        for name, table in RECIPES.items():
            recipe = msgspec.convert(table | {"threshold_rows": 0, "target_accuracy": 0.8}, Recipe)
            print("Training", name, flush=True)
            train_version(TrainingData.of(stored), MODEL, recipe, name, "cpu", keep=stored)


def traffic(rows):
    """Every third message has a personal detail and an id that is hashed. The last ten go to review."""
    sent = []
    for number, row in enumerate(rows):
        if number % 3 == 0 or number >= len(rows) - 6:
            id = f"2027-{300 + number:06}" if number % 2 == 0 else f"{13800002000 + number}"
            row = with_detail(row, DETAILS[number % 4]) | {"id": id}
        if number >= len(rows) - 10:
            row = row | {"text": row["text"] + TO_A_PERSON}
        sent.append(row)
    sent[1]["id"], sent[2]["id"] = FORGOTTEN
    return sent


def paidan(site, *arguments, exits=0, input=None, **env):
    command = [*PAIDAN, *arguments, "--config", site.path.name]
    done = subprocess.run(command, input=input, env=os.environ | env, text=True, capture_output=True)
    assert done.returncode == exits, done


def signed_in(sidecar, name):
    visitor = Visitor(f"http://127.0.0.1:{sidecar.wait_for_event('monitoring')['port']}")
    assert visitor.sign_in(name, PASSWORD).status == 303
    return visitor


def choose(visitor, desk, row, **choice):
    query = urlencode({"id": masked_id(row["id"]), "revision": 0})
    wait_for(lambda: visitor.post(f"{desk}/hold?{query}").status == 204, f"{row['id']} to wait")
    answer = visitor.post(f"{desk}/choose?{query}", choice)
    assert answer.status == 303 and "missed" not in answer.headers["Location"], answer


def run_site(site, client, sent):
    """Routes, corrects, reviews, audits and forgets. One choice is left unsent."""
    keys = f"paidan:1:{site.prefix}.messages:"
    for name, role in (("op", "operator"), ("王某", "reviewer")):
        paidan(site, "user", "add", name, "--role", role, "--by", BY, input=PASSWORD)
    site.start_worker()
    sidecar = site.start_sidecar(PAIDAN_CONSOLE__UNDO_SECONDS="0")
    site.send([(None, encode({key: row[key] for key in ("id", "title", "text")})) for row in sent])
    site.wait_until_drained()
    site.wait_until_collected()

    routed = [decode_routed(each.value()) for each in read_topics(site.bootstrap, site.stream.route_topics)]
    hashed = [each for each in routed if masked_id(each.id) != each.id and each.id not in FORGOTTEN]
    plain = [each for each in routed if masked_id(each.id) == each.id]
    corrections = [
        correct(hashed[0], "dept.desk", "城市管理"),
        correct(hashed[1], "dept.desk", review=True),
        correct(hashed[2], "dept.desk"),
        correct(plain[0], "dept.desk", "环境保护" if plain[0].label != "环境保护" else "交通运输"),
        *(correct(each, "dept.desk", "城市管理") for each in routed if each.id in FORGOTTEN),
    ]
    site.send([(each.id, encode(each)) for each in corrections], topic=site.stream.corrections_topic)

    reviewer = signed_in(sidecar, "王某")
    choose(reviewer, REVIEW, sent[-1], label=sent[-1]["label"])
    choose(reviewer, REVIEW, sent[-2], closed="duplicate")
    for row in (sent[0], sent[3], sent[4]):
        choose(reviewer, AUDIT, row, label=row["label"])
    wait_for(lambda: not client.exists(*(f"{keys}desk:{k}:outbox" for k in ("review", "audit"))), "sending")
    site.wait_until_corrected()
    for id in FORGOTTEN:
        paidan(site, "forget", id)
    site.wait_until_corrected()
    sidecar.stop()

    sidecar = site.start_sidecar(PAIDAN_CONSOLE__UNDO_SECONDS="60")
    signed_in(sidecar, "op").get("/streams/messages/rising")
    wait_for(lambda: client.exists(f"{keys}recent:issues"), "the rising issues")
    choose(signed_in(sidecar, "王某"), REVIEW, sent[-3], label=sent[-3]["label"])
    sidecar.stop(signal.SIGKILL)
    site.workers[0].stop()


def retrain_and_roll_back(site):
    """Leaves a report with each outcome."""
    Path("weak.toml").write_text(tomli_w.dumps({"model": network("lstm", epochs=1), "threshold_rows": 0}))
    Path("linear.toml").write_text(tomli_w.dumps({"model": LINEAR}))
    lenient = {"MIN_ROWS": "5", "ACCURACY_LOSS": "1", "DISPATCH_LOSS": "1"}
    for recipe, gate, exits in [
        ("missing", {}, 1),
        ("weak.toml", {"MIN_ROWS": "5"}, 3),
        ("linear.toml", {}, 4),
        ("linear.toml", lenient, 0),
        ("linear.toml", {}, 0),
    ]:
        env = {f"PAIDAN_GATE__{key}": value for key, value in gate.items()}
        paidan(site, "retrain", "--wait", "--by", BY, exits=exits, PAIDAN_LEARNING__RECIPE=recipe, **env)
    cascade = next(each for each in ModelFolder(MODEL).versions() if each.recipe_name == "cascade")
    paidan(site, "model", "promote", str(MODEL), cascade.version, "--by", BY)
    paidan(site, "model", "rollback", str(MODEL), "--by", BY)


def readable(raw, site):
    if raw is None:
        return None
    try:
        return raw.decode().replace(site.prefix, PREFIX)
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(raw).decode()}


def redis_keys(client, site):
    for key in sorted(client.scan_iter(f"paidan:1:{site.prefix}*")):
        kind = client.type(key).decode()
        if kind == "string":
            value = readable(client.get(key), site)
        elif kind == "set":
            value = [readable(each, site) for each in sorted(client.smembers(key))]
        elif kind == "zset":
            value = [[readable(id, site), score] for id, score in client.zrange(key, 0, -1, withscores=True)]
        else:
            value = [[readable(each, site) for each in pair] for pair in sorted(client.hgetall(key).items())]
        yield {"key": readable(key, site), "type": kind, "ttl": client.ttl(key), "value": value}


def kafka_records(site):
    for topic in (site.stream.review_topic, site.stream.corrections_topic):
        for record in read_topics(site.bootstrap, [topic]):
            yield {
                "topic": topic.replace(site.prefix, PREFIX),
                "offset": record.offset(),
                "timestamp": record.timestamp()[1],
                "key": readable(record.key(), site),
                "value": readable(record.value(), site),
                "headers": [[name, readable(value, site)] for name, value in record.headers() or ()],
            }


def recorded_versions(held_out):
    folder, versions = ModelFolder(MODEL), {}
    for manifest in folder.versions():
        classifier = Classifier.open(MODEL, "cpu", version=manifest.version)
        decided = classifier.decide([message_of(row) for row in held_out])
        shares = shares_of(folder, manifest.version)
        rows = RowStore(folder).load(manifest.version)
        versions[manifest.recipe_name] = {
            "version": manifest.version,
            "rows": len(rows),
            "shares_of_hashed_ids": {r.id: shares.get(digest(r.message)) for r in rows if r.id[0] == "#"},
            "decisions": [
                msgspec.to_builtins(each) | {"candidates": {c.label: c.confidence for c in each.candidates}}
                for each in decided
            ],
        }
    return versions


def pack_model():
    """An archive for each version and one for the rest, so that each stays small."""

    def without_owner(member):
        return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

    parts = {each.recipe_name: [MODEL / "versions" / each.version] for each in ModelFolder(MODEL).versions()}
    parts["folder"] = [path for path in sorted(MODEL.glob("[!.]*")) if path.name != "versions"]
    shutil.rmtree(HERE / "archives", ignore_errors=True)
    (HERE / "archives").mkdir()
    for name, paths in parts.items():
        with tarfile.open(HERE / "archives" / f"{name}.tar.xz", "w:xz") as archive:
            for path in paths:
                archive.add(path, filter=without_owner)


def main():
    rows = sample()
    training, sent = training_rows(rows[:240]), traffic(rows[240:285])
    chat = {"id": "chat", "title": "", "text": "哈哈今晚吃火锅还是烧烤，亲包邮吗", "label": ""}
    held_out = with_edition([*rows[285:294], chat])
    train_versions(training)
    with (
        services.kafka() as bootstrap,
        services.redis() as url,
        Deployment(bootstrap, Path.cwd(), MODEL) as site,
    ):
        site.settings["model"] = str(MODEL)
        site.settings["routes"] |= {"城市管理": f"{site.prefix}.dept.city"}
        site.settings["routes"] |= {"待定": f"{site.prefix}.messages.review"}
        site.settings["rules"] = [{"name": "asked", "keywords": [TO_A_PERSON], "label": "待定"}]
        site.table |= {
            "redis": {"url": url},
            "worker": {"device": "cpu"},
            "sidecar": {"interval_seconds": 0.5},
            "console": {"folder": "console"},
            "learning": {"niceness": 0, "audits_per_day": 100, "keep_versions": 20, "retrain_hours": 0},
        }
        site.create()
        client = redis.Redis.from_url(url)
        run_site(site, client, sent)
        retrain_and_roll_back(site)
        write_lines(HERE / "redis.jsonl", redis_keys(client, site))
        write_lines(HERE / "kafka.jsonl", kafka_records(site))

    del site.table["kafka"]["bootstrap"], site.table["redis"]
    config = tomli_w.dumps(site.table).replace(site.prefix, PREFIX)
    (HERE / "paidan.toml").write_text(config, encoding="utf-8")
    write_lines(HERE / "held-out.jsonl", held_out)
    ids = [row["id"] for row in (*training, *sent)]
    expected = {
        "password": PASSWORD,
        "forgotten": FORGOTTEN,
        "hashed_ids": {id: masked_id(id) for id in ids if masked_id(id) != id},
        "versions": recorded_versions(held_out),
    }
    write_json("expected.json", expected)
    shutil.rmtree(HERE / "console", ignore_errors=True)
    shutil.copytree("console", HERE / "console", ignore=shutil.ignore_patterns(".lock"))
    pack_model()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main()
