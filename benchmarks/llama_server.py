"""Compares SmolLM2 behind a llama.cpp server, which is killed and restarted part way, with SmolLM2 in this process.

Usage: python benchmarks/llama_server.py SMOLLM2.gguf DRAFTS.jsonl [CASES]

`llama-server` must be on the path. The drafts are any system's that had neighbours, and only their evidence is used.
"""

import socket
import subprocess
import sys
from itertools import chain
from pathlib import Path

from likecase.artefacts.launch import show_log
from likecase.config.generators import ChatGenerator, Decoding
from likecase.config.load import built_in, built_in_strategy
from likecase.config.servers import ServerGenerator
from likecase.generation.generate import generate_drafts
from likecase.generation.load import load_generator
from likecase.generation.server.request import request_drafts
from likecase.records import Draft, read_drafts

RAG, DECODING = built_in_strategy("rag"), Decoding(max_new_tokens=48)


def served_drafts(gguf: str, cases: list[Draft]) -> list[Draft]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["llama-server", "--model", gguf, "--alias", "smollm2", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--threads", "1", "--parallel", "4", "--ctx-size", "4096", "--log-disable"]
    # By default the server attends in float16.
    command += ["--cache-type-k", "f32", "--cache-type-v", "f32", "--flash-attn", "off"]
    entry = ServerGenerator(url=f"http://127.0.0.1:{port}/v1", model="smollm2", concurrency=4)
    batches = request_drafts(entry, entry, cases, RAG, DECODING, batch_size=4)
    server = subprocess.Popen(command)
    try:
        first = next(batches)
        server.kill()
        server.wait()
        print(f"Killed the server after {len(first)} drafts.", flush=True)
        server = subprocess.Popen(command)
        return [*first, *chain.from_iterable(batches)]
    finally:
        server.kill()


def main(gguf: str, drafts: str, count: str = "16") -> None:
    show_log()
    cases = read_drafts(Path(drafts))[: int(count)]
    served = served_drafts(gguf, cases)
    generator = load_generator(ChatGenerator(**built_in()["generators"]["smollm2"]), device="cpu")
    batches = generate_drafts(generator, cases, RAG, DECODING, batch_size=16)
    own = {draft.case_id: draft for draft in chain.from_iterable(batches)}
    same = sum(draft == own[draft.case_id] for draft in served)
    distinct, cut = len({draft.text for draft in served}), sum(draft.cut_off for draft in served)
    print(f"{same} of {len(cases)} drafts are the same. {distinct} of the server's are distinct, and {cut} cut off.")


if __name__ == "__main__":
    main(*sys.argv[1:])
