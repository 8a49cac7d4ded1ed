"""Computes an encoder's frozen lower layers once, onto disk, instead of once in every epoch."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from models.model import Ids
from models.networks.bert import BertClassifier
from models.networks.packing import Packed, pack, send
from models.runtimes.plain import device_of
from models.store.files import read_json, write_json
from schemas.translatable import translatable
from training.neural.loop import has_bf16
from training.progress import ProgressBar, chunks


class FrozenStates:
    def __init__(self, network: BertClassifier, sequences: Sequence[Ids], depth: int, scratch: Path) -> None:
        self._device = device_of(network)
        self._bounds = np.cumsum([0, *map(len, sequences)])
        path, marker = scratch / "frozen.bin", scratch / "frozen.json"
        done = read_json(marker, int) if marker.exists() else 0
        bf16 = torch.autocast(self._device.type, torch.bfloat16, enabled=has_bf16(self._device))
        bar = ProgressBar(translatable("frozen_layers", "Frozen layers"), len(sequences), done, "message")
        with bar, path.open("ab") as file, torch.no_grad(), bf16:
            file.truncate(int(self._bounds[done]) * network.shape.width * 2)
            for chunk in chunks(sequences[done:], 256):
                for batch in chunks(chunk, 8 if self._device.type == "cpu" else 128):
                    states = network.lower(*pack(batch, self._device), depth)
                    file.write(states.half().cpu().numpy().tobytes())
                    bar.update(len(batch))
                file.flush()
                os.fsync(file.fileno())
                done += len(chunk)
                write_json(marker, done)
        self._states = np.memmap(path, np.float16, "r").reshape(-1, network.shape.width)

    def __getitem__(self, rows: list[int]) -> tuple[Tensor, Packed]:
        states = [self._states[self._bounds[row] : self._bounds[row + 1]] for row in rows]
        hidden = send(np.concatenate(states), self._device).float()
        return hidden, Packed([len(state) for state in states], self._device)
