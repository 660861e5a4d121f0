"""One training step beside textbook PyTorch: Classic, 100 hidden units, batches of 20.

    python benchmarks/step.py time     # milliseconds for a step, on one thread
    python benchmarks/step.py error    # the test error that each form reaches in the same number of steps

The textbook forms take dense rows, default Adam, vmap of jacrev with a sparse L, and perturbed rows that are really
built. Both sides have the same rows, graph, initial weights, strength and learning rates.
"""

import argparse
import copy
import statistics
import time
from collections.abc import Callable

import numpy as np
import torch
from corpora import corpus, data_file, word2vec
from torch.func import functional_call, jacrev, vmap

from fsreg.data.dataset import Dataset
from fsreg.models.input_layer import as_rows
from fsreg.regularisers.stochastic import draw_steps
from fsreg.search.knowledge import Knowledge
from fsreg.search.workspace import Workspace
from fsreg.settings import Settings
from fsreg.similarity.laplacian import laplacian
from fsreg.training.fit import fit
from fsreg.training.module import FSRegModule
from fsreg.training.problem import Problem, Spec

CPU, STRENGTH, STEPS = torch.device("cpu"), 0.01, 600
Step = Callable[[int], None]


def settings_for(reg: str, seed: int = 0) -> Settings:
    # No stop words, no rare words and no unseen ones, which leaves about as many as the paper's 7,628.
    vocabulary = {"stop_words": data_file("text/smart_stopwords.txt"), "min_count": 5, "max_words": 0}
    options = {
        "task": "classification",
        "model": "mlp",
        "reg": reg,
        "reg.strength": STRENGTH,
        "batch_size": 20,
    }
    options |= {"side": "vectors", "side.path": word2vec(), "trainer.max_steps": STEPS, "seed": seed}
    return Settings.from_options(options | {"preprocess": vocabulary})


def module_for(reg: str, problem: Problem, seed: int = 0) -> FSRegModule:
    torch.manual_seed(seed)
    settings = settings_for(reg, seed)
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
    penalty = penalty[module.spec.reg.name](net, part)

    def step(i: int) -> None:
        epoch, index = divmod(i, len(module.batches))
        rows = module.batches.order(epoch)[20 * index : 20 * index + 20]
        optimiser.zero_grad()
        (torch.nn.functional.cross_entropy(net(X[rows]), y[rows]) + penalty(X[rows])).backward()
        optimiser.step()
        decay.step()

    return step, lambda x: net(x.to_dense())


def analytical(net, part):
    L = laplacian(part.graph, normalised=True).tocoo()
    L = torch.sparse_coo_tensor(
        np.stack(L.coords), L.data, L.shape, dtype=torch.float32, check_invariants=True
    )
    L = L.coalesce()
    jacobians = vmap(
        jacrev(lambda weights, row: functional_call(net, weights, row), argnums=1), in_dims=(None, 0)
    )

    def penalty(x):
        J = jacobians(dict(net.named_parameters()), x).flatten(0, 1).T
        return part.weight * (J * torch.sparse.mm(L, J)).sum() / len(x)

    return penalty


def stochastic(net, part):
    def penalty(x):
        ends = part.pairs.draw(len(x), part.p)
        steps = draw_steps(x, part.p, part.c) * part.pairs.scale[ends].unsqueeze(2).float()
        first, second = (
            net(x[:, None].repeat(1, part.p, 1).scatter_add_(2, ends, s)) for s in steps.unbind(2)
        )
        return part.weight * part.pairs.total * (first - second).square().sum(dim=2).mean()

    return penalty


def timings(problem: Problem) -> None:
    print(
        "| ms for a step | textbook | fsreg | ratio | fsreg inside Lightning |\n| --- | --- | --- | --- | --- |"
    )
    for reg in ("none", "stochastic", "analytical"):
        steps, times = [form(module_for(reg, problem))[0] for form in (textbook, seam)], ([], [])
        # In turns, so that a slow moment of the machine falls on both. The first turn warms up.
        for turn in range(6):
            for step, taken in zip(steps, times, strict=True):
                start = time.perf_counter()
                for i in range(15):
                    step(15 * turn + i)
                taken.append((time.perf_counter() - start) / 15 * 1000)
        slow, fast = (statistics.median(taken[1:]) for taken in times)
        spec, start = module_for(reg, problem).spec, time.perf_counter()
        fit(spec, problem)
        whole = (time.perf_counter() - start) / STEPS * 1000
        print(f"| {reg} | {slow:.2f} | {fast:.2f} | {slow / fast:.1f} | {whole:.2f} |", flush=True)


def errors(problem: Problem, X, y: np.ndarray, seeds: int) -> None:
    print("| % test error | textbook | fsreg |\n| --- | --- | --- |")
    for reg in ("none", "stochastic", "analytical"):
        wrong = np.zeros(2)
        for seed in range(seeds):
            for side, form in enumerate((textbook, seam)):
                step, net = form(module_for(reg, problem, seed))
                for i in range(STEPS):
                    step(i)
                wrong[side] += 100 * np.mean(net(as_rows(X)).argmax(dim=1).numpy() != y) / seeds
        print(f"| {reg} | {wrong[0]:.2f} | {wrong[1]:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["time", "error"])
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    (train, test), settings = corpus("classic"), settings_for("analytical")
    data = Dataset(train["text"].to_numpy(object), train["label"].to_numpy(str))
    space = Workspace(data, settings, Knowledge.of(settings, data))
    problem = space.problem(settings.preprocess, (1.0,), space.everything)
    print(f"{problem.train.X.shape[1]:,} words, {problem.prior.graph.nnz // 2:,} edges")
    if arguments.measure == "time":
        import fsreg.training.lightning  # noqa: F401 (so that no import is timed)

        timings(problem)
    else:
        X = space.prepared(settings.preprocess, space.everything)[0].transform(
            space.featuriser.transform(test["text"])
        )
        errors(problem, X, space.target.encode(test["label"].to_numpy(str)), arguments.seeds)


if __name__ == "__main__":
    main()
