"""Fine-tunes an encoder on token sequences, and saves it for both runtimes."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from models.members.bert import read_start
from models.model import CANARIES, Ids, Prediction, softmax
from models.networks import save_network
from models.networks.bert import BertClassifier
from models.networks.headed import HeadedBert, averaged, with_head
from models.networks.packing import pack, send
from models.store.files import read_arrays, write_arrays
from models.text.tokens import Vocabulary
from schemas.errors import PaidanError
from schemas.recipe import BertSettings
from schemas.translatable import Text, translatable
from training.data.folds import Fold, Indices
from training.job import Job
from training.neural.encoders import open_encoder
from training.neural.export import export_classifier
from training.neural.frozen import FrozenStates
from training.neural.loop import Schedule, fit_network, has_bf16
from training.neural.masked_language import adapt_encoder

log = logging.getLogger(__name__)

CPU_TRAINED_LAYERS = 2
GPU_MASKED_EPOCHS = 6  # on two cores, each would take half an hour
HEAD_LEARNING_RATE, HEAD_BATCH_SIZE = 2e-3, 32
FEW_ROWS_PER_LABEL = 100  # below it, twice the epochs help. Above it, they learn the labels' noise


def start_encoder(settings: BertSettings, job: Job, folder: Path) -> tuple[BertClassifier, Vocabulary]:
    """The recipe's encoder, first adapted to the job's texts where there are unlabelled ones."""
    torch.manual_seed(job.recipe.seed)
    network, vocabulary = open_encoder(settings.encoder, len(job.labels), settings.layers, settings.depth)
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
    adapt = partial(adapt_encoder, settings.encoder, vocabulary, epochs, job, adapted)
    job.once(folder, adapt, label_free=True)
    torch.manual_seed(job.recipe.seed)
    return open_encoder(str(adapted), len(job.labels), settings.layers, settings.depth)[0], vocabulary


def fit_classifier(
    network: BertClassifier,
    vocabulary: Vocabulary,
    read: Callable[[], Sequence[Sequence[Ids]]],
    settings: BertSettings,
    job: Job,
    folder: Path,
) -> Prediction | None:
    """`read` gives one or more views of the job's fitting rows. The first is the one that is served.

    Where the job cross-validates, this returns the out-of-fold prediction for the calibration rows.
    """
    out_of_fold = job.scratch_for(folder, "out-of-fold.safetensors")

    def work(scratch: Path) -> dict[str, object]:
        views = read()
        tuner = FineTuner(network, views, settings, job, scratch)
        if job.cross_validates:
            heads: list[HeadedBert] = []

            def fit_head(fold: Fold) -> NDArray[np.float32]:
                name = translatable("head", "Head {number}", number=fold.number + 1)
                heads.append(cast(HeadedBert, tuner.fit(fold.fitted, name, fold.number)))
                return tuner.logits(heads[-1], fold.held_out)

            logits = job.calibration_folds(job.fitting_indices).predict(fit_head, len(job.labels))
            write_arrays(out_of_fold, {"logits": logits})
            save_network(averaged(network, heads), folder)
        else:
            step = translatable("fine_tuning", "Fine-tuning")
            save_network(tuner.fit(np.arange(len(job.fitting)), step), folder)
        if not job.final and job.hardware.name != "cpu":  # no CPU will run this one
            return {}
        log.info("Exporting to ONNX, and checking int8 against fp32")
        canaries = read_start(vocabulary, CANARIES, min(settings.tokens, 128))
        return export_classifier(folder, canaries, views[0])

    job.once(folder, work)
    return Prediction.of(softmax(read_arrays(out_of_fold)["logits"])) if job.cross_validates else None


class FineTuner:
    """Computes the frozen layers once, for every network that it then fits."""

    def __init__(
        self,
        encoder: BertClassifier,
        views: Sequence[Sequence[Ids]],
        settings: BertSettings,
        job: Job,
        scratch: Path,
    ) -> None:
        self._encoder, self._views, self._settings, self._job = encoder, views, settings, job
        self._scratch, self._device = scratch, torch.device(job.hardware.name)
        encoder.to(self._device)
        layers = encoder.shape.layers
        self._trained = min(layers, _trained_layers(settings, layers, self._device))
        self._depth = layers - self._trained
        precision = "bf16" if has_bf16(self._device) else "fp32"
        hardware = f"{self._device} in {precision}"
        log.info("Training %d of %d layers and the head on %s", self._trained, layers, hardware)
        self._sequences = [sequence for view in views for sequence in view]
        if self._depth:
            for module in (encoder.embeddings, encoder.widen, encoder.layers[: self._depth]):
                module.requires_grad_(False)
            self._states = FrozenStates(encoder, self._sequences, self._depth, scratch)

    def fit(self, rows: Indices, name: Text, fold: int = 0) -> BertClassifier:
        head, seed, views = self._settings.head, self._job.recipe.seed + fold, len(self._views)
        torch.manual_seed(seed)
        network = self._encoder if head == "linear" else with_head(self._encoder, head).to(self._device)

        def loss(batch: list[int]) -> Tensor:
            targets = send(self._job.fitting.targets[rows[batch]], self._device)
            # The served view gets two draws to each other view's one.
            draws = (torch.randint(views + 1, (len(batch),)) % views).numpy()
            return F.cross_entropy(self._run(network, draws * len(self._views[0]) + rows[batch]), targets)

        schedule = self._schedule(len(rows), seed)
        lengths = [len(self._sequences[row]) for row in rows]
        fit_network(name, network, loss, lengths, schedule, self._scratch / f"checkpoint-{fold}.safetensors")
        return network

    @torch.no_grad()
    def logits(self, network: BertClassifier, rows: Indices) -> NDArray[np.float32]:
        batches = np.array_split(rows, len(rows) // HEAD_BATCH_SIZE + 1)
        return torch.cat([self._run(network, batch) for batch in batches]).cpu().numpy()

    def _schedule(self, rows: int, seed: int) -> Schedule:
        if self._trained:
            # The fewer layers move, the further each must.
            rate, size = min(2e-4, 5e-4 / self._trained), min(64, max(16, rows // 250))
        else:
            rate, size = HEAD_LEARNING_RATE, min(HEAD_BATCH_SIZE, max(4, rows // 64))
        epochs = 8 if rows < FEW_ROWS_PER_LABEL * len(self._job.labels) else 4
        settings = self._settings
        return Schedule(
            epochs if settings.epochs == "auto" else settings.epochs,
            size if settings.batch_size == "auto" else settings.batch_size,
            rate if settings.learning_rate == "auto" else settings.learning_rate,
            seed,
            has_bf16(self._device),
        )

    def _run(self, network: BertClassifier, rows: Indices) -> Tensor:
        if self._depth:
            return network.upper(*self._states[rows.tolist()], self._depth)
        return network(*pack([self._sequences[row] for row in rows], self._device))


def _trained_layers(settings: BertSettings, layers: int, device: torch.device) -> int:
    if settings.head == "attention":
        return 0
    if isinstance(settings.trained_layers, int):
        return settings.trained_layers
    return layers if settings.trained_layers == "all" or device.type == "cuda" else CPU_TRAINED_LAYERS
