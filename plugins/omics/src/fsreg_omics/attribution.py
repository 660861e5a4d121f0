"""The graph attribution prior of Erion et al. (2021), on expected gradients."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from fsreg.plugins import Context, Model, Regulariser, Rows
from fsreg_omics.configs import AttributionConfig


def expected_gradients(model: Model, x: Tensor, references: int) -> Tensor:
    """(rows, features): (x - x') times the gradient at a random point between x and another row x' of the batch.

    Of several outputs, each row explains one at random.
    """
    n, rows = len(x), torch.arange(len(x), device=x.device)
    others = x[(rows + torch.randint(1, max(n, 2), (references, n), device=x.device)) % n]
    points = torch.lerp(others, x, torch.rand_like(others[..., :1])).requires_grad_()
    outputs = model.smooth_head(model.input(points.flatten(0, 1))).unflatten(0, (references, n))
    explained = outputs[:, rows, torch.randint(outputs.shape[2], (n,), device=x.device)]
    (gradients,) = torch.autograd.grad(explained.sum(), points, create_graph=True)
    return ((x - others) * gradients).mean(dim=0)


class AttributionPrior(Regulariser):
    """phi^T L phi, where phi is each feature's mean absolute attribution in the batch."""

    ends: Tensor
    weights: Tensor

    def __init__(self, config: AttributionConfig, context: Context) -> None:
        super().__init__(config, context)
        self.references = config.references
        edges = sparse.triu(context.graph, format="coo")
        mean_degree = 2 * edges.data.sum() / len(np.union1d(*edges.coords))
        # An attribution is about a weight times a value, and `unit` is meant for squared weights.
        scale = self.strength * context.unit / mean_degree / (float(abs(context.X).mean()) or 1.0) ** 2
        self.register_buffer("ends", torch.tensor(np.array(edges.coords)).long(), persistent=False)
        self.register_buffer("weights", torch.tensor(scale * edges.data).float(), persistent=False)

    def penalty(self, model: Model, x: Rows, a: Tensor) -> Tensor:
        dense = x if isinstance(x, Tensor) else x.to_dense()
        first, second = expected_gradients(model, dense, self.references).abs().mean(dim=0)[self.ends]
        return (self.weights * (first - second).square()).sum()
