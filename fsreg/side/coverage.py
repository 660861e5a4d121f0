"""Tell the user how many features a source describes, and the likely cause when they are few."""

import collections
import dataclasses
import logging
import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from fsreg.data.reading.cells import examples
from fsreg.errors import FsregError, FsregWarning
from fsreg.side.configs import FileConfig
from fsreg.side.matching import NORMALISERS, Matcher

log = logging.getLogger(__name__)

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = re.compile(
    rf"\d\d?[-. ]+{_MONTH}(?:[- ]\d+)?|{_MONTH}-\d\d?|\d{{4}}-\d\d-\d\d(?:[ T].*)?"
    r"|\d\d?[/.]\d\d?[/.]\d{2,4}",
    re.I,
)
READS_AS_DATE = re.compile(r"(?:MARCH?|SEPT?|DEC|OCT|NOV|APR|FEB)-?\d\d?", re.I)
# Kinds of feature name. A name belongs to the first kind whose pattern matches it.
KINDS = {
    "Ensembl gene ids": re.compile(r"ENS[A-Z]*G\d{6,}(?:\.\d+)?"),
    "Ensembl transcript ids": re.compile(r"ENS[A-Z]*T\d{6,}(?:\.\d+)?"),
    "Ensembl protein ids": re.compile(r"(?:\d+\.)?ENS[A-Z]*P\d{6,}(?:\.\d+)?"),
    "numbers (Entrez ids?)": re.compile(r"\d+(?:\.0)?"),
    "column numbers": re.compile(r"[xXVf]\d+"),
    "symbols or words": re.compile(r".*", re.S),
}
DIFFERENCES = {
    "drop_versions": "a suffix such as .1",
    "fold_punctuation": "punctuation",
    "fold_case": "letter case",
}
# Warn if looser matching would add at least this share of the features.
LARGE_GAIN = 0.1
# Warn if coverage is lower than this. Most distinct words of a text are rare, so a third is usual there.
LOW, LOW_FOR_WORDS = 0.5, 0.1
# At most this many of the source's unmatched names are searched for a cause.
SAMPLE = 50_000


class Coverage:
    """Logs a source's notes and warnings. Each appears once, although every fold calls the source."""

    def __init__(self, where: str, matcher: Matcher | None = None) -> None:
        # Side-information given in memory has no matcher, so advice about `side.` keys would not apply.
        self.has_options = matcher is not None
        self.where, self.matcher = where, matcher or Matcher(FileConfig())
        self._said: set[str] = set()
        #: For text, a mask of the training documents' words. Words that the source added do not count.
        self.own_words: np.ndarray | None = None

    def note(self, text: str, topic: str = "") -> None:
        if self._is_new(topic or text):
            log.info("%s: %s", self.where, text)

    def warn(self, text: str, topic: str = "") -> None:
        if self._is_new(topic or text):
            warnings.warn(f"{self.where}: {text}", FsregWarning, stacklevel=2)

    def _is_new(self, topic: str) -> bool:
        new = topic not in self._said
        self._said.add(topic)
        return new

    def summarise(self, known: np.ndarray) -> None:
        self.note(self._summary(self._counted(known)), "coverage")

    def _counted(self, values: np.ndarray) -> np.ndarray:
        return values if self.own_words is None else values[self.own_words]

    @property
    def _noun(self) -> str:
        return "features" if self.own_words is None else "training words"

    def _summary(self, known: np.ndarray) -> str:
        count, d = int(known.sum()), len(known)
        return f"side-information for {count:,} of {d:,} {self._noun} ({100 * count // max(d, 1)}%)."

    def report(self, names: Sequence[str], known: np.ndarray, labels: Sequence[str]) -> None:
        """Note the coverage, warn if it is low, and raise if it is zero. `labels` are the source's names."""
        if known.any() and "coverage" in self._said:
            return
        names, known = self._counted(np.array(names, dtype=object)).tolist(), self._counted(known)
        count, d = int(known.sum()), len(names)
        if count:
            self.note(self._summary(known), "coverage")
        if count == d:
            return
        aliases = self.matcher.aliases(names)
        keys = self.matcher.keys(names)
        ours = [each[0] for each, found in zip(aliases, known, strict=True) if not found]
        theirs = [label for label in labels if self.matcher.key(label) not in keys]
        gain, looser = self._looser_match(ours, theirs[:SAMPLE])
        is_worth_fixing = not count or gain >= max(LARGE_GAIN * d, count / 2)
        cause = (looser if is_worth_fixing else "") or _dates(ours, theirs)
        unmatched = f"Unmatched in the data: {_examples(ours)}; in the side-information: {_examples(theirs)}."
        if not count:
            cause = cause or self._advice(ours, theirs)
            raise FsregError(f"{self.where} describes none of the {d:,} {self._noun}. {unmatched} {cause}")
        low = LOW_FOR_WORDS if sum(name == name.lower() and name.isalpha() for name in names) > d / 2 else LOW
        # If most of the file's names match, the file is just small, and nothing is wrong.
        if cause or (count < low * d and len(theirs) > len(labels) / 2):
            self.warn(f"only {self._summary(known)} {unmatched} {cause or self._advice(ours, theirs)}")
        elif looser:
            self.note(looser)

    def report_others(self, names: Sequence[str], known: np.ndarray, why: str) -> None:
        """Warn of columns that are not part of a spectrum or an image, since they may be other targets."""
        self.summarise(known)
        if others := [name for name, found in zip(names, known, strict=True) if not found]:
            self.warn(
                f"the columns {examples(others, 10)} {why}, so they stay as features with no prior. "
                "If they are other targets, leave them out with data.ignore."
            )

    def _looser_match(self, ours: list[str], theirs: list[str]) -> tuple[int, str]:
        """Count the extra names that looser matching finds, and advise the fewest options that find most."""

        def gain(options: list[str]) -> int:
            changes: dict[str, Any] = dict.fromkeys(options, True)
            key = Matcher(dataclasses.replace(self.matcher.config, **changes)).key
            keys = set(map(key, theirs))
            return sum(key(name) in keys for name in ours)

        options = [option for option in NORMALISERS if not getattr(self.matcher.config, option)]
        if not (most := gain(options)):
            return 0, ""
        for option in list(options):
            fewer = [other for other in options if other != option]
            if gain(fewer) > 0.9 * most:
                options = fewer
        fix = (
            "add " + " ".join(f"side.{option}=true" for option in options)
            if self.has_options
            else "rename them"
        )
        differences = " and ".join(DIFFERENCES[option] for option in options)
        return most, f"{gain(options):,} more differ only in {differences}: {fix}."

    def _advice(self, ours: list[str], theirs: list[str]) -> str:
        if all(re.fullmatch(r"x\d+", name) for name in ours):
            return (
                "The data's columns have no names. Give a file a header, and in Python pass fit a data frame, "
                "feature_names or the documents themselves. After a vectorizer, write `model.fit("
                "vectorizer.fit_transform(texts), y, feature_names=vectorizer.get_feature_names_out())`."
            )
        known = set(theirs)
        suffixes = collections.Counter(
            name[name.rindex("_") :] for name in ours if name.rpartition("_")[0] in known and "_" in name
        )
        if patterns := [
            f"'*{suffix}'" for suffix, count in suffixes.most_common() if count >= len(ours) / 20
        ]:
            return f'The data\'s names have a suffix. To ignore it, add "data.blocks=[{",".join(patterns)}]".'
        if not self.has_options:
            fix = "Index it by the columns of X, or give an array in their order."
        elif self.matcher.config.mapping:
            fix = "Check side.mapping, side.mapping_from and side.mapping_to."
        else:
            fix = "If they name the same things, pair them in a table: side.mapping=FILE."
        if theirs and _kind(ours) != _kind(theirs):
            return f"The data has {_kind(ours)}, the side-information {_kind(theirs)}. {fix}"
        return fix


def _dates(ours: list[str], theirs: list[str]) -> str:
    for damaged, intact in ((ours, theirs), (theirs, ours)):
        genes = list(filter(READS_AS_DATE.fullmatch, intact))
        if genes and (dates := list(filter(DATE.fullmatch, damaged))):
            return (
                f"A spreadsheet seems to have turned symbols such as {genes[0]!r} into dates such as "
                f"{dates[0]!r}: restore them from the original file."
            )
    return ""


def _kind(names: list[str]) -> str:
    kinds = (next(kind for kind, form in KINDS.items() if form.fullmatch(name)) for name in names[:1000])
    return collections.Counter(kinds).most_common(1)[0][0]


def _examples(names: list[str]) -> str:
    spread = names[len(names) // 6 :: max(len(names) // 3, 1)][:3]
    return ", ".join(repr(name[:40]) for name in spread) or "none"
