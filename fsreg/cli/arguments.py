"""Turn the command line into Hydra overrides, adding the quotes and prefixes that Hydra needs."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString

from fsreg.cli.folders import default_folder, settings_in
from fsreg.data.configs import PreprocessConfig
from fsreg.errors import FsregError, suggest
from fsreg.registry import AUTO, KINDS, registered
from fsreg.settings import DEFAULT_COMPONENTS, Evaluation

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
PRESETS = {"experiment", "corpus", "trainer", "logger", "launcher", "sweeper"}
TOP_PATHS = {"out", "run", "trainer.default_root_dir"}
_LIST_ITEM = re.compile(r"""\s*('[^']*'|"[^"]*"|[^,]+)""")


def parse(words: Sequence[str], verbs: list[str]) -> tuple[str, list[str]]:
    """Return the verb, and the flags and overrides for Hydra."""
    verb, flags, overrides = None, list[str](), list[str]()
    for before, word in zip(["", *words], words, strict=False):
        if word.startswith("-") or before in VALUE_FLAGS or (before in INFO_FLAGS and word in INFO_VALUES):
            flags.append(word)
        elif "=" in word or word.startswith("~"):
            overrides.append(word)
        elif verb is None and word in verbs:
            verb = word
        elif overrides:
            raise FsregError(f"{word!r} is not KEY=VALUE. Put quotes around a value that has spaces.")
        elif verb:
            raise FsregError(f"{word!r} is not KEY=VALUE. `fsreg {verb} --help` shows the keys.")
        else:
            rest = "All else is KEY=VALUE, as in data=table data.path=FILE."
            raise FsregError(f"Unknown verb {word!r}. {suggest(word, verbs)} {rest}")
    verb, is_sweep = verb or DEFAULT_VERB, bool({"-m", "--multirun"} & set(flags))
    if not is_sweep and any(re.match(r"(hydra/)?(launcher|sweeper)=", word) for word in overrides):
        # Hydra would ignore them, and a job meant for the cluster would run on its login node.
        is_sweep = not {"--cfg", "-c"} & set(flags)
        flags += ["-m"] * is_sweep
    if not any(word.lstrip("+").startswith("out=") for word in overrides):
        overrides.append(f"out={default_folder([verb, *overrides, *flags])}")
    return verb, [*(rewritten(word, is_sweep) for word in overrides), f"hydra.job.name={verb}", *flags]


def rewritten(override: str, is_sweep: bool = False) -> str:
    """Rewrite one override. Keys get `++`, since the verbs refuse unknown ones with a better message than Hydra.

    >>> rewritten("data.target=2024"), rewritten("data.ignore=[a (b),null]"), rewritten("model.depth=2")
    ("++data.target='2024'", "++data.ignore=['a (b)','null']", '++model.depth=2')
    """
    written, _, value = override.partition("=")
    key = written.lstrip("+")
    group, _, slot = key.partition("@")
    if written.startswith("~") or re.match(r"hydra\b", key):
        return override
    if not re.fullmatch(r"[\w.@/-]+", key, re.ASCII):
        raise FsregError(
            f"{override!r} is not KEY=VALUE. Write the key first, with no spaces around the `=`."
        )
    kind, option = group.partition(".")[0], key.rpartition(".")[2]
    if kind in KINDS and (group == kind or option == "also"):
        _check_names(kind, value)
        return f"{key}={value}" if key == kind else f"+{kind}@{slot or key}={value}"
    if group in PRESETS:
        return f"{key}={value}"
    configs = _configs(kind)
    is_path = key in TOP_PATHS or any(option in getattr(config, "paths", ()) for config in configs)
    types = {config.__dataclass_fields__[option].type for config in configs if _is_literal(config, option)}
    if is_path or types:
        may_be_list = bool(types & {Any, list[str]})
        value = _literal(value, is_path, is_sweep and key != "out", may_be_list)
        # A single name means a list of that one name.
        value = f"[{value}]" if types == {list[str]} and not value.startswith("[") and not is_sweep else value
    elif key == "class_weight" and value.startswith("{") and not is_sweep:
        # Hydra's grammar has no quoted keys, which most labels need. Pass it as text, for `mapping` to parse.
        value = _quoted(value, is_path=False)
    return f"++{key}={value}"


def fixed_keys(words: Sequence[str]) -> set[str]:
    """Return the keys that have the same value in every run of a sweep.

    >>> sorted(fixed_keys(["model=mlp", "++seed=range(3)", "++model.hidden=[4,4]", "reg=l2,swap", "-m"]))
    ['model', 'model.hidden']
    """
    overrides = [word for word in words if "=" in word and not word.startswith("-")]
    parsed = OverridesParser.create().parse_overrides(overrides)
    return set(
        settings_in(
            [word for word, its in zip(overrides, parsed, strict=True) if not its.is_sweep_override()]
        )
    )


def mapping(text: str) -> dict[str, float]:
    """Parse the weights in `class_weight={...}`.

    >>> mapping("{bénin: 1, 'a, b':2.5}")
    {'bénin': 1.0, 'a, b': 2.5}
    """
    pairs = [item.rpartition(":") for item in re.findall(r"""\s*((?:'[^']*'|"[^"]*")?[^,]+)""", text[1:-1])]
    try:
        return {_unquoted(label.strip()): float(weight) for label, _, weight in pairs}
    except ValueError:
        raise FsregError(f"class_weight={text} must be balanced or {{label: weight, ...}}.") from None


def choices(kind: str) -> list[str]:
    return [*[AUTO] * (DEFAULT_COMPONENTS[kind] == AUTO), *registered(kind)]


def _configs(kind: str) -> list[Any]:
    if kind in KINDS:
        return list(registered(kind).values())
    return [section for section in (PreprocessConfig, Evaluation) if kind == section.key]


def _is_literal(config: Any, option: str) -> bool:
    field = config.__dataclass_fields__.get(option)
    return field is not None and (option in getattr(config, "literal", ()) or field.type == list[str])


def _check_names(kind: str, value: str) -> None:
    if value.startswith("["):
        first, second = [*re.findall(r"\w+", value), "FIRST", "SECOND"][:2]
        fix = (
            f"Write {kind}={first} +{kind}@{kind}.also={second} to combine two, or "
            if kind in ("reg", "side")
            else "Write "
        )
        raise FsregError(
            f"{kind}={value}: a list has no meaning here. {fix}-m {kind}={first},{second} to try each."
        )
    # Brackets belong to Hydra's sweep functions, such as glob(*).
    for name in value.split(",") if "(" not in value else ():
        if name not in choices(kind):
            raise FsregError(f"Unknown {kind}={name}. {suggest(name, choices(kind))}")


def _literal(value: str, is_path: bool, is_sweep: bool, may_be_list: bool) -> str:
    if may_be_list and re.fullmatch(r"\[.*\]", value):
        lists = re.split(r"\],\[", value[1:-1]) if is_sweep else [value[1:-1]]
        items = ([_quoted(item.strip(), is_path) for item in _LIST_ITEM.findall(text)] for text in lists)
        return ",".join(f"[{','.join(quoted)}]" for quoted in items)
    # An existing path is one value even if it has commas, as the folders of a sweep do.
    is_one = not is_sweep or not value or (is_path and os.path.lexists(value))
    return ",".join(_quoted(item, is_path) for item in ([value] if is_one else _LIST_ITEM.findall(value)))


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _quoted(text: str, is_path: bool) -> str:
    text = _unquoted(text)
    if is_path and text:
        # Absolute, so that a run's record names the same files from any folder.
        text = str(Path(os.path.expanduser(text)).absolute())  # noqa: PTH111 (Path's raises on a name like ~$a.xlsx)
    # OmegaConf reads ??? as a missing value and has no escape for it. A space is harmless: names are stripped.
    text = "??? " if text == "???" else text
    # OmegaConf would take ${...} for an interpolation, and backslashes before it for escapes.
    return QuotedString(re.sub(r"(\\*)\$\{", r"\1\1\\${", text), Quote.single).with_quotes()
