"""Opens a pretrained BERT-family encoder, from the hub or a folder, as our own network."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from math import ceil
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor

from models.model import CANARIES
from models.networks.bert import ACTIVATIONS, BertClassifier, BertShape, EmbeddingShape
from models.networks.packing import pack
from models.text.normalising import normalise
from models.text.tokens import Markers, Vocabulary
from schemas.errors import PaidanError
from schemas.message import Message

# The end of a module's name in BERT, DistilBERT and ALBERT. Their other relatives use BERT's names.
_LAYER_PARTS = {
    "query": "query|q_lin",
    "key": "key|k_lin",
    "value": "value|v_lin",
    "attended": r"attention\.(output\.)?dense|out_lin",
    "attended_norm": r"attention\.(output\.)?LayerNorm|sa_layer_norm",
    "expand": r"intermediate\.dense|lin1|^ffn",
    "contract": r"^output\.dense|lin2|ffn_output",
    "output_norm": r"^output\.LayerNorm|(output|full_layer)_layer_norm",
}

# A Chinese encoder leaves under 0.1% of Chinese messages' tokens unknown, and an English one 50-70%.
MOST_UNKNOWN = 0.4
_SAMPLED_MESSAGES = 500


def open_encoder(
    name: str, labels: int, layers: int | None = None, depth: float = 1.0
) -> tuple[BertClassifier, Vocabulary]:
    """The network has the encoder's first `layers` layers, or else that share of them, and a new head."""
    tokenizer = open_tokenizer(name)
    original, missing = open_checkpoint(name, transformers.AutoModel)
    if missing := {key for key in missing if not key.startswith("pooler.")}:  # which we do not use
        raise PaidanError(
            f"The weights of the encoder {name} do not match its config.json: {len(missing)} are missing, "
            f"such as {min(missing)}. Copy all its files again, from one checkpoint."
        )
    try:
        markers = Markers(*map(int, (tokenizer.cls_token_id, tokenizer.sep_token_id, tokenizer.unk_token_id)))
        vocabulary = Vocabulary(tokenizer.backend_tokenizer, markers)
        network = _convert(original.eval(), labels, layers or ceil(depth * original.config.num_hidden_layers))
        supported = _same_states(network, original, vocabulary)
    except (AttributeError, KeyError, TypeError, ValueError, RuntimeError):
        supported = False
    if not supported:
        raise PaidanError(
            f"The encoder {name} is a {original.config.model_type} model, which is not built like BERT. "
            "Use a BERT, RoBERTa, XLM-R, ERNIE, ELECTRA, ALBERT or DistilBERT checkpoint."
        )
    return network, vocabulary


def check_encoder(name: str, messages: Sequence[Message]) -> None:
    """Refuses an encoder that cannot read these messages. It loads no weights, so it can come first."""
    tokenizer = open_tokenizer(name)
    sample = messages[:: len(messages) // _SAMPLED_MESSAGES + 1]
    texts = normalise([f"{message.title} {message.text}"[:1000] for message in sample])
    ids = [id for text in texts for id in tokenizer.encode(text, add_special_tokens=False)]
    if ids and (unknown := ids.count(tokenizer.unk_token_id) / len(ids)) > MOST_UNKNOWN:
        raise PaidanError(
            f"The encoder {name} cannot read these messages: {unknown:.0%} of their tokens are not in its "
            "vocabulary. Give --encoder one that was trained on their language, or use --recipe fast."
        )


def open_tokenizer(name: str) -> Any:
    with _opening(name):
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        # Without the files that the config's kind uses, transformers gives markers alone, and no error.
        if not _word_ids(tokenizer):  # CLUE's ALBERT and RoBERTa come with BERT's vocab.txt
            tokenizer = transformers.BertTokenizer.from_pretrained(name)
    if not (ids := _word_ids(tokenizer)):
        raise PaidanError(
            f"The encoder {name} has no tokenizer, or an empty one. Copy the checkpoint's own tokenizer.json "
            "or vocab.txt into its folder."
        )
    markers = {tokenizer.cls_token_id, tokenizer.sep_token_id, tokenizer.unk_token_id} - {None}
    tokens = max(ids | markers) + 1
    embeddings = getattr(config, "vocab_size", tokens)
    spare = max(128, embeddings // 10)  # tables are often padded to a round size
    if not tokens <= embeddings <= tokens + spare:
        raise PaidanError(
            f"The tokenizer of the encoder {name} has {tokens:,} tokens, and its network has embeddings for "
            f"{embeddings:,}. They come from different checkpoints: copy all the files from one."
        )
    return tokenizer


def _word_ids(tokenizer: Any) -> set[int]:
    return set(tokenizer.get_vocab().values()) - set(tokenizer.all_special_ids)


def open_checkpoint(name: str, auto_class: Any) -> tuple[Any, set[str]]:
    """The transformers network, and the names of its weights that the checkpoint lacks."""
    load = partial(
        auto_class.from_pretrained,
        name,
        dtype=torch.float32,
        trust_remote_code=False,
        output_loading_info=True,
    )
    with _opening(name):
        network, loading = load()
        # CLUE's RoBERTa is a BERT in all but its config. As RoBERTa, it would shift every position, or
        # leave every weight random.
        has_bert_weights = any(key.startswith("bert.") for key in loading["unexpected_keys"])
        saved_by_bert = any(each.startswith("Bert") for each in network.config.architectures or ())
        if network.config.model_type == "roberta" and (has_bert_weights or saved_by_bert):
            settings = {key: value for key, value in network.config.to_dict().items() if key != "model_type"}
            network, loading = load(config=transformers.BertConfig(**settings))
    return network, set(loading["missing_keys"])


@contextmanager
def _opening(name: str) -> Iterator[None]:
    transformers.logging.set_verbosity_error()  # it warns that the pretraining head goes unused
    try:
        yield
    except (OSError, ValueError, ImportError, RuntimeError) as error:
        raise PaidanError(
            f"The encoder {name} cannot be opened: {str(error).splitlines()[0]} "
            "Give --encoder a hub name or a folder that holds one, or use --recipe fast."
        ) from None


def _convert(original: Any, labels: int, depth: int) -> BertClassifier:
    config, embeddings = original.config, original.embeddings
    modules = dict(original.named_modules())
    layers = [module for name, module in modules.items() if re.search(r"(\.layer|albert_layers)\.\d+$", name)]
    if len(layers) == 1:  # ALBERT applies one layer many times
        layers *= config.num_hidden_layers

    # RoBERTa's positions start after its padding id.
    positions = embeddings.position_embeddings.weight[getattr(embeddings, "padding_idx", -1) + 1 :]
    for constant in ("token_type_embeddings", "task_type_embeddings"):
        if hasattr(embeddings, constant):
            positions = positions + getattr(embeddings, constant).weight[0]
    weights = {
        "embeddings.words.weight": embeddings.word_embeddings.weight,
        "embeddings.positions.weight": positions,
    }
    weights |= embeddings.LayerNorm.state_dict(prefix="embeddings.norm.")
    for name in modules.keys() & {"embeddings_project", "encoder.embedding_hidden_mapping_in"}:
        weights |= modules[name].state_dict(prefix="widen.")
    for index, layer in enumerate(layers[:depth]):
        parts = {name: module for name, module in layer.named_modules() if hasattr(module, "weight")}
        for ours, theirs in _LAYER_PARTS.items():
            (part,) = (module for name, module in parts.items() if re.search(f"({theirs})$", name))
            weights |= part.state_dict(prefix=f"layers.{index}.{ours}.")

    activation = getattr(config, "hidden_act", None) or config.activation
    if activation not in ACTIVATIONS:
        raise ValueError(activation)
    vocabulary, width = embeddings.word_embeddings.weight.shape
    shape = BertShape(
        embeddings=EmbeddingShape(vocabulary, len(positions), width, embeddings.LayerNorm.eps),
        layers=len(layers[:depth]),
        width=config.hidden_size,
        heads=config.num_attention_heads,
        inner_width=len(weights["layers.0.expand.bias"]),
        activation=activation,
        labels=labels,
    )
    network = BertClassifier(shape)
    network.load_state_dict(weights | network.head.state_dict(prefix="head."))
    return network.eval()


@torch.no_grad()
def _same_states(network: BertClassifier, original: Any, vocabulary: Vocabulary) -> bool:
    """Names alone cannot prove that two networks compute the same thing."""
    (canary,) = vocabulary.tokenize([CANARIES[0].text])
    ids = vocabulary.join([canary.ids], 16)
    depth = network.shape.layers
    hidden_states = original(torch.from_numpy(ids)[None], output_hidden_states=True).hidden_states
    expected: Tensor = hidden_states[depth][0]
    return np.allclose(network.lower(*pack([ids], torch.device("cpu")), depth), expected, atol=2e-3)
