"""An encoder's vectors, each computed once and then kept in memory and in the cache."""

import functools
import hashlib
import json
import logging
from pathlib import Path

import numpy as np

from fsreg.side import cache
from fsreg.side.pretrained import Pretrained

log = logging.getLogger(__name__)

# Texts in one cache entry: what an interrupted run can lose.
SHARD = 8192


def _pack(texts: list[str]) -> np.ndarray:
    """As bytes, since NumPy's strings would all take the room of the longest."""
    return np.frombuffer(json.dumps(texts).encode(), dtype=np.uint8)


class Embeddings:
    """The model is loaded only for what neither memory nor the cache holds."""

    def __init__(self, model: str, use_cache: bool = True) -> None:
        self.model, self.use_cache = model, use_cache
        self._vectors: dict[str, np.ndarray] = {}

    def __getstate__(self) -> dict[str, object]:
        return {key: value for key, value in vars(self).items() if key != "_encoder"}

    @functools.cached_property
    def _encoder(self) -> Pretrained:
        folder = Path(self.model).expanduser()
        return Pretrained(str(folder) if folder.is_dir() else self.model)

    @functools.cached_property
    def _prefix(self) -> str:
        """A folder is known by its content, and a model on the hub by its name."""
        folder, contents = Path(self.model).expanduser(), []
        for path in sorted(folder.rglob("*")):
            inside = path.relative_to(folder)
            if path.is_file() and not inside.parts[0].startswith("."):
                with path.open("rb") as file:
                    contents.append((inside.as_posix(), hashlib.file_digest(file, "sha256").hexdigest()))
        return f"encoder-{cache.digest(contents or self.model)}"

    @functools.cached_property
    def words(self) -> list[str]:
        if self.use_cache and (stored := cache.load(f"{self._prefix}-words", "texts")):
            return list(json.loads(stored[0].tobytes()))
        words = self._encoder.words()
        if self.use_cache:
            cache.save(f"{self._prefix}-words", texts=_pack(words))
        return words

    def of(self, texts: list[str]) -> np.ndarray:
        if self.use_cache:
            self._recall(set(texts) - self._vectors.keys())
        if not self._vectors.keys() >= set(texts):
            self._forget_if_changed()
            self._embed(sorted(set(texts) - self._vectors.keys(), key=lambda text: (len(text), text)))
        return np.stack([self._vectors[text] for text in texts])

    def _recall(self, missing: set[str]) -> None:
        for entry in cache.entries(f"{self._prefix}-vectors"):
            stored = cache.load(entry, "texts") if missing else None
            texts = json.loads(stored[0].tobytes()) if stored else []
            rows = [row for row, text in enumerate(texts) if text in missing]
            if rows and (stored := cache.load(entry, "vectors")):
                self._vectors.update(zip((texts[row] for row in rows), stored[0][rows], strict=True))
                missing.difference_update(texts)

    def _forget_if_changed(self) -> None:
        """A name on the hub may come to mean another model, whose vectors must not mix with the old."""
        probe = self._encoder.embed(["a feature"])
        if not self.use_cache:
            return
        stored = cache.load(f"{self._prefix}-probe", "vectors")
        if stored and stored[0].shape == probe.shape and np.allclose(stored[0], probe, atol=1e-3):
            return
        for entry in cache.entries(f"{self._prefix}-vectors"):
            cache.remove(entry)
            self._vectors.clear()
        cache.save(f"{self._prefix}-probe", vectors=probe)

    def _embed(self, texts: list[str]) -> None:
        log.info("Embedding %s new texts with %s.", f"{len(texts):,}", self.model)
        for start in range(0, len(texts), SHARD):
            shard = texts[start : start + SHARD]
            vectors = self._encoder.embed(shard)
            self._vectors.update(zip(shard, vectors, strict=True))
            if self.use_cache:
                cache.save(
                    f"{self._prefix}-vectors-{cache.digest(shard)}", texts=_pack(shard), vectors=vectors
                )
