"""From the words that people type to overrides that Hydra reads as they were meant."""

import datetime
import re
from collections.abc import Sequence
from pathlib import Path

from hydra.core.override_parser.types import Quote, QuotedString

from fsreg.data.configs import PreprocessConfig
from fsreg.errors import FsregError, suggest
from fsreg.registry import AUTO, KINDS, registered
from fsreg.settings import DEFAULT_COMPONENTS

DEFAULT_VERB = "train"
# Hydra's flags that take the next word.
VALUE_FLAGS = {
    "--cfg",
    "-c",
    "--package",
    "-p",
    "--config-path",
    "-cp",
    "--config-name",
    "-cn",
    "--config-dir",
    "-cd",
}
INFO_FLAGS, INFO_VALUES = (
    {"--info", "-i"},
    {"all", "config", "defaults", "defaults-tree", "plugins", "searchpath"},
)
# Keys that choose a file under conf/, beside the kinds of component.
PRESETS = {"experiment", "trainer", "logger"}
TOP_PATHS = {"out", "run"}
_LIST_ITEM = re.compile(r"""\s*('[^']*'|"[^"]*"|[^,]+)""")


def parse(words: Sequence[str], verbs: list[str]) -> tuple[str, list[str]]:
    """The verb, and the flags and overrides for Hydra."""
    verb, flags, overrides = None, list[str](), list[str]()
    for before, word in zip(["", *words], words, strict=False):
        if word.startswith("-") or before in VALUE_FLAGS or (before in INFO_FLAGS and word in INFO_VALUES):
            flags.append(word)
        elif "=" in word or word.startswith("~"):
            overrides.append(word)
        elif verb is None and word in verbs:
            verb = word
        elif overrides or verb:
            raise FsregError(f"{word!r} is not KEY=VALUE. Put quotes around a value that has spaces.")
        else:
            raise FsregError(f"Unknown verb {word!r}. {suggest(word, verbs)}")
    verb, is_sweep = verb or DEFAULT_VERB, bool({"-m", "--multirun"} & set(flags))
    if not any(word.lstrip("+").startswith("out=") for word in overrides):
        # With microseconds, or two runs that start together would share a folder.
        overrides.append(f"out=outputs/{datetime.datetime.now():%Y-%m-%d_%H-%M-%S_%f}")
    return verb, [*(rewritten(word, is_sweep) for word in overrides), f"hydra.job.name={verb}", *flags]


def rewritten(override: str, is_sweep: bool = False) -> str:
    """One override for Hydra. Keys are forced in, since the verbs refuse unknown ones with a better message.

    >>> rewritten("data.target=2024"), rewritten("data.ignore=[a (b),null]"), rewritten("model.depth=2")
    ("++data.target='2024'", "++data.ignore=['a (b)','null']", '++model.depth=2')
    """
    written, _, value = override.partition("=")
    key = written.lstrip("+")
    group = key.partition("@")[0]
    if written.startswith("~") or key.startswith("hydra"):
        return override
    if group in KINDS:
        _check_names(group, value)
        return override if "@" in key else f"{key}={value}"
    if group in PRESETS:
        return f"{key}={value}"
    kind, option = key.partition(".")[0], key.rpartition(".")[2]
    if kind in KINDS and option == "also":
        _check_names(kind, value)
        return f"+{kind}@{key}={value}"
    configs = (
        [PreprocessConfig]
        if kind == PreprocessConfig.key
        else list(registered(kind).values())
        if kind in KINDS
        else []
    )
    is_path = key in TOP_PATHS or any(option in getattr(config, "paths", ()) for config in configs)
    if is_path or any(option in getattr(config, "literal", ()) for config in configs):
        value = _literal(value, is_path, is_sweep and key != "out", may_be_list=kind != PreprocessConfig.key)
    return f"++{key}={value}"


def _check_names(kind: str, value: str) -> None:
    if value.startswith("["):
        first, second = [*re.findall(r"\w+", value), "FIRST", "SECOND"][:2]
        mend = (
            f"Write {kind}={first} +{kind}@{kind}.also={second} to combine two, or "
            if kind in ("reg", "side")
            else "Write "
        )
        raise FsregError(
            f"{kind}={value}: a list has no meaning here. {mend}-m {kind}={first},{second} to try each."
        )
    known = [*registered(kind), *[AUTO] * (DEFAULT_COMPONENTS[kind] == AUTO)]
    # Brackets belong to Hydra's sweep functions, such as glob(*).
    for name in value.split(",") if "(" not in value else ():
        if name not in known:
            raise FsregError(f"Unknown {kind}={name}. {suggest(name, known)}")


def _literal(value: str, is_path: bool, is_sweep: bool, may_be_list: bool) -> str:
    if may_be_list and not is_path and re.fullmatch(r"\[.*\]", value):
        return f"[{','.join(_quoted(item.strip(), is_path) for item in _LIST_ITEM.findall(value[1:-1]))}]"
    return ",".join(_quoted(item, is_path) for item in (_LIST_ITEM.findall(value) if is_sweep else [value]))


def _quoted(text: str, is_path: bool) -> str:
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        text = text[1:-1]
    if is_path and text:
        # Absolute, so that a run's record names the same files from any folder.
        text = str(Path(text).expanduser().absolute())
    # OmegaConf would take ${...} for an interpolation, and backslashes before it for escapes.
    return QuotedString(re.sub(r"(\\*)\$\{", r"\1\1\\${", text), Quote.single).with_quotes()
