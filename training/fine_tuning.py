"""Fine-tunes an encoder on token sequences, and saves it for both runtimes."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from models.members.bert import read_start
from models.model import CANARIES
from models.networks import save_network
from models.networks.bert import BertClassifier
from models.networks.packing import pack
from models.runtimes import Ids
from models.tokens import Vocabulary
from schemas.errors import PaidanError
from schemas.recipe import BertSettings
from training.encoders import open_encoder
from training.export import export_classifier
from training.frozen import FrozenStates
from training.loop import Schedule, fit_network, has_bf16
from training.members import Job

log = logging.getLogger(__name__)

CPU_TRAINED_LAYERS = 3
_CHECKED_ROWS = 64


def start_encoder(settings: BertSettings, job: Job) -> tuple[BertClassifier, Vocabulary]:
    torch.manual_seed(job.recipe.seed)
    network, vocabulary = open_encoder(settings.encoder, len(job.labels), settings.layers)
    if settings.tokens > (most := network.shape.embeddings.positions):
        raise PaidanError(
            f"{settings.encoder} reads at most {most} tokens. Set tokens = {most} in the recipe."
        )
    return network, vocabulary


def fine_tune(
    network: BertClassifier, sequences: Sequence[Ids], settings: BertSettings, job: Job, scratch: Path
) -> None:
    """The sequences are those of the job's fitting rows."""
    device = torch.device(job.hardware.name)
    network.to(device)
    layers = network.shape.layers
    named = {"all": layers, "auto": layers if device.type == "cuda" else CPU_TRAINED_LAYERS}
    trained = settings.trained_layers
    trained = min(layers, named[trained] if isinstance(trained, str) else trained)
    depth = layers - trained
    # The fewer layers move, the further each must.
    rate = (
        min(2e-4, 5e-4 / trained, 5e-5 * layers / trained)
        if settings.learning_rate == "auto"
        else settings.learning_rate
    )
    schedule = Schedule(settings.epochs, settings.batch_size, rate, job.recipe.seed, has_bf16(device))
    log.info(
        "Fine-tuning %d of %d layers on %s in %s",
        trained,
        layers,
        device,
        "bf16" if schedule.bf16 else "fp32",
    )

    if depth:
        for module in (network.embeddings, network.widen, network.layers[:depth]):
            module.requires_grad_(False)
        states = FrozenStates(network, sequences, depth, scratch)
    targets = torch.from_numpy(job.fitting.targets).to(device)

    def loss(rows: list[int]) -> Tensor:
        logits = (
            network.upper(*states[rows], depth)
            if depth
            else network(*pack([sequences[r] for r in rows], device))
        )
        return F.cross_entropy(logits, targets[rows])

    lengths = [len(sequence) for sequence in sequences]
    fit_network("Fine-tuning", network, loss, lengths, schedule, scratch / "checkpoint.safetensors")


def fit_classifier(
    network: BertClassifier,
    vocabulary: Vocabulary,
    read: Callable[[], Sequence[Ids]],
    settings: BertSettings,
    job: Job,
    folder: Path,
) -> None:
    def work(scratch: Path) -> dict[str, object]:
        sequences = read()
        fine_tune(network, sequences, settings, job, scratch)
        save_network(network, folder)
        log.info("Exporting to ONNX, and checking int8 against fp32")
        canaries = read_start(vocabulary, CANARIES, min(settings.tokens, 128))
        return export_classifier(folder, canaries, sequences[:: len(sequences) // _CHECKED_ROWS + 1])

    job.once(folder, work)
