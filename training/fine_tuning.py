"""Fine-tunes an encoder on token sequences, and saves it for both runtimes."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from models.members.bert import read_start
from models.model import CANARIES
from models.networks import save_network
from models.networks.bert import BertClassifier
from models.networks.dpcnn import with_head
from models.networks.packing import pack, send
from models.runtimes import Ids
from models.tokens import Vocabulary
from schemas.errors import PaidanError
from schemas.recipe import BertSettings
from training.encoders import open_encoder
from training.export import export_classifier
from training.frozen import FrozenStates
from training.loop import Schedule, fit_network, has_bf16
from training.masked_language import adapt_encoder
from training.members import Job

log = logging.getLogger(__name__)

CPU_TRAINED_LAYERS = 2
GPU_MASKED_EPOCHS = 6  # on two cores, each would take half an hour
_CHECKED_ROWS = 64


def start_encoder(settings: BertSettings, job: Job, folder: Path) -> tuple[BertClassifier, Vocabulary]:
    """The recipe's encoder, first adapted to the job's texts where there are unlabelled ones."""
    torch.manual_seed(job.recipe.seed)
    network, vocabulary = open_encoder(settings.encoder, len(job.labels), settings.layers)
    if settings.tokens > (most := network.shape.embeddings.positions):
        raise PaidanError(
            f"{settings.encoder} reads at most {most} tokens. Set tokens = {most} in the recipe."
        )
    epochs = settings.masked_epochs
    if epochs == "auto":
        epochs = GPU_MASKED_EPOCHS if job.hardware.name == "cuda" else 0
    if not (epochs and len(job.unlabelled)):
        return network, vocabulary
    adapted = job.scratch_for(folder, "adapted")
    job.once(
        folder, partial(adapt_encoder, settings.encoder, vocabulary, epochs, job, adapted), label_free=True
    )
    torch.manual_seed(job.recipe.seed)
    return open_encoder(str(adapted), len(job.labels), settings.layers)[0], vocabulary


def fit_classifier(
    network: BertClassifier,
    vocabulary: Vocabulary,
    read: Callable[[], Sequence[Sequence[Ids]]],
    settings: BertSettings,
    job: Job,
    folder: Path,
) -> None:
    """`read` gives one or more views of the job's fitting rows. The first is the one that is served."""

    def work(scratch: Path) -> dict[str, object]:
        views = read()
        torch.manual_seed(job.recipe.seed)
        headed = network if settings.head == "linear" else with_head(network, settings.head)
        fine_tune(headed, views, settings, job, scratch)
        save_network(headed, folder)
        if not job.needs_onnx:
            return {}
        log.info("Exporting to ONNX, and checking int8 against fp32")
        canaries = read_start(vocabulary, CANARIES, min(settings.tokens, 128))
        return export_classifier(folder, canaries, views[0][:: len(views[0]) // _CHECKED_ROWS + 1])

    job.once(folder, work)


def fine_tune(
    network: BertClassifier, views: Sequence[Sequence[Ids]], settings: BertSettings, job: Job, scratch: Path
) -> None:
    device = torch.device(job.hardware.name)
    network.to(device)
    layers = network.shape.layers
    trained = settings.trained_layers
    if isinstance(trained, str):
        trained = layers if trained == "all" or device.type == "cuda" else CPU_TRAINED_LAYERS
    depth = max(0, layers - trained)
    schedule = _schedule(settings, len(views[0]), layers - depth, job.recipe.seed, device)
    precision = "bf16" if schedule.bf16 else "fp32"
    log.info("Fine-tuning %d of %d layers on %s in %s", layers - depth, layers, device, precision)

    sequences = [sequence for view in views for sequence in view]
    if depth:
        for module in (network.embeddings, network.widen, network.layers[:depth]):
            module.requires_grad_(False)
        states = FrozenStates(network, sequences, depth, scratch)

    def loss(rows: list[int]) -> Tensor:
        targets = send(job.fitting.targets[rows], device)
        # The served view gets two draws to each other view's one.
        draws = torch.randint(len(views) + 1, (len(rows),)) % len(views)
        rows = (draws * len(views[0]) + torch.tensor(rows)).tolist()
        if depth:
            return F.cross_entropy(network.upper(*states[rows], depth), targets)
        return F.cross_entropy(network(*pack([sequences[row] for row in rows], device)), targets)

    lengths = [len(sequence) for sequence in views[0]]
    fit_network("Fine-tuning", network, loss, lengths, schedule, scratch / "checkpoint.safetensors")


def _schedule(
    settings: BertSettings, rows: int, trained_layers: int, seed: int, device: torch.device
) -> Schedule:
    # The fewer layers move, the further each must.
    rate = min(2e-4, 5e-4 / trained_layers) if settings.learning_rate == "auto" else settings.learning_rate
    size = min(64, max(16, rows // 250)) if settings.batch_size == "auto" else settings.batch_size
    return Schedule(settings.epochs, size, rate, seed, has_bf16(device))
