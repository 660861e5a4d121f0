"""What keeps the ranks of a DDP fit alike, where PyTorch's wrapper does not."""

from typing import Any

import pytorch_lightning as pl
import torch
from torch import Tensor, distributed


class Lockstep(pl.Callback):
    """The wrapper takes only dense gradients from our input layer, so row-wise ones are exchanged here."""

    def setup(self, trainer: pl.Trainer, module: Any, stage: str) -> None:
        apart = {id(weight) for weight in module.first_weights()} if module.is_row_wise else set()
        self.weights = {name: weight for name, weight in module.named_parameters() if id(weight) in apart}
        module._ddp_params_and_buffers_to_ignore = list(self.weights)
        # The model's running statistics. The wrapper would send every buffer at every step, graphs included.
        model = module.objective.model
        self.statistics = model.state_dict().keys() & {
            name for name, buffer in model.named_buffers() if buffer.is_floating_point()
        }

    def on_before_optimizer_step(self, trainer: pl.Trainer, module: Any, optimiser: Any) -> None:
        for name in self.weights:
            weight = module.get_parameter(name)
            if weight.grad is not None:
                weight.grad = mean_over_ranks(weight.grad)
        for name in sorted(self.statistics):
            buffer = module.objective.model.get_buffer(name)
            buffer.copy_(mean_over_ranks(buffer))


def mean_over_ranks(tensor: Tensor) -> Tensor:
    """A sparse gradient travels as its rows, padded to one length, since NCCL reduces only dense tensors."""
    count = distributed.get_world_size()
    if not tensor.is_sparse:
        mean = tensor / count
        distributed.all_reduce(mean)
        return mean
    tensor = tensor.coalesce()
    rows, values = tensor.indices()[0], tensor.values() / count
    lengths = [int(length) for length in _gathered(rows.new_tensor([len(rows)]), [1] * count)]
    return torch.sparse_coo_tensor(
        _gathered(rows, lengths)[None], _gathered(values, lengths), tensor.shape, check_invariants=False
    )


def _gathered(tensor: Tensor, lengths: list[int]) -> Tensor:
    padded = tensor.new_zeros(max(*lengths, 1), *tensor.shape[1:])
    padded[: len(tensor)] = tensor
    parts = [torch.empty_like(padded) for _ in lengths]
    distributed.all_gather(parts, padded)
    return torch.cat([part[:length] for part, length in zip(parts, lengths, strict=True)])
