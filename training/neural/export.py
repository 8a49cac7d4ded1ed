"""Writes a saved network's ONNX form for the CPU runtime, and measures it against plain fp32."""

import logging
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import torch
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn

from models.model import Ids
from models.networks import load_network
from models.networks.bert import Embeddings
from models.networks.packing import OneSequence
from models.networks.text import TextNetwork
from models.runtimes import Hardware
from models.runtimes.cpu import ONNX_FILE
from models.runtimes.plain import classify
from models.runtimes.reference import BROKEN, REFERENCE_FILE, Reference, reference_error, relative_error
from models.store.files import write_json, write_whole

log = logging.getLogger(__name__)

INT8_TOLERANCE = BROKEN / 2
_CHECKED_ROWS = 64


def export_summariser(folder: Path) -> None:
    def decode(network: nn.Module, ids: Tensor) -> tuple[Tensor, ...]:
        return tuple(output[0] for output in network(ids[None], torch.ones_like(ids[None], dtype=torch.bool)))

    _write(_trace(load_network(folder), decode, np.arange(7)), "fp32", folder)


def export_classifier(folder: Path, canaries: Sequence[Ids], rows: Sequence[Ids]) -> dict[str, object]:
    """In int8, unless that strays too far on some rows. The canaries are stored; no citizen wrote them."""
    sample = rows[:: len(rows) // _CHECKED_ROWS + 1]
    network = load_network(folder)
    reference = Reference([ids.tolist() for ids in canaries], classify(network, canaries).tolist())
    write_json(folder / REFERENCE_FILE, reference)
    plain = classify(network, sample)

    graph = _trace(network, lambda network, ids: network(ids, OneSequence(ids)), canaries[0])
    _write(_quantise(graph), "int8", folder)
    tuned = Hardware("cpu").runtime.network(folder)
    logits = tuned(sample)
    error = relative_error(logits, plain)
    fits = error <= INT8_TOLERANCE and reference_error(tuned, folder) <= INT8_TOLERANCE
    if not fits:
        log.warning("int8 strays from fp32 with this network, so CPUs will serve it in fp32, more slowly")
        _write(graph, "fp32", folder)
    agreement = float(np.mean(logits.argmax(axis=1) == plain.argmax(axis=1)))
    precision = "int8" if fits else "fp32"
    return {"cpu_precision": precision, "int8_logit_error": error, "int8_agreement": agreement}


class _OneMessage(nn.Module):
    def __init__(self, network: nn.Module, call: Callable[[nn.Module, Tensor], object]) -> None:
        super().__init__()
        self.network, self.call = network, call

    def forward(self, ids: Tensor) -> object:
        return self.call(self.network, ids)


def _trace(network: nn.Module, call: Callable[[nn.Module, Tensor], object], example: Ids) -> onnx.ModelProto:
    for module in network.modules():
        if isinstance(module, Embeddings | TextNetwork):
            module.words.half()
    with TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        path = Path(scratch, ONNX_FILE)
        # The tracing exporter keeps an LSTM as one operator over any length, and takes seconds.
        torch.onnx.export(
            _OneMessage(network, call).eval(),
            (torch.from_numpy(example),),
            path,
            input_names=["ids"],
            dynamic_axes={"ids": {0: "tokens"}},
            opset_version=20,
            dynamo=False,
        )
        return onnx.load(path)


def _quantise(graph: onnx.ModelProto) -> onnx.ModelProto:
    with TemporaryDirectory() as scratch:
        full, small = Path(scratch, "fp32.onnx"), Path(scratch, "int8.onnx")
        onnx.save(graph, full)
        # It advises, on the root logger, steps that a traced graph does not need.
        logging.disable(logging.WARNING)
        try:
            quantize_dynamic(full, small, op_types_to_quantize=["MatMul"], per_channel=True)
        finally:
            logging.disable(logging.NOTSET)
        return onnx.load(small)


def _write(graph: onnx.ModelProto, precision: str, folder: Path) -> None:
    graph.doc_string = graph.graph.doc_string = precision
    write_whole(folder / ONNX_FILE, graph.SerializeToString())
