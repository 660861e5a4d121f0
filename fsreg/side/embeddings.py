"""An encoder's vectors, each computed once and then kept in memory and in the cache."""

import functools
import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from fsreg.side.pretrained import Pretrained
from fsreg.store import digest, file_digest, user_cache

log = logging.getLogger(__name__)

# Words, and documents, in one cache entry. An interrupted run loses at most this many.
SHARD, DOCUMENT_SHARD = 8192, 256


def _logged(done: float) -> None:
    if done:
        log.info("%.0f%% of them are embedded.", 100 * done)


class Embeddings:
    """Embeds texts. The model is loaded only if a text is neither in memory nor in the cache."""

    def __init__(self, model: str, use_cache: bool = True) -> None:
        self.model, self.cache = model, user_cache() if use_cache else None
        self._vectors: dict[str, np.ndarray] = {}

    def __getstate__(self) -> dict[str, object]:
        return {key: value for key, value in vars(self).items() if key != "_encoder"}

    @functools.cached_property
    def _encoder(self) -> Pretrained:
        folder = Path(self.model).expanduser()
        return Pretrained(str(folder) if folder.is_dir() else self.model)

    @functools.cached_property
    def _prefix(self) -> str:
        """A model in a folder is identified by its content, and a model on the hub by its name."""
        return f"encoder-{digest(file_digest(Path(self.model).expanduser()) or self.model)}"

    @functools.cached_property
    def words(self) -> list[str]:
        if self.cache and (stored := self.cache.load(f"{self._prefix}-words")):
            return stored.notes
        words = self._encoder.words()
        if self.cache:
            self.cache.save(f"{self._prefix}-words", {}, words)
        return words

    def of(self, texts: list[str]) -> np.ndarray:
        """A vector for each word or short description."""
        return self._found({text: text for text in texts}, texts, False, _logged)

    def documents(
        self, texts: Sequence[str], progress: Callable[[float], None] = lambda done: None
    ) -> np.ndarray:
        """A vector of unit length for each document. The cache keeps a hash of the text, and not the text."""
        keys = [f"document {digest(text)}" for text in texts]
        vectors = self._found(dict(zip(keys, texts, strict=True)), keys, True, progress)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)

    def _found(
        self, texts: dict[str, str], keys: list[str], are_documents: bool, progress: Callable[[float], None]
    ) -> np.ndarray:
        self._read_cached(texts.keys() - self._vectors.keys())
        if not self._vectors.keys() >= texts.keys():
            self._forget_if_changed()
            self._embed(
                {key: texts[key] for key in texts.keys() - self._vectors.keys()}, are_documents, progress
            )
        return np.stack([self._vectors[key] for key in keys])

    def _read_cached(self, missing: set[str]) -> None:
        if not self.cache:
            return
        for name in self.cache.names(f"{self._prefix}-vectors"):
            shard = self.cache.load(name, notes_only=True) if missing else None
            rows = {text: row for row, text in enumerate(shard.notes if shard else []) if text in missing}
            if rows and (shard := self.cache.load(name)):
                self._vectors.update(zip(rows, shard.arrays["vectors"][list(rows.values())], strict=True))
                missing.difference_update(rows)

    def _forget_if_changed(self) -> None:
        """A name on the hub may come to mean another model, whose vectors must not mix with the old ones."""
        probe = self._encoder.embed(["a feature"])
        if not self.cache:
            return
        stored = self.cache.load(f"{self._prefix}-probe")
        old = stored.arrays["vectors"] if stored else np.empty(0)
        if old.shape == probe.shape and np.allclose(old, probe, atol=1e-3):
            return
        for name in self.cache.names(f"{self._prefix}-vectors"):
            self.cache.remove(name)
            self._vectors.clear()
        self.cache.save(f"{self._prefix}-probe", {"vectors": probe})

    def _embed(self, texts: dict[str, str], are_documents: bool, progress: Callable[[float], None]) -> None:
        log.info(
            "Embedding %s new %s with %s.",
            f"{len(texts):,}",
            "documents" if are_documents else "texts",
            self.model,
        )
        keys = sorted(texts, key=lambda key: (len(texts[key]), texts[key]))
        embed, size = (
            (self._encoder.embed_documents, DOCUMENT_SHARD) if are_documents else (self._encoder.embed, SHARD)
        )
        for start in range(0, len(keys), size):
            progress(start / len(keys))
            shard = keys[start : start + size]
            vectors = embed([texts[key] for key in shard])
            self._vectors.update(zip(shard, vectors, strict=True))
            if self.cache:
                self.cache.save(f"{self._prefix}-vectors-{digest(shard)}", {"vectors": vectors}, shard)
