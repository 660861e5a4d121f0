"""Adam that touches only the rows of a weight matrix for which a step has a gradient."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from fsreg.inference.ldkl.simd import compiled

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8


class RowAdam(torch.optim.Optimizer):
    """Fused Adam. A sparse gradient updates its own rows and their moments, so its cost does not grow with d."""

    def __init__(self, params: Iterable[Any], lr: float) -> None:
        super().__init__(params, {"lr": lr})

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        with torch.no_grad():
            for group in self.param_groups:
                dense = []
                for weight in group["params"]:
                    if weight.grad is None:
                        continue
                    if not weight.grad.is_sparse:
                        dense.append((weight, weight.grad, *self._state(weight)))
                        continue
                    has_kernel = weight.is_cpu and weight.dtype == torch.float32
                    update = update_in_place if has_kernel else update_gathered
                    update(weight, weight.grad, *self._state(weight), group["lr"])
                if dense:
                    _fused(dense, group["lr"])
        return loss

    def _state(self, weight: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        state = self.state[weight]
        if not state:
            state["step"] = torch.zeros((), dtype=torch.float32, device=weight.device)
            state["mean"], state["square"] = torch.zeros_like(weight), torch.zeros_like(weight)
        elif state["step"].device != weight.device:
            # Loading a checkpoint leaves it on the CPU.
            state["step"] = state["step"].to(weight.device)
        if state["square"].dtype == torch.float16:
            # Squared gradients underflow in float16, and the steps then explode.
            state["mean"], state["square"] = state["mean"].float(), state["square"].float()
        return state["mean"], state["square"], state["step"]


def _fused(parameters: list[Any], lr: float) -> None:
    weights, gradients, means, squares, steps = map(list, zip(*parameters, strict=True))
    if weights[0].dtype == torch.float16:
        exact = [(weight.float(), gradient.float(), *state) for weight, gradient, *state in parameters]
        _fused(exact, lr)
        for weight, (updated, *_) in zip(weights, exact, strict=True):
            weight.copy_(updated)
        return
    options: dict[str, Any] = {"beta1": BETA1, "beta2": BETA2, "eps": EPSILON, "weight_decay": 0.0, "lr": lr}
    adam(weights, gradients, means, squares, [], steps, fused=True, amsgrad=False, maximize=False, **options)


def update_gathered(
    weight: Tensor, gradient: Tensor, mean: Tensor, square: Tensor, step: Tensor, lr: float
) -> None:
    """On any device: gather the touched rows, update them and put them back."""
    rows, position = gradient._indices()[0].unique(return_inverse=True)
    summed = weight.new_zeros(len(rows), weight.shape[1]).index_add_(0, position, gradient._values())
    wholes = weight, mean, square
    parts = [whole.index_select(0, rows) for whole in wholes]
    _fused([(parts[0], summed, *parts[1:], step)], lr)
    for whole, part in zip(wholes, parts, strict=True):
        whole.index_copy_(0, rows, part)


def update_in_place(
    weight: Tensor, gradient: Tensor, mean: Tensor, square: Tensor, step: Tensor, lr: float
) -> None:
    """On the CPU: the same in one pass over the touched rows."""
    count, rows = float(step.add_(1)), gradient._indices().numpy()[0]
    w, m, v, g = (
        tensor.detach().numpy() for tensor in (weight, mean, square, gradient._values().contiguous())
    )
    rate, correction = lr / (1 - BETA1**count), (1 - BETA2**count) ** -0.5
    _update_rows(w, m, v, g, rows, rows.argsort(), np.float32(rate), np.float32(correction))


@compiled(error_model="numpy")
def _update_rows(
    weight: Any, mean: Any, square: Any, values: Any, rows: Any, order: Any, rate: Any, correction: Any
) -> None:
    gradient = np.zeros(weight.shape[1], np.float32)
    for k in range(len(order)):
        row, value = rows[order[k]], values[order[k]]
        for unit in range(len(gradient)):
            gradient[unit] += value[unit]
        if k + 1 < len(order) and rows[order[k + 1]] == row:
            continue
        w, m, v = weight[row], mean[row], square[row]
        for unit in range(len(gradient)):
            g = gradient[unit]
            m[unit] += np.float32(1 - BETA1) * (g - m[unit])
            v[unit] += np.float32(1 - BETA2) * (g * g - v[unit])
            w[unit] -= rate * m[unit] / (np.sqrt(v[unit]) * correction + np.float32(EPSILON))
            gradient[unit] = 0
