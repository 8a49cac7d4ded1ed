"""The baselines' models, each at the fastest settings that were found for it. Texts in, label numbers out.

By CPU time on an AMD EPYC: bf16 made the pipeline three times as fast; neither BERT gained from batches,
even sorted by length; and ONNX Runtime's transformer optimiser made the int8 model a tenth slower.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

import joblib
import numpy as np

from schemas.message import Message

Classify = Callable[[list[str]], Sequence[int]]

TOKENS = {"truncation": True, "max_length": 512}
INPUTS = ["input_ids", "attention_mask", "token_type_ids"]


def text_of(message: Message) -> str:
    return f"{message.title} {message.text}"


def fit_svm(messages: Sequence[Message], targets: Sequence[int], file: Path) -> None:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    tfidf = TfidfVectorizer(
        analyzer="char", ngram_range=(1, 2), min_df=2, sublinear_tf=True, dtype=np.float32
    )
    joblib.dump(make_pipeline(tfidf, LinearSVC()).fit([*map(text_of, messages)], targets), file)


def svm(file: Path) -> Classify:
    return joblib.load(file).predict


def pipeline(checkpoint: Path) -> Classify:
    import torch
    import transformers

    dtype = "bfloat16" if torch.cpu._is_avx512_bf16_supported() else "float32"
    classify = transformers.pipeline("text-classification", str(checkpoint), device="cpu", dtype=dtype)
    numbers = classify.model.config.label2id
    return lambda texts: [numbers[result["label"]] for result in classify(texts, **TOKENS)]


def export_int8(checkpoint: Path, folder: Path) -> None:
    import torch
    import transformers
    from onnxruntime.quantization import quantize_dynamic

    tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint)
    tokenizer.save_pretrained(folder)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        checkpoint, attn_implementation="eager"
    )
    example, file = (
        tokenizer(["路灯", "路灯坏了"], padding=True, return_tensors="pt"),
        str(folder / "fp32.onnx"),
    )
    axes = {name: {0: "messages", 1: "tokens"} for name in INPUTS}
    arguments = tuple(example[name] for name in INPUTS)
    torch.onnx.export(
        model, arguments, file, input_names=INPUTS, dynamic_axes=axes, opset_version=17, dynamo=False
    )
    quantize_dynamic(file, folder / "int8.onnx")


def int8(folder: Path) -> Classify:
    import onnxruntime
    from tokenizers import Tokenizer

    tokenizer, options = Tokenizer.from_file(str(folder / "tokenizer.json")), onnxruntime.SessionOptions()
    tokenizer.no_padding()
    tokenizer.enable_truncation(TOKENS["max_length"])
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / "int8.onnx", options)

    def classify(text: str) -> int:
        tokens = tokenizer.encode(text)
        columns = np.array([[tokens.ids], [tokens.attention_mask], [tokens.type_ids]])
        (logits,) = session.run(None, dict(zip(INPUTS, columns, strict=True)))
        return int(logits.argmax())

    return lambda texts: [*map(classify, texts)]


MODELS = {"svm": svm, "pipeline": pipeline, "int8": int8}
