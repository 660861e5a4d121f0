"""The training losses, for each row."""

import torch
from torch import Tensor
from torch.nn import functional as F


def _signs(outputs: Tensor, y: Tensor) -> Tensor:
    """+1 for a row's class and -1 for the others; two classes share one output."""
    hot = y.unsqueeze(1) if outputs.shape[1] == 1 else F.one_hot(y, outputs.shape[1])
    return (2 * hot - 1).to(outputs.dtype)


def row_losses(name: str, outputs: Tensor, y: Tensor) -> Tensor:
    """`y` is class indices (rows,) or standardised targets (rows, outputs). Margins are one against the rest."""
    if y.ndim == 2:
        return (outputs - y).square().sum(dim=1)
    if name == "logistic" and outputs.shape[1] > 1:
        return F.cross_entropy(outputs, y, reduction="none")
    margins = outputs * _signs(outputs, y)
    match name:
        case "hinge":
            return torch.relu(1 - margins).sum(dim=1)
        case "squared_hinge":
            return torch.relu(1 - margins).square().sum(dim=1)
        case "squared":
            return (1 - margins).square().sum(dim=1)
        case _:
            # A sigmoid on each output, with cross-entropy: eq. 27 of Mollaysa et al.
            return F.softplus(-margins).sum(dim=1)
