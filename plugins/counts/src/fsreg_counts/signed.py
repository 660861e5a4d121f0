"""`reg=signed`: a penalty on effects that go against their known sign."""

import torch
from torch import Tensor

from fsreg.plugins import Context, Model, Regulariser, Rows
from fsreg_counts.configs import SignedConfig


class Signed(Regulariser):
    signs: Tensor
    is_penalised: Tensor

    def __init__(self, config: SignedConfig, context: Context) -> None:
        super().__init__(config, context)
        self.weight, self.factor = self.strength * context.unit, config.factor
        self.register_buffer(
            "signs", torch.tensor(context.prior.forms["signs"].values).float(), persistent=False
        )
        self.register_buffer("is_penalised", torch.tensor(~context.prior.free), persistent=False)

    def penalty(self, model: Model, x: Rows, a: Tensor) -> Tensor:
        """A feature's effect on a row is the derivative of the row's last output by that feature."""
        rows = (x if isinstance(x, Tensor) else x.to_dense()).detach().requires_grad_()
        (effects,) = torch.autograd.grad(
            model.smooth_head(model.input(rows))[:, -1].sum(), rows, create_graph=True
        )
        costs = (
            effects.square() * self.is_penalised + self.factor * (effects * self.signs).clamp_max(0).square()
        )
        return self.weight * costs.sum(dim=1).mean()
