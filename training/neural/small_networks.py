"""What the `network` and `stacktext` members share in training: choosing tokens, and fitting."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from models.model import Ids
from models.networks.packing import pad, send
from models.networks.stacknet import StackNet
from models.networks.text import TextNetwork
from schemas.errors import PaidanError
from schemas.recipe import SmallNetworkSettings
from schemas.translatable import translatable
from training.job import Job
from training.neural.loop import Schedule, fit_network, has_bf16

_STEPS_PER_EPOCH = 64  # what an automatic batch size aims at
_LEAST_LENGTH = 16  # batch norm needs two positions after three halvings
# Chinese function words that say nothing about a topic. The list is model-written.
_FUNCTION_WORDS = """
的 地 得 了 着 过 之 所 等 等等 啊 吧 呢 吗 呀 哦 嘛 啦 么
我 你 您 他 她 它 我们 你们 他们 她们 它们 咱们 自己 其 此 该 这 那 这个 那个 这些 那些 这样 那样 这里 那里
和 与 及 以及 或 或者 而 而且 并 并且 但 但是 然而 因为 所以 因此 如果 虽然 于是 则 即
在 于 对 对于 关于 从 向 把 被 给 以 为 由 按 按照 根据 通过
是 有 也 都 就 还 又 再 才 已 已经 将 个 一个 一些
"""
_STOP_WORDS = frozenset(_FUNCTION_WORDS.split())


def _is_stop_word(token: str) -> bool:
    """Punctuation and symbols count as well."""
    return token in _STOP_WORDS or not any(map(str.isalnum, token))


def common_tokens(texts: Sequence[Sequence[str]], settings: SmallNetworkSettings) -> list[str]:
    tokens = [
        token
        for token, count in Counter(chain.from_iterable(texts)).most_common()
        if count >= settings.min_count and not (settings.stop_words and _is_stop_word(token))
    ]
    if not tokens:
        raise PaidanError(
            f"No token occurs {settings.min_count} times in the rows to fit on. Add rows, or lower min_count."
        )
    return tokens


def fit_small_network(
    network: TextNetwork | StackNet,
    sequences: Sequence[Ids],
    settings: SmallNetworkSettings,
    job: Job,
    scratch: Path,
) -> None:
    """The sequences are those of the job's fitting rows."""
    device = torch.device(job.hardware.name)
    network.to(device)
    lengths = [len(sequence) for sequence in sequences]
    # Every row is on the device beforehand, so that no step waits for a copy.
    ids, mask = (F.pad(each, (0, _LEAST_LENGTH)) for each in pad(sequences, device))
    targets = send(job.fitting.targets, device)

    def loss(rows: list[int]) -> Tensor:
        longest = max(_LEAST_LENGTH, *(lengths[row] for row in rows))
        batch = send(np.array(rows), device)
        return F.cross_entropy(network.logits(ids[batch, :longest], mask[batch, :longest]), targets[batch])

    automatic = min(max(len(sequences) // _STEPS_PER_EPOCH, 16), 256)
    schedule = Schedule(
        settings.epochs,
        automatic if settings.batch_size == "auto" else settings.batch_size,
        settings.learning_rate,
        job.recipe.seed,
        bf16=device.type == "cuda" and has_bf16(device),
        optimiser=settings.optimiser,
        decay=settings.decay,
    )
    step = translatable("training", "Training")
    fit_network(step, network, loss, lengths, schedule, scratch / "checkpoint.safetensors")
