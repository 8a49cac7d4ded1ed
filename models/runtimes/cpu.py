"""ONNX Runtime, one message to a call and one call to a core.

Dynamic int8 takes its scales from everything in the call. Alone, a message gets the same answer to
the last bit in any batch and on any number of cores, and there is no padding to compute.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from models.model import Decoded, Ids
from models.runtimes import Summariser

ONNX_FILE = "network.onnx"


def _has_vnni() -> bool:
    described = Path("/proc/cpuinfo")
    return described.exists() and not {"avx512_vnni", "avx_vnni"}.isdisjoint(described.read_text().split())


class OnnxNetwork:
    def __init__(self, folder: Path, pool: ThreadPoolExecutor) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        options.enable_mem_pattern = False  # it would keep a plan for every length ever seen
        if not _has_vnni():  # int8 sums would overflow; the kernels that avoid it take twice as long
            options.add_session_config_entry("session.x64quantprecision", "1")
        self._session = onnxruntime.InferenceSession(folder / ONNX_FILE, options, ["CPUExecutionProvider"])
        self._pool = pool
        self.runtime = f"ONNX Runtime {self._session.get_modelmeta().description}"

    def run(self, sequences: Sequence[Ids]) -> list[list[NDArray[Any]]]:
        return list(self._pool.map(lambda ids: self._session.run(None, {"ids": ids}), sequences))

    def __call__(self, sequences: Sequence[Ids]) -> NDArray[np.float32]:
        return np.concatenate([logits for (logits,) in self.run(sequences)])


class CpuRuntime:
    def __init__(self, threads: int) -> None:
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="onnx")

    def network(self, folder: Path) -> OnnxNetwork:
        return OnnxNetwork(folder, self._pool)

    def summariser(self, folder: Path) -> Summariser:
        network = self.network(folder)
        return lambda sources: [Decoded(*outputs) for outputs in network.run(sources)]
