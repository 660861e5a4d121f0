import numpy as np
import pytest

TOPICS = ("art", "food", "sport")


@pytest.fixture(scope="session")
def documents():
    """Draws short documents on three topics, each with so many words that a few labels see little of them."""

    def documents(n, seed, shares=(1 / 3,) * 3):
        rng = np.random.default_rng(seed)
        labels = np.resize(TOPICS, n) if len(set(shares)) == 1 else rng.choice(TOPICS, n, p=shares)
        texts = [
            " ".join(
                [
                    *(f"{label}{i}" for i in rng.integers(80, size=4)),
                    *(f"the{i}" for i in rng.integers(40, size=6)),
                ]
            )
            for label in labels
        ]
        return texts, labels

    return documents
