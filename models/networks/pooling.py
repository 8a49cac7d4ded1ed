"""Attention pooling: learnt queries pick out the tokens that matter, from an encoder that is not trained.

A query costs one dot product for each token, so this trains in seconds on stored states.
"""

import torch
from torch import Tensor, nn

QUERIES, QUERY_WIDTH = 32, 16
FEATURES = QUERIES * QUERY_WIDTH
_TOKEN_DROPOUT = 0.1


class AttentionPool(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.queries = nn.Linear(inputs, QUERIES, bias=False)
        self.values = nn.Parameter(torch.randn(QUERIES, inputs, QUERY_WIDTH) * 0.02)
        self.bias = nn.Parameter(torch.zeros(FEATURES))

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        if self.training:
            mask = mask & (torch.rand(mask.shape, device=mask.device) > _TOKEN_DROPOUT)
            mask[:, 0] = True
        attention = self.queries(states).masked_fill(~mask.unsqueeze(2), -1e4).softmax(1)
        pooled = attention.transpose(1, 2) @ states
        values = torch.einsum("bqd,qdw->bqw", pooled, self.values)
        return nn.functional.gelu(values.flatten(1) + self.bias)
