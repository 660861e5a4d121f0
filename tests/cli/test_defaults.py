"""A verb's file under conf/ repeats its options' defaults, so that `--help` need not import the verb."""

import pytest
import yaml

from fsreg.cli.engines import Engine
from fsreg.cli.explain import ExplainOptions
from fsreg.cli.export import ExportOptions
from fsreg.cli.predict import PredictOptions
from fsreg.cli.prune import PruneOptions
from fsreg.cli.runs import ScoringOptions
from fsreg.cli.schema import CONF
from fsreg.ldkl.distil import Distillation

OPTIONS = {
    "train": [Engine],
    "distil": [Engine, Distillation],
    "explain": [ExplainOptions],
    "export": [ExportOptions],
    "predict": [PredictOptions],
    "prune": [PruneOptions],
    "recalibrate": [ScoringOptions],
}


@pytest.mark.parametrize("verb", OPTIONS)
def test_a_verbs_file_has_the_defaults_of_its_options(verb):
    written = yaml.safe_load((CONF / f"{verb}.yaml").read_bytes())
    wanted = {key: value for options in OPTIONS[verb] for key, value in options().to_dict().items()}
    for key in ("defaults", "hydra", "run"):
        written.pop(key, None)
        wanted.pop(key, None)
    assert written == wanted
