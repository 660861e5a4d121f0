"""`compare`: did the side-information help?"""

from pathlib import Path
from typing import Any

import yaml

from fsreg.cli.engines import Engine, logs_of
from fsreg.cli.folders import claimed
from fsreg.errors import FsregError
from fsreg.evaluation.comparison import compare
from fsreg.evaluation.configs import NONE, REAL, SHUFFLED, CompareOptions
from fsreg.reports.comparison import REPORT, RESULT, show_comparison, write_comparison
from fsreg.reports.files import write_text
from fsreg.reports.terminal import console
from fsreg.search.knowledge import Knowledge
from fsreg.settings import Settings


def run(config: dict[str, Any], out: Path) -> dict[str, Any]:
    engine, section = Engine.taken_from(config), config.pop("compare", {})
    if not isinstance(section, dict):
        raise FsregError("compare takes keys of its own, as in compare.shuffles=5.")
    settings, options = Settings.from_dict(config), CompareOptions.from_dict(section)
    with claimed(out, (*logs_of(settings), "config.yaml", REPORT, RESULT), engine.overwrite) as work:
        data = settings.data.build(settings.seed)
        with engine.monitor(work, settings) as monitor:
            result = compare(data, settings, Knowledge.of(settings, data), options, monitor=monitor)
        resolved = settings.to_dict() | {"compare": options.to_dict()}
        write_text(out / "config.yaml", yaml.safe_dump(resolved, sort_keys=False, allow_unicode=True))
        write_comparison(result, out)
    show_comparison(result)
    console.print(f"{RESULT} and {REPORT} are in {out}")
    gains = {f"gain_over_{arm}": result["gains"][arm]["loss"]["mean"] for arm in (NONE, SHUFFLED)}
    real = {f"test_{name}": value for name, value in result["arms"][REAL]["metrics"].items()}
    return {"verdict": result["verdict"]} | gains | real
