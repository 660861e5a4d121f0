"""SetFit, which fine-tunes the sentence encoder on pairs of labelled documents, on the draws of unlabelled.py.

    python benchmarks/setfit_peer.py twitter qc

It needs `pip install setfit`, which may need an environment of its own, and takes minutes for each draw.
"""

import argparse
import tempfile

import numpy as np
from corpora import corpus, drawn
from datasets import Dataset
from setfit import SetFitModel, Trainer, TrainingArguments

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def error(name: str, labels: int, draw: int) -> float:
    pool, test = corpus(name)
    train, model = drawn(pool, labels, draw), SetFitModel.from_pretrained(ENCODER)
    classes, codes = np.unique(train["label"], return_inverse=True)
    with tempfile.TemporaryDirectory() as folder:
        # The paper's 20 pairs of each kind for a document.
        arguments = TrainingArguments(
            folder, num_iterations=20, save_strategy="no", report_to="none", seed=draw
        )
        rows = Dataset.from_dict({"text": list(train["text"]), "label": codes.tolist()})
        Trainer(model, arguments, rows).train()
    return 100 * float(np.mean(classes[model.predict(list(test["text"]), as_numpy=True)] != test["label"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+")
    parser.add_argument("--labels", type=int, default=100)
    parser.add_argument("--draws", type=int, default=3)
    arguments = parser.parse_args()
    for name in arguments.corpora:
        for draw in range(arguments.draws):
            print(f"{name}, draw {draw}: {error(name, arguments.labels, draw):.2f}% wrong", flush=True)


if __name__ == "__main__":
    main()
