"""Adam that touches only the rows of a weight matrix for which a step has a gradient."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam


class RowAdam(torch.optim.Optimizer):
    """Fused Adam. A sparse gradient updates its own rows and their moments, so its cost does not grow with d."""

    def __init__(self, params: Iterable[Any], lr: float) -> None:
        super().__init__(params, {"lr": lr})

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        with torch.no_grad():
            for group in self.param_groups:
                self._update([p for p in group["params"] if p.grad is not None], group["lr"])
        return loss

    def _update(self, parameters: list[Any], lr: float) -> None:
        columns: list[list[Tensor]] = [[], [], [], [], []]
        gathered = []
        for parameter in parameters:
            state = self.state[parameter]
            if not state:
                state["step"] = torch.zeros((), dtype=torch.float32, device=parameter.device)
                state["mean"], state["square"] = torch.zeros_like(parameter), torch.zeros_like(parameter)
            tensors, gradient = [parameter, state["mean"], state["square"]], parameter.grad
            if gradient.is_sparse:
                rows, gradient = _summed_by_row(gradient)
                parts = [tensor.index_select(0, rows) for tensor in tensors]
                gathered.append((rows, tensors, parts))
                tensors = parts
            for column, tensor in zip(columns, [*tensors, gradient, state["step"]], strict=True):
                column.append(tensor)
        weights, means, squares, gradients, steps = columns
        options: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0.0}
        adam(
            weights,
            gradients,
            means,
            squares,
            [],
            steps,
            fused=True,
            amsgrad=False,
            maximize=False,
            lr=lr,
            **options,
        )
        for rows, tensors, parts in gathered:
            for tensor, part in zip(tensors, parts, strict=True):
                tensor.index_copy_(0, rows, part)


def _summed_by_row(gradient: Tensor) -> tuple[Tensor, Tensor]:
    rows, position = gradient._indices()[0].unique(return_inverse=True)
    values = gradient._values()
    return rows, values.new_zeros(len(rows), values.shape[1]).index_add_(0, position, values)
