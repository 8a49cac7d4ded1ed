"""A small task that any working network can learn, and a tiny encoder to learn it with."""

import json
import random

from schemas.message import Message

TOPICS = {
    "交通运输": ["公交", "出租", "客运", "班车", "司机", "站牌"],
    "环境保护": ["污水", "废气", "噪音", "排放", "粉尘", "臭味"],
    "教育文体": ["学校", "教师", "补课", "招生", "球场", "图书"],
}
FILLER = "我们你好请问领导这个事情已经很久没有人管了希望尽快处理谢谢大家天年月日东南西北"
VOCABULARY = [
    *["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"],
    *sorted({*FILLER, *"".join(word for words in TOPICS.values() for word in words)}),
    *',。!?;."',
    *["a", "ktv", "bus", "stop", "##s"],
]


def rows(count, seed=0, noise=0.0):
    """Each body hides its title, two of its label's words, among clauses of filler."""
    draw = random.Random(seed)
    made = []
    for number in range(count):
        label = draw.choice(list(TOPICS))
        title = "".join(draw.sample(TOPICS[label], 2)) + "".join(draw.sample(FILLER, 2))
        clauses = ["".join(draw.choices(FILLER, k=draw.randint(6, 10))) for _ in range(draw.randint(1, 5))]
        clauses.insert(draw.randrange(len(clauses) + 1), title)
        if draw.random() < noise:
            label = draw.choice(list(TOPICS))
        made.append({"id": f"{seed}-{number}", "title": title, "text": "，".join(clauses), "label": label})
    return made


def messages(made):
    return [Message(row["text"], row.get("title", "")) for row in made]


def accuracy(classifier, made):
    decisions = classifier.decide(messages(made))
    return sum(d.label == row["label"] for d, row in zip(decisions, made, strict=True)) / len(made)


def write(path, made):
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in made), encoding="utf-8")
    return path


def encoder(folder, model_type="bert", **settings):
    import torch
    import transformers

    torch.manual_seed(0)
    size = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    config = transformers.AutoConfig.for_model(
        model_type, vocab_size=len(VOCABULARY), pad_token_id=0, **size | settings
    )
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    transformers.BertTokenizer({word: id for id, word in enumerate(VOCABULARY)}).save_pretrained(folder)
    return folder


def bert(encoder, **settings):
    tiny = {"tokens": 48, "epochs": 4, "learning_rate": 3e-3, "trained_layers": "all"}
    return {"kind": "bert", "encoder": str(encoder)} | tiny | settings


def ptr4bert(encoder, **settings):
    summariser = {"width": 32, "summary_tokens": 8, "epochs": 12, "learning_rate": 1e-2, "min_titles": 50}
    return bert(encoder, kind="ptr4bert", summariser=summariser) | settings


def cascade(encoder, **settings):
    return {
        "kind": "ensemble",
        "members": [{"kind": "linear"}, ptr4bert(encoder, head="attention")],
        "escalate": 0.3,
    } | settings


def recipe(path, model, **settings):
    import tomli_w

    path.write_text(tomli_w.dumps({"model": model, "threshold_rows": 0} | settings), encoding="utf-8")
    return str(path)
