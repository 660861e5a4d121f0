"""The training losses, for each row."""

import math

import torch
from scipy import optimize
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


def error_rate(outputs: Tensor, y: Tensor, weights: Tensor) -> float:
    predicted = outputs[:, 0] > 0 if outputs.shape[1] == 1 else outputs.argmax(dim=1)
    return float((predicted != y).to(weights.dtype) @ weights) / len(y)


def tempered_brier(outputs: Tensor, y: Tensor, weights: Tensor) -> float:
    """The mean Brier score of the outputs, multiplied by whichever factor suits them best."""
    logits = F.pad(outputs, (1, 0)) if outputs.shape[1] == 1 else outputs
    gaps = logits - logits.amax(dim=1, keepdim=True)
    gaps, hot = gaps / gaps.std().clamp_min(1e-30), F.one_hot(y, logits.shape[1])

    def brier(log_factor: float) -> float:
        probabilities = (gaps * math.exp(log_factor)).clamp_min(-40).softmax(dim=1)
        return float((probabilities - hot).square().sum(dim=1) @ weights) / len(y)

    return float(optimize.minimize_scalar(brier, bounds=(-3, 3), options={"xatol": 0.03}).fun)
