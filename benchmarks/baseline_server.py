"""A baseline for `paidan serve`: FastAPI around one of baseline_models. `benchmarks.serve` starts it.

The endpoint is `async`, although the model blocks: with a process for each core, threads add only overhead.
"""

import os
from pathlib import Path

import sklearn
from fastapi import FastAPI
from pydantic import BaseModel

from benchmarks.baseline_models import MODELS, text_of
from schemas.message import Message

sklearn.set_config(assume_finite=True, skip_parameter_validation=True)  # a tenth or so faster

app = FastAPI()
model = MODELS[os.environ["BASELINE_MODEL"]](Path(os.environ["BASELINE_PATH"]))


class Input(BaseModel):
    id: str
    title: str = ""
    text: str


class Output(BaseModel):
    id: str
    label: int


@app.post("/streams/messages/classify")
async def classify(input: Input) -> Output:
    (label,) = model([text_of(Message(input.text, input.title))])
    return Output(id=input.id, label=label)
