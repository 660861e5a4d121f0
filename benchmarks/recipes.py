"""The settings that a command line stands for, so that the benchmarks run the shipped recipes."""

from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf

from fsreg.cli import arguments, schema
from fsreg.cli.main import CONF
from fsreg.settings import Settings


def settings_of(*words: str) -> Settings:
    """As for `fsreg WORDS`."""
    schema.store()
    with initialize_config_dir(str(CONF), version_base="1.3"):
        config = compose("train", [arguments.rewritten(word) for word in words])
        # Such as the run's folder.
        the_verbs_own = compose("train").keys() - Settings.__dataclass_fields__.keys()
    values = OmegaConf.to_container(config, resolve=True)
    return Settings.from_dict({key: values[key] for key in values if key not in the_verbs_own})
