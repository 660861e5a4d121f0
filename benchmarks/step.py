"""One training step beside textbook PyTorch: Classic, 100 hidden units, batches of 20.

    python benchmarks/step.py time     # milliseconds for a step, on one thread
    python benchmarks/step.py error    # the test error that each form reaches in the same number of steps
    python benchmarks/step.py growth   # how little a step depends on the features that it does not touch

The textbook forms take dense rows, default Adam, vmap of jacrev with a sparse L, and perturbed rows that are really
built; for the paper's heat graph, L is dense.
Both sides have the same rows, graph, initial weights, strength and learning rates.
"""

import argparse
import copy
from collections.abc import Callable
from dataclasses import replace
from timeit import timeit

import numpy as np
import torch
from corpora import corpus, data_file, word2vec
from scipy import sparse
from torch.func import functional_call, jacrev, vmap

from fsreg.data.dataset import Dataset
from fsreg.models.input_layer import as_rows
from fsreg.priors.laplacian import laplacian, with_unit_degree
from fsreg.priors.prior import Prior
from fsreg.regularisers.stochastic import draw_steps
from fsreg.search.knowledge import Knowledge
from fsreg.search.workspace import Workspace
from fsreg.settings import Settings
from fsreg.training.fit import fit
from fsreg.training.module import FSRegModule
from fsreg.training.problem import Problem, Spec

CPU, STRENGTH, STEPS = torch.device("cpu"), 0.01, 600
Step = Callable[[int], None]
# Each is a regulariser and a similarity.
CASES = {
    "none": ("none", "knn"),
    "stochastic": ("stochastic", "knn"),
    "analytical": ("analytical", "knn"),
    "heat": ("analytical", "heat"),
}


def settings_for(case: str, seed: int = 0) -> Settings:
    # No stop words, no rare words and no unseen ones, which leaves about as many as the paper's 7,628.
    vocabulary = {"stop_words": data_file("text/smart_stopwords.txt"), "min_count": 5, "max_words": 0}
    options = {
        "task": "classification",
        "model": "mlp",
        "reg": CASES[case][0],
        "similarity": CASES[case][1],
        "reg.strength": STRENGTH,
        "batch_size": 20,
    }
    options |= {"side": "vectors", "side.path": word2vec(), "trainer.max_steps": STEPS, "seed": seed}
    return Settings.from_options(options | {"preprocess": vocabulary})


def module_for(case: str, problem: Problem, seed: int = 0) -> FSRegModule:
    torch.manual_seed(seed)
    settings = settings_for(case, seed)
    return FSRegModule(Spec(settings.model, settings.reg, settings), problem, lambda _: None)


def seam(module: FSRegModule) -> tuple[Step, Callable]:
    optimiser = module.configure_optimizers()

    def step(i: int) -> None:
        optimiser.zero_grad()
        module.loss_at(i, *divmod(i, len(module.batches)), optimiser).backward()
        optimiser.step()

    return step, module.objective.model


def textbook(module: FSRegModule) -> tuple[Step, Callable]:
    model, X = module.objective.model, torch.tensor(module.problem.train.X.toarray())
    y, first = torch.tensor(module.problem.train.y), torch.nn.Linear(X.shape[1], 100)
    first.load_state_dict({"weight": model.input.weight.T, "bias": model.input.bias})
    net = torch.nn.Sequential(first, torch.nn.Tanh(), copy.deepcopy(model.layers[0]))
    rates = [group["lr"] for group in module.configure_optimizers().param_groups]
    groups = [first.weight], [first.bias, *net[2].parameters()]
    optimiser = torch.optim.Adam(
        [{"params": group, "lr": lr} for group, lr in zip(groups, rates, strict=True)]
    )
    decay = torch.optim.lr_scheduler.LambdaLR(optimiser, module.schedule.rate)
    part = next(iter(module.objective.regularisers.parts), None)
    penalty = {"none": lambda *_: lambda x: 0, "analytical": analytical, "stochastic": stochastic}
    penalty = penalty[module.spec.reg.name](net, part, module.problem.prior.graph)

    def step(i: int) -> None:
        epoch, index = divmod(i, len(module.batches))
        rows = module.batches.order(epoch)[20 * index : 20 * index + 20]
        optimiser.zero_grad()
        (torch.nn.functional.cross_entropy(net(X[rows]), y[rows]) + penalty(X[rows])).backward()
        optimiser.step()
        decay.step()

    return step, lambda x: net(x.to_dense())


def analytical(net, part, graph):
    L = torch.tensor(laplacian(with_unit_degree(graph), normalised=True).astype(np.float32).toarray())
    if graph.nnz < 0.1 * L.numel():
        L = L.to_sparse()
    jacobians = vmap(
        jacrev(lambda weights, row: functional_call(net, weights, row), argnums=1), in_dims=(None, 0)
    )

    def penalty(x):
        J = jacobians(dict(net.named_parameters()), x).flatten(0, 1).T
        return part.weight * (J * (L @ J)).sum() / len(x)

    return penalty


def stochastic(net, part, _):
    def penalty(x):
        ends = part.pairs.draw(len(x), part.p)
        steps = draw_steps(x, part.p, part.c) * part.pairs.scale[ends].unsqueeze(2).float()
        first, second = (
            net(x[:, None].repeat(1, part.p, 1).scatter_add_(2, ends, s)) for s in steps.unbind(2)
        )
        return part.weight * part.pairs.total * (first - second).square().sum(dim=2).mean()

    return penalty


def timings(case: str, problem: Problem) -> str:
    steps = [form(module_for(case, problem))[0] for form in (textbook, seam)]
    spec, times = module_for(case, problem).spec, []
    # In turns, so that a slow moment of the machine falls on all three. The first turn warms up.
    for turn in range(6):
        counts = (2 if case == "heat" else 30), STEPS // 6
        times.append(
            [
                timeit(lambda: [step(turn * count + i) for i in range(count)], number=1) / count  # noqa: B023
                for step, count in zip(steps, counts, strict=True)
            ]
            + [timeit(lambda: fit(spec, problem), number=1) / STEPS]
        )
    slow, fast, whole = 1000 * np.median(times[1:], axis=0)
    return f"textbook {slow:.2f} ms, fsreg {fast:.2f} ms ({slow / fast:.1f}x), a whole fit's {whole:.2f} ms"


def errors(case: str, problem: Problem, X, y: np.ndarray, seeds: int) -> str:
    wrong = np.zeros(2)
    for seed in range(seeds):
        for side, form in enumerate((textbook, seam)):
            step, net = form(module_for(case, problem, seed))
            for i in range(STEPS):
                step(i)
            wrong[side] += 100 * np.mean(net(as_rows(X)).argmax(dim=1).numpy() != y) / seeds
    return f"textbook {wrong[0]:.2f}%, fsreg {wrong[1]:.2f}%"


def widened(problem: Problem, times: int) -> Problem:
    """The same rows among so many copies of the features and their graph."""
    X, graph = problem.train.X.copy(), sparse.block_diag([problem.prior.graph] * times, format="csr")
    X.resize(len(problem.train), graph.shape[0])
    prior = Prior(np.tile(problem.prior.free, times), graph)
    return replace(problem, train=replace(problem.train, X=X), prior=prior)


def growth(case: str, problem: Problem) -> str:
    steps = [seam(module_for(case, widened(problem, times)))[0] for times in (1, 30)]
    times = [[timeit(lambda: [step(i) for i in range(100)], number=1) for step in steps] for _ in range(6)]  # noqa: B023
    narrow, wide = 10 * np.median(times[1:], axis=0)
    return f"{narrow:.2f} ms, with 30 times the features {wide:.2f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["time", "error", "growth"])
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    train, test = corpus("classic")
    data = Dataset(train["text"].to_numpy(object), train["label"].to_numpy(str))
    for case in arguments.cases:
        settings = settings_for(case)
        space = Workspace(data, settings, Knowledge.of(settings, data))
        problem = space.problem(settings.preprocess, (1.0,), space.everything)
        if arguments.measure == "error":
            steps = space.prepared(settings.preprocess, space.everything)[0]
            X, y = steps.transform(space.featuriser.transform(test["text"])), test["label"].to_numpy(str)
            found = errors(case, problem, X, space.task.encode(y), arguments.seeds)
        elif arguments.measure == "time":
            found = timings(case, problem)
        else:
            found = "too large to copy" if case == "heat" else growth(case, problem)
        size = f"{problem.train.X.shape[1]:,} words, {problem.prior.graph.nnz // 2:,} edges"
        print(f"{case} ({size}): {found}", flush=True)


if __name__ == "__main__":
    main()
