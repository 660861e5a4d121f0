"""Reading a file of any length for prediction."""

import dataclasses
import pkgutil
from collections.abc import Iterator

from fsreg.data.configs import DataConfig, FileConfig, TableConfig, TextConfig, listed
from fsreg.data.dataset import Dataset, concatenated
from fsreg.data.preprocessing.featurisers import Featuriser
from fsreg.errors import FsregError


def config_for(featuriser: Featuriser, data: Dataset) -> DataConfig:
    """Return the options with which a model that was trained on in-memory `data` reads files."""
    kind = TextConfig if featuriser.is_text else TableConfig
    return kind(**data.target_keys).for_prediction(data)


def read_batches(config: DataConfig, featuriser: Featuriser, rows: int = 8192) -> Iterator[Dataset]:
    """Yield the rows of `config.path`, in order and at most `rows` at a time, for `featuriser.transform`."""
    if not isinstance(config, FileConfig):
        raise FsregError(f"data={config.name} has no file to predict from. Set data=table data.path=FILE.")
    if isinstance(config, TextConfig) != featuriser.is_text:
        trained_on = "documents" if featuriser.is_text else "columns of features"
        raise FsregError(
            f"The model was trained on {trained_on}, and cannot predict from data={config.name}."
        )
    is_empty = True
    for batch in pkgutil.resolve_name(config.streamer)(config, featuriser, rows):
        is_empty = False
        yield batch
    if is_empty:
        raise FsregError(f"{config.file} has no rows of data.")


def read_whole(config: DataConfig, featuriser: Featuriser) -> Dataset:
    """Read a whole file as for prediction. It need not have the columns that only training uses."""
    data = concatenated(list(read_batches(config, featuriser)))
    covariates = tuple(listed(getattr(config, "covariates", None)))
    return dataclasses.replace(data, covariates=covariates, blocks=featuriser.blocks)
