import numpy as np
import torch
from scipy import sparse
from torch import nn
from torch.nn.utils import parametrize

from fsreg import FsregError
from fsreg.plugins import (
    Dataset,
    InputLayer,
    Model,
    NamedSource,
    Prior,
    Regulariser,
    SideInfo,
    Source,
    open_text,
)


def waves(config, seed):
    X = np.random.RandomState(seed).normal(size=(config.rows, 6))
    return Dataset(X, (X @ np.linspace(-1, 1, 6) > 0).astype(int), tuple("abcdef"), ("label",))


class Alphabet(Source):
    # The release's `Source` has no constructor, so its subclasses never call one.
    def __init__(self, config, own):
        self.name = config.name

    def describe(self, names, X):
        return SideInfo(np.ones(len(names), bool), source=self.name, other={"order": np.argsort(names)})


class Heights(NamedSource):
    def look_up(self, names):
        with open_text(self.config.file) as file:
            lines = [line.split() for line in file]
        if not lines:
            raise FsregError(f"{self.config.file} is empty.")
        links = self.match(names, [name for name, _ in lines])
        vectors = links @ np.array([[float(height)] for _, height in lines])
        return SideInfo(np.diff(links.indptr) > 0, vectors.astype(np.float32), "euclidean")


def chain(config, info):
    order = [i for i in info.other["order"] if info.known[i]]
    graph = sparse.csr_array((np.ones(len(order) - 1), (order[:-1], order[1:])), shape=info.known.shape * 2)
    return graph + graph.T


class Spread(nn.Module):
    def __init__(self, prior):
        super().__init__()
        graph = torch.tensor(prior.graph.toarray()).float()
        self.register_buffer(
            "spread", torch.eye(len(graph)) + graph / graph.sum(dim=1).max(), persistent=False
        )

    def forward(self, weight):
        return self.spread @ weight


class Smoothed(Model):
    def __init__(self, config, shape):
        super().__init__()
        self.input = InputLayer(shape.n_features, config.units, spread=0.1 / shape.row_norm)
        self.output = nn.Linear(config.units, shape.n_outputs)
        if shape.prior is not None:
            given = shape.prior
            halved = Prior(given.free, given.graph / 2, vectors=given.vectors, sets=given.sets)
            parametrize.register_parametrization(self.input, "weight", Spread(halved))

    def head(self, a):
        return self.output(a.tanh())


def predictor(config, weights, n_features, n_outputs):
    def predict(X):
        hidden = np.tanh(X @ weights["input.weight"] + weights["input.bias"])
        return hidden @ weights["output.weight"].T + weights["output.bias"]

    return predict


def sequential(config, shape):
    return nn.Sequential(
        nn.Linear(shape.n_features, config.width), nn.Tanh(), nn.Linear(config.width, shape.n_outputs)
    )


class Shrink(Regulariser):
    def penalty(self, model, x, a):
        return self.strength * a.square().mean()


class Fused(Regulariser):
    def __init__(self, config, context):
        super().__init__(config, context)
        assert context.prior.graph is context.graph
        assert context.X.shape[1] == context.graph.shape[0]
        self.power, self.scale = config.power, self.strength * context.unit
        ends = np.array(sparse.triu(context.graph, format="coo").coords)
        self.register_buffer("ends", torch.tensor(ends).long(), persistent=False)

    def penalty(self, model, x, a):
        first, second = model.input.weight[self.ends]
        return self.scale * (first - second).abs().pow(self.power).sum()
