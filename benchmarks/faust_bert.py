"""The baseline: a Faust agent that gives batches to a transformers pipeline, as its docs suggest.

    python -m benchmarks.faust_bert BOOTSTRAP INPUT_TOPIC OUTPUT_TOPIC ENCODER DEVICE

It uses the pipeline's fastest usual settings: one message at a time on a CPU, where padding costs
more than batching gains, and fp16 batches of 64 on a GPU. Its classification layer is untrained,
which changes its answers and not its speed.
"""

import asyncio
import sys
from typing import Any

import faust
import transformers


async def serve(bootstrap: str, source: str, target: str, encoder: str, device: str) -> None:
    on_gpu = device == "cuda"
    classify = transformers.pipeline(
        "text-classification", encoder, device=device, dtype="float16" if on_gpu else "float32"
    )
    app = faust.App(
        f"{source}.faust",
        broker=f"kafka://{bootstrap}",
        web_enabled=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
    )
    output = app.topic(target)

    @app.agent(app.topic(source))
    async def route(stream: Any) -> None:
        async for batch in stream.take(64, within=0.1):
            texts = [f"{message.get('title', '')} {message['text']}" for message in batch]
            results = await asyncio.to_thread(
                classify, texts, truncation=True, max_length=512, batch_size=64 if on_gpu else 1
            )
            for message, result in zip(batch, results, strict=True):
                await output.send(
                    key=message["id"], value={"id": message["id"], **result, "message": message}
                )

    await app.start()
    await app.wait_until_stopped()


if __name__ == "__main__":
    asyncio.run(serve(*sys.argv[1:]))
