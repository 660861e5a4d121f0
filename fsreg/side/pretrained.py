"""A sentence-transformers model, which embeds texts and lists the words of its vocabulary."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from fsreg.errors import FsregError, first_line

TOKENS_IN_A_BATCH = 2048


class Pretrained:
    def __init__(self, model: str) -> None:
        try:
            import torch
            from sentence_transformers import SentenceTransformer
        except ImportError as error:
            raise FsregError(
                f"side=encoder needs an extra ({error}): pip install 'fsreg[encoder]'."
            ) from None
        try:
            # Building the layers draws from torch's global generator.
            with _no_progress_bars(), torch.random.fork_rng(devices=[]):
                self.model: Any = SentenceTransformer(model, trust_remote_code=False)
        except Exception as error:  # The hub, its HTTP client and each file format have errors of their own.
            raise FsregError(
                f"side.model={model} could not be loaded: {first_line(error)} "
                "Name a model on the Hugging Face hub, or a folder."
            ) from None

    def embed(self, texts: list[str]) -> np.ndarray:
        """Embed the texts. Those with the same number of tokens share a batch, so none needs padding."""
        lengths = np.array([len(ids) for ids in self._token_ids(texts, truncation=True)])
        parts = []
        for length in np.unique(lengths):
            batch = [texts[i] for i in np.flatnonzero(lengths == length)]
            size = max(TOKENS_IN_A_BATCH // max(int(length), 1), 1)
            parts.append(self.model.encode(batch, batch_size=size, show_progress_bar=False))
        vectors = np.empty((len(texts), parts[0].shape[1]), dtype=np.float32)
        vectors[np.argsort(lengths, kind="stable")] = np.concatenate(parts)
        return vectors

    def embed_documents(self, texts: list[str]) -> np.ndarray:
        """As `embed`, but in bfloat16 where the processor has it, which is nearly twice as fast on long texts."""
        import torch

        is_quicker = self.model.device.type == "cpu" and _has_bfloat16()
        with torch.autocast("cpu", torch.bfloat16, enabled=is_quicker):
            return self.embed(texts)

    def words(self) -> list[str]:
        """Return the tokens that are whole words, in the vocabulary's order: roughly, the most common first."""
        tokenizer = self.model.tokenizer
        spelt = {i: tokenizer.decode([i]).strip() for i in sorted(tokenizer.get_vocab().values())}
        spelt = {i: word for i, word in spelt.items() if len(word) > 1 and word.isalpha()}
        # After a space a whole word becomes its own token again, and the end of a word does not.
        again = self._token_ids([f" {word}" for word in spelt.values()], add_special_tokens=False)
        return [word for (i, word), ids in zip(spelt.items(), again, strict=True) if ids == [i]]

    def _token_ids(self, texts: list[str], **options: bool) -> list[list[int]]:
        tokenizer = self.model.tokenizer
        if callable(tokenizer):
            return tokenizer(texts, **options)["input_ids"] if texts else []
        # Static embeddings come with a bare `tokenizers.Tokenizer`.
        return [encoded.ids for encoded in tokenizer.encode_batch(texts, add_special_tokens=False)]


def _has_bfloat16() -> bool:
    import torch

    # Older versions of PyTorch cannot tell.
    return bool(hasattr(torch.cpu, "get_capabilities") and torch.cpu.get_capabilities().get("avx512_bf16"))


@contextlib.contextmanager
def _no_progress_bars() -> Iterator[None]:
    from transformers.utils import logging

    shown = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        if shown:
            logging.enable_progress_bar()
