"""The stochastic penalty (Mollaysa et al. 2017, eq. 10).

The input layer of x + l_i e_i + l_j e_j is a + l_i w_i + l_j w_j, so only the head runs again.
"""

from torch import Tensor

from fsreg.models.base import Model
from fsreg.models.input_layer import InputLayer, Rows
from fsreg.regularisers.base import Context
from fsreg.regularisers.configs import StochasticConfig
from fsreg.regularisers.pairs import Head, PairPenalty, Pairs


def draw_steps(like: Tensor, p: int, c: float) -> Tensor:
    """(rows, p, 2, 2): [[l_i, l_j], [l'_i, l'_j]] in [-c, c], with equal sums (eq. 1).

    The two are c apart about a uniform centre. A move of random size would add to the gradient's variance,
    which Adam answers with shorter steps.
    """
    centre = like.new_empty(len(like), p, 1, 2).uniform_(-c / 2, c / 2)
    return centre + like.new_tensor([[c / 2, -c / 2], [-c / 2, c / 2]])


def squared_changes(head: Head, a: Tensor, layer: InputLayer, ends: Tensor, steps: Tensor) -> Tensor:
    """(rows, p): |f(x + l_i e_i + l_j e_j) - f(x + l'_i e_i + l'_j e_j)|^2 for the pairs `ends` (rows, p, 2)."""
    moves = layer.moves(ends.unsqueeze(2).expand_as(steps).reshape(-1, 2), steps.reshape(-1, 2))
    moved = moves.unflatten(0, (len(a), -1)) + a.unsqueeze(1)
    first, second = head(moved.flatten(0, 1)).unflatten(0, steps.shape[:3]).unbind(dim=2)
    return (first - second).square().sum(dim=2)


def stochastic_penalty(head: Head, a: Tensor, layer: InputLayer, pairs: Pairs, p: int, c: float) -> Tensor:
    """An unbiased estimate of the mean over rows of the sum over pairs in eq. 10, from p pairs for each row."""
    ends = pairs.draw(len(a), p)
    steps = draw_steps(a, p, c) * pairs.scale.take(ends).unsqueeze(2).to(a.dtype)
    return squared_changes(head, a, layer, ends, steps).mean() * pairs.total


class Stochastic(PairPenalty):
    def __init__(self, config: StochasticConfig, context: Context) -> None:
        super().__init__(config, context)
        self.p, self.c, self.sum_over = config.p, config.c, config.sum_over
        if config.relative:
            self.c *= context.typical_value
            self.weight /= self.c**2

    def penalty(self, model: Model, x: Rows, a: Tensor) -> Tensor:
        weight = self.weight * (len(a) * self.p / self.pairs.total if self.sum_over == "drawn" else 1)
        return stochastic_penalty(self.head(model), a, model.input, self.pairs, self.p, self.c) * weight
