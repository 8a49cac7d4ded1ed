import numpy as np
import pytest
import torch
import transformers

from models.runtimes.plain import classify
from schemas.errors import PaidanError
from tests.support import toy
from training.neural.encoders import open_encoder

FAMILY = {
    "bert": {},
    "roberta": {},
    "xlm-roberta": {},
    "ernie": {"use_task_id": True, "hidden_act": "relu"},
    "electra": {"embedding_size": 16},
    "albert": {"embedding_size": 16},
    "distilbert": {"hidden_dim": 64},
}


@pytest.mark.parametrize("model_type", FAMILY)
@torch.no_grad()
def test_a_packed_batch_gives_what_transformers_gives_one_at_a_time(model_type, tmp_path):
    toy.encoder(tmp_path, model_type, initializer_range=0.2, **FAMILY[model_type])
    network, _ = open_encoder(str(tmp_path), labels=3)
    original = transformers.AutoModel.from_pretrained(tmp_path).eval()
    random = np.random.default_rng(0)
    sequences = [random.integers(5, 50, length) for length in (2, 40, 7, 300)]
    expected = [
        network.head(original(torch.from_numpy(ids)[None]).last_hidden_state[0, 0]) for ids in sequences
    ]
    np.testing.assert_allclose(classify(network, sequences), torch.stack(expected), atol=1e-4)


@pytest.mark.parametrize("model_type", ["gpt2", "roformer", "mpnet"])
def test_another_architecture_is_refused(model_type, tmp_path):
    with pytest.raises(PaidanError, match=f"{model_type} model, which is not built like BERT"):
        open_encoder(str(toy.encoder(tmp_path, model_type, initializer_range=0.2)), labels=3)


def test_a_folder_that_holds_no_encoder_is_named(tmp_path):
    with pytest.raises(PaidanError, match=f"{tmp_path} cannot be opened"):
        open_encoder(str(tmp_path), labels=3)
