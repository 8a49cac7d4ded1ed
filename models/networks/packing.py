"""A batch of sequences laid end to end, so that no layer computes on padding."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Protocol, cast

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.attention.varlen import varlen_attn

from models.model import Ids


def send(array: NDArray[Any], device: torch.device) -> Tensor:
    """Without waiting for a GPU to finish its queue, so that the next batch is prepared meanwhile."""
    return torch.from_numpy(array).to(device, non_blocking=True)


class Packing(Protocol):
    """Says which rows of a (tokens, ...) tensor belong to one sequence."""

    positions: Tensor

    def first_tokens(self, tokens: Tensor) -> Tensor:
        """The first row of each sequence."""

    def attend(self, query: Tensor, key: Tensor, value: Tensor, cls_only: bool) -> Tensor:
        """Attention within each sequence, on (tokens, heads, width) tensors."""

    def padded(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """A row for each sequence, padded with zeros, and the mask of what is real."""


class OneSequence:
    """One sequence, of any length: the form that is exported to ONNX."""

    def __init__(self, ids: Tensor) -> None:
        self.positions = torch.arange(ids.shape[0])

    def first_tokens(self, tokens: Tensor) -> Tensor:
        return tokens[:1]

    def padded(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        return tokens[None], self.positions[None] >= 0

    def attend(self, query: Tensor, key: Tensor, value: Tensor, cls_only: bool) -> Tensor:
        scores = query.transpose(0, 1) @ key.permute(1, 2, 0) * float(query.shape[-1]) ** -0.5
        return (scores.softmax(-1) @ value.transpose(0, 1)).transpose(0, 1)


class Packed:
    def __init__(self, lengths: Sequence[int], device: torch.device) -> None:
        bounds = np.concatenate([[0], np.cumsum(lengths)])
        self.longest = max(lengths)
        self.bounds = send(bounds.astype(np.int32), device)
        self.positions = send(np.arange(bounds[-1]) - np.repeat(bounds[:-1], lengths), device)
        self._lengths = np.array(lengths)
        self._flash = device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0)

    def first_tokens(self, tokens: Tensor) -> Tensor:
        return tokens[self.bounds[:-1]]

    def attend(self, query: Tensor, key: Tensor, value: Tensor, cls_only: bool) -> Tensor:
        if self._flash and query.dtype != torch.float32 and query.shape[-1] % 8 == 0:
            each = torch.arange(len(self.bounds), dtype=torch.int32, device=query.device)
            query_bounds, longest = (each, 1) if cls_only else (self.bounds, self.longest)
            attended = varlen_attn(query, key, value, query_bounds, self.bounds, longest, self.longest)
            return cast(Tensor, attended)
        # Elsewhere attention alone is padded. It is a small part of a layer's work.
        queries = query.unsqueeze(2) if cls_only else self._pad(query)
        mask = self._mask[:, None, None]
        attended = F.scaled_dot_product_attention(queries, self._pad(key), self._pad(value), mask)
        return attended.squeeze(2) if cls_only else attended.transpose(1, 2).flatten(0, 1)[self._slots]

    @cached_property
    def _mask(self) -> Tensor:
        return torch.arange(self.longest, device=self.bounds.device) < self.bounds.diff()[:, None]

    @cached_property
    def _slots(self) -> Tensor:
        return send(np.flatnonzero(np.arange(self.longest) < self._lengths[:, None]), self.bounds.device)

    def padded(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        padded = tokens.new_zeros(self._mask.numel(), *tokens.shape[1:]).index_copy_(0, self._slots, tokens)
        return padded.unflatten(0, self._mask.shape), self._mask

    def _pad(self, tokens: Tensor) -> Tensor:
        return self.padded(tokens)[0].transpose(1, 2)


def pack(sequences: Sequence[Ids], device: torch.device) -> tuple[Tensor, Packed]:
    ids = send(np.concatenate(sequences), device)
    return ids, Packed([len(sequence) for sequence in sequences], device)


def pad(sequences: Sequence[Ids], device: torch.device) -> tuple[Tensor, Tensor]:
    """Ids padded to one length for recurrent layers, and the mask of those that are real."""
    lengths = np.array([len(sequence) for sequence in sequences])
    mask = np.arange(lengths.max()) < lengths[:, None]
    ids = np.zeros(mask.shape, np.int64)
    ids[mask] = np.concatenate(sequences)
    return send(ids, device), send(mask, device)
