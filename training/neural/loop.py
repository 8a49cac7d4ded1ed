"""The one training loop. Every torch network is fitted here."""

import math
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from models.runtimes.plain import device_of
from models.store.files import write_whole
from schemas.errors import PaidanError
from schemas.recipe import Optimiser
from schemas.translatable import Text
from training.progress import ProgressBar, chunks

# Packed batches all differ in size, and bf16 on a CPU would keep a compiled kernel for each: gigabytes.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "64")
os.environ.setdefault("LRU_CACHE_CAPACITY", "64")

CHECKPOINT_SECONDS = 60
_WARM_UP = 0.1
_BETAS = {"adamw": (0.9, 0.999), "rmsprop": (0.0, 0.9)}  # RMSProp is Adam with no momentum
_SORTED_BATCHES = 16  # lengths are sorted within this many batches, which keeps padding low


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int
    learning_rate: float
    seed: int
    bf16: bool = False
    optimiser: Optimiser = "adamw"
    decay: float | None = None  # of the rate in each epoch; None is a straight line to zero


def has_bf16(device: torch.device) -> bool:
    """In hardware. Emulated bf16 is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu._is_avx512_bf16_supported())


def fit_network(
    description: Text,
    network: nn.Module,
    loss: Callable[[list[int]], Tensor],
    lengths: Sequence[int],
    schedule: Schedule,
    checkpoint: Path,
    stop_early: Callable[[], bool] = lambda: False,
) -> None:
    """Minimise `loss` over batches of row numbers, resuming from the checkpoint if there is one.

    Each step's batch and dropout follow from the seed and the step, so a resumed run ends where an
    unbroken one does. `stop_early` is asked between epochs.
    """
    trained = {name: weight for name, weight in network.named_parameters() if weight.requires_grad}
    matrices = [weight for weight in trained.values() if weight.dim() > 1]
    vectors = [weight for weight in trained.values() if weight.dim() <= 1]
    groups = [{"params": matrices, "weight_decay": 0.01}, {"params": vectors, "weight_decay": 0.0}]
    optimiser = torch.optim.AdamW(groups, betas=_BETAS[schedule.optimiser], fused=True)
    per_epoch = math.ceil(len(lengths) / schedule.batch_size)
    steps = schedule.epochs * per_epoch
    kept = trained | dict(network.named_buffers())  # batch norm learns those too
    first = _restore(checkpoint, kept, optimiser) if checkpoint.exists() else 0
    saved_at = time.monotonic()

    with ProgressBar(description, steps, done=first) as bar:
        for step in range(first, steps):
            epoch, index = divmod(step, per_epoch)
            if epoch and not index:
                network.eval()
                if stop_early():
                    break
            if step == first or not index:
                network.train()
                random = np.random.default_rng([schedule.seed, epoch])
                batches = _batches(lengths, schedule.batch_size, random)
            torch.manual_seed(schedule.seed * 1_000_003 + step)
            rise = (step + 1) / (_WARM_UP * steps)
            fall = schedule.decay**epoch if schedule.decay else (steps - step) / ((1 - _WARM_UP) * steps)
            for group in optimiser.param_groups:
                group["lr"] = schedule.learning_rate * min(rise, fall, 1)
            with torch.autocast(device_of(network).type, torch.bfloat16, enabled=schedule.bf16):
                value = loss(batches[index])
            value.backward()
            nn.utils.clip_grad_norm_(trained.values(), 1.0)
            optimiser.step()
            optimiser.zero_grad()
            bar.update()
            if time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
                _save(checkpoint, kept, optimiser, step + 1)
                saved_at = time.monotonic()
    network.eval()
    if not all(weight.isfinite().all() for weight in trained.values()):
        checkpoint.unlink(missing_ok=True)
        raise PaidanError(f"{description} diverged. Lower learning_rate in the recipe.")


def _batches(lengths: Sequence[int], size: int, random: np.random.Generator) -> list[list[int]]:
    shuffled = random.permutation(len(lengths)).tolist()
    rows = []
    for window in chunks(shuffled, size * _SORTED_BATCHES):
        rows += sorted(window, key=lengths.__getitem__)
    batches = list(chunks(rows, size))
    return [batches[index] for index in random.permutation(len(batches))]


def _save(path: Path, weights: dict[str, Tensor], optimiser: torch.optim.Optimizer, step: int) -> None:
    tensors = {"step": torch.tensor(step)}
    for name, weight in weights.items():
        tensors |= {f"{name}/{key}": value for key, value in optimiser.state.get(weight, {}).items()}
        tensors[name] = weight.detach()
    on_cpu = {name: tensor.to("cpu", copy=True) for name, tensor in tensors.items()}
    write_whole(path, safetensors.torch.save(on_cpu))


def _restore(path: Path, weights: dict[str, Tensor], optimiser: torch.optim.Optimizer) -> int:
    tensors = safetensors.torch.load_file(path)
    step = int(tensors.pop("step"))
    for key, tensor in tensors.items():
        name, _, part = key.partition("/")
        if part:
            optimiser.state[weights[name]][part] = tensor.to(weights[name].device, copy=True)
        else:
            weights[name].data.copy_(tensor)
    return step
