"""Fine-tunes the baselines' BERT-512 with plain transformers: a minute or two on a GPU, hours on a CPU.

python -m benchmarks.fine_tune DATA OUT
"""

import random
from pathlib import Path

import torch
import transformers

from benchmarks.baseline_models import TOKENS, text_of
from benchmarks.rig import parser_for
from benchmarks.workload import read
from schemas.recipe import DEFAULT_ENCODER

EPOCHS, BATCH, LEARNING_RATE = 3, 16, 4e-5


def fine_tune(data: Path, out: Path, encoder: str, epochs: int = EPOCHS) -> None:
    """With no epochs the last layer is untrained, which changes its answers and not its speed."""
    messages, labels = read(data, "train")
    names, device = sorted(set(labels)), "cuda" if torch.cuda.is_available() else "cpu"
    transformers.set_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(
        encoder, do_lower_case=True
    )  # or capitals are [UNK]
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        encoder, id2label=dict(enumerate(names)), label2id={name: names.index(name) for name in names}
    )
    orders = [random.sample(range(len(messages)), len(messages)) for _ in range(epochs)]
    batches = [order[start : start + BATCH] for order in orders for start in range(0, len(order), BATCH)]
    optimiser = torch.optim.AdamW(model.to(device).train().parameters(), LEARNING_RATE)
    schedule = transformers.get_linear_schedule_with_warmup(optimiser, len(batches) // 10, len(batches))
    for rows in batches:
        tokens = tokenizer(
            [text_of(messages[row]) for row in rows], padding=True, return_tensors="pt", **TOKENS
        )
        targets = torch.tensor([names.index(labels[row]) for row in rows], device=device)
        with torch.autocast(device, torch.bfloat16):
            loss = model(**tokens.to(device), labels=targets).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
    model.save_pretrained(out)
    tokenizer.save_pretrained(out)


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--encoder", default=DEFAULT_ENCODER)
    given = parser.parse_args()
    fine_tune(given.data, given.out, given.encoder)
