"""The small data sets of the recorded runs. `RandomState` is used because NumPy never changes its stream."""

import numpy as np
import pandas as pd
from scipy import sparse

GROUP = np.arange(12) % 4
NAMES = [f"g{i}" for i in range(12)]
GOOD, BAD, OTHER = ["good", "great", "fine", "très"], ["bad", "awful", "poor"], ["film", "plot", "cast"]


def table():
    """60 rows of 12 features in four groups, with a target for each task and a column for each role."""
    rng = np.random.RandomState(0)
    X = rng.normal(size=(60, 12)).round(3)
    age = rng.randint(20, 80, 60)
    first = X @ np.array([1, -1, 0.5, 0])[GROUP] + (age - 50) / 30 + rng.normal(size=60)
    second = X @ np.array([0, 0.5, 1, -1])[GROUP] + rng.normal(size=60)
    return pd.DataFrame(X, columns=NAMES).assign(
        two=np.where(first > 0, "yes", "no"),
        three=np.array(["low", "middle", "high"])[np.digitize(first, [-1, 1])],
        value=(100 + 5 * first).round(3),
        second=second.round(3),
        age=age,
        site=rng.choice(["north", "south"], 60),
        weight=rng.uniform(0.5, 2, 60).round(2),
        family=np.arange(60) // 3,
        id=[f"row{i}" for i in range(60)],
    )


def vectors():
    return pd.DataFrame(np.eye(4)[GROUP] + np.random.RandomState(1).normal(0, 0.1, (12, 4)), NAMES).round(3)


def graph():
    return sparse.csr_array((GROUP[:, None] == GROUP) - np.eye(12))


def documents():
    rng = np.random.RandomState(2)
    labels = np.array(["pos", "neg"] * 24)
    words = {"pos": GOOD * 3 + BAD + OTHER * 2, "neg": BAD * 3 + GOOD + OTHER * 2}
    return pd.DataFrame(
        {"text": [" ".join(rng.choice(words[y], rng.randint(4, 9))) for y in labels], "label": labels}
    )


def word_vectors():
    """The words of the documents, and two that none of them has."""
    kinds = [[*GOOD, "superb"], [*BAD, "dire"], OTHER]
    rows = np.repeat(np.eye(3, 5), [len(kind) for kind in kinds], axis=0)
    noise = np.random.RandomState(3).normal(0, 0.15, rows.shape)
    return pd.DataFrame(rows + noise, [word for kind in kinds for word in kind]).round(3)


def spectra():
    X = np.random.RandomState(4).normal(size=(50, 15)).cumsum(axis=1).round(3)
    return pd.DataFrame(X, columns=[str(900 + 2 * i) for i in range(15)]).assign(
        y=X[:, 9] - X[:, 4] + X[:, 0] ** 2
    )


def circles():
    X = np.random.RandomState(5).normal(size=(160, 2)).round(3)
    return pd.DataFrame(X, columns=["a", "b"]).assign(label=(np.hypot(*X.T) > 1.1).astype(int))


def large_sparse():
    """Too many cells for ridge's closed form, so that conjugate gradients solve it."""
    rng = np.random.RandomState(6)
    rows, columns = np.repeat(np.arange(3000), 5), (20_000 * rng.uniform(size=15_000) ** 6).astype(int)
    X = sparse.csr_array((rng.normal(size=15_000), (rows, columns)), shape=(3000, 20_000))
    return X, X @ rng.normal(size=20_000) + rng.normal(size=3000)


def write_files(folder):
    """Everything that the recorded commands read."""
    rows = table()
    for target in ("two", "three", "value"):
        rows[[*NAMES, target]].rename(columns={target: "label"}).to_csv(folder / f"{target}.csv", index=False)
    rows[[*NAMES, "value", "second"]].to_csv(folder / "values.csv", index=False)
    with_gaps = rows.assign(g3=rows.g3.mask(rows.index % 7 == 3))
    with_gaps.drop(columns=["three", "value", "second"]).to_csv(folder / "roles.csv", index=False)
    for name, frame in {"documents": documents(), "spectra": spectra(), "circles": circles()}.items():
        frame.to_csv(folder / f"{name}.csv", index=False)
    vectors().to_csv(folder / "vectors.csv", index_label="name")
    word_vectors().to_csv(folder / "words.txt", sep=" ", header=False)
    pd.DataFrame({"name": NAMES, "kind": np.array(list("abcd"))[GROUP], "size": np.arange(12) ** 2}).to_csv(
        folder / "attributes.csv", index=False
    )
    members = [[name for name, group in zip(NAMES, GROUP, strict=True) if group == i] for i in range(4)]
    lines = {
        "sets.gmt": [
            "\t".join([f"set{i}", "a set", *names]) for i, names in enumerate([*members, NAMES[:3]])
        ],
        "edges.csv": ["source,target,score", *(f"g{i},g{i + 4},{0.5 + i / 20}" for i in range(8))],
        "heights.txt": [f"{name} {i * i}" for i, name in enumerate("abcde")],
        "unlabelled.txt": ["a superb cast", "a dire plot"],
        "rows.libsvm": [
            " ".join([str(int(label == "yes")), *(f"{j + 1}:{x}" for j, x in enumerate(row) if abs(x) > 0.5)])
            for row, label in zip(rows[NAMES].to_numpy(), rows.two, strict=True)
        ],
    }
    for name, text in lines.items():
        (folder / name).write_text("\n".join(text) + "\n", encoding="utf-8")
