# mypy: disable-error-code="import-not-found, import-untyped"
"""Embeds a seeded sample of WordNet's glosses: `python -m benchmarks.embed_glosses OUT.npy`."""

import sys
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from onnxruntime import InferenceSession
from tokenizers import Padding, Tokenizer, Truncation

WORDNET = Path("/usr/share/wordnet")  # Debian's wordnet-base
MODEL = "Xenova/all-MiniLM-L6-v2"  # sentence-transformers/all-MiniLM-L6-v2, exported to ONNX
ROWS, COLUMNS, BATCH, MAX_TOKENS = 30_000, 384, 64, 256


def sample_glosses() -> list[str]:
    glosses = [
        line.partition(" | ")[2].strip()
        for part in ("noun", "verb", "adj", "adv")
        for line in (WORDNET / f"data.{part}").read_text().splitlines()
        if line[0].isdigit()  # The licence's lines are indented.
    ]
    return [glosses[row] for row in np.random.default_rng(0).permutation(len(glosses))[:ROWS]]


def main(output: Path) -> None:
    glosses = sample_glosses()
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.truncation = Truncation(max_length=MAX_TOKENS)
    tokenizer.padding = Padding()  # To the longest text of each batch.
    encoder = tokenizer.compile()
    model = InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    vectors = np.empty((ROWS, COLUMNS), np.float32)
    by_length = np.argsort([len(gloss) for gloss in glosses])  # Less padding in each batch.
    for rows in np.array_split(by_length, ROWS // BATCH):
        encoded = encoder.encode_batch([glosses[row] for row in rows])
        ids = np.array([text.ids for text in encoded], np.int64)
        mask = np.array([text.attention_mask for text in encoded], np.int64)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        # The sentence's vector is the mean over its tokens, scaled to unit length.
        sums = (model.run(None, inputs)[0] * mask[:, :, None]).sum(axis=1)
        vectors[rows] = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    partial = output.with_suffix(".partial.npy")
    np.save(partial, vectors)
    partial.replace(output)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
