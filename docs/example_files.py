"""Write the small, made-up files that the manual's examples read: python docs/example_files.py FOLDER"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

TOPICS = {
    "kitchen": "kettle pan knife oven blender toaster whisk wok bowl spoon fork ladle grater teapot mixer grill",
    "music": "guitar album song drums piano chorus violin melody singer gig tempo lyrics band vinyl flute choir",
    "garden": "spade hose seeds lawn hedge compost rake tulip mower weeds soil shears roses trowel shrub mulch",
}
COMMON = "the this was is very good poor bought arrived works price again quite really would after"


def text(folder: Path, rng: np.random.Generator) -> None:
    """Reviews so short that most of a new one's topic words are new too, and vectors that cluster by topic."""
    words = {topic: listed.split() for topic, listed in TOPICS.items()}
    labels = list(words) * 20
    texts = [
        " ".join(rng.permutation([rng.choice(words[label]), *rng.choice(COMMON.split(), 6)]))
        for label in labels
    ]
    table = pd.DataFrame({"id": range(1, len(labels) + 1), "topic": labels, "text": texts})
    table[:45].to_csv(folder / "reviews.tsv", sep="\t", index=False)
    table[45:].drop(columns="topic").to_csv(folder / "new-reviews.tsv", sep="\t", index=False)
    for row in table.itertuples():
        path = folder / "reviews" / ("train" if row.id <= 45 else "test") / row.topic / f"{row.id}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(row.text)
    groups = [*words.values(), COMMON.split()]
    vectors = np.repeat(rng.normal(size=(4, 20)), 16, axis=0) + rng.normal(0, 0.4, (64, 20))
    pd.DataFrame(vectors.round(3), np.ravel(groups)).to_csv(
        folder / "word-vectors.txt", sep=" ", header=False
    )


def more_reviews(folder: Path, rng: np.random.Generator) -> None:
    """Longer reviews without labels, in which a topic's words occur together, and two words for each topic."""
    words = [listed.split() for listed in TOPICS.values()] * 100
    texts = [
        " ".join(rng.permutation([*rng.choice(own, 4), *rng.choice(COMMON.split(), 5)])) for own in words
    ]
    pd.DataFrame({"text": texts}).to_csv(folder / "more-reviews.tsv", sep="\t", index=False)
    keywords = {"label": list(TOPICS), "text": [" ".join(own[:2]) for own in words[:3]]}
    pd.DataFrame(keywords).to_csv(folder / "keywords.csv", index=False)


def genes(folder: Path, rng: np.random.Generator) -> None:
    """Expression of 300 genes in 20 pathways, the first of which is changed in patients who relapse."""
    names, relapsed = np.array([f"GENE{i}" for i in range(1, 301)]), np.arange(70) % 2
    logs = rng.normal(size=(70, 300)) + rng.normal(5, 1, 300)
    logs[:, :15] += 0.6 * relapsed[:, None]
    table = pd.DataFrame(np.exp(logs).round(1), columns=names)
    table.insert(0, "patient", [f"P{i:02}" for i in range(1, 71)])
    table.insert(1, "status", np.where(relapsed, "relapse", "remission"))
    table.insert(2, "age", rng.integers(30, 80, 70))
    table[:60].to_csv(folder / "genes.csv", index=False)
    table[60:].drop(columns="status").to_csv(folder / "new-patients.csv", index=False)
    table[:60].set_index("patient")[names].T.to_csv(folder / "expression.tsv", sep="\t", index_label="gene")
    table[:60][["patient", "status"]].to_csv(folder / "clinical.csv", index=False)
    pathways = names.reshape(20, 15)
    lines = ["\t".join([f"pathway_{i}", "made up", *members]) + "\n" for i, members in enumerate(pathways, 1)]
    (folder / "pathways.gmt").write_text("".join(lines))
    edges = {"from": names, "to": np.roll(pathways, 1, axis=1).ravel()}
    pd.DataFrame(edges).to_csv(folder / "edges.csv", index=False)


def cohorts(folder: Path, rng: np.random.Generator) -> None:
    """More patients like those of `genes`: from the same laboratory, and from studies on other platforms."""
    table = pd.read_csv(folder / "genes.csv")
    names = table.columns[3:]
    levels = np.log(table[names][table["status"] == "remission"]).mean().to_numpy()

    def cohort(name: str, relapsed: np.ndarray, gain: Any = 1.0) -> pd.DataFrame:
        logs = rng.normal(size=(len(relapsed), 300)) + levels + 0.6 * np.outer(relapsed, np.arange(300) < 15)
        clinical = {
            "patient": [f"{name}{i}" for i in range(len(relapsed))],
            "status": np.where(relapsed, "relapse", "remission"),
            "age": rng.integers(30, 80, len(relapsed)),
        }
        return pd.DataFrame(clinical).join(pd.DataFrame((gain * np.exp(logs)).round(1), columns=names))

    # The first draws of this seed made `genes`, and must not come again.
    rng = np.random.default_rng(1)
    cohort("V", np.arange(80) % 2, rng.uniform(2, 9, 300)).to_csv(folder / "validation.csv", index=False)
    cohort("L", np.arange(30) % 5 == 0).to_csv(folder / "local-patients.csv", index=False)
    studies = [cohort(name, np.arange(30) % 2, rng.uniform(1, 4, 300)).assign(study=name) for name in "ABC"]
    pd.concat(studies).to_csv(folder / "studies.csv", index=False)


def earlier_study(folder: Path, rng: np.random.Generator) -> None:
    """An earlier study of 200 patients on arrays, and a new one of 100 with counts. 30 of 2,000 genes matter."""
    names, effects = [f"GENE{i}" for i in range(1, 2001)], np.zeros(2000)
    effects[rng.choice(2000, 30, replace=False)] = rng.choice([-0.6, 0.6], 30)
    levels = rng.normal(5, 1, 2000)
    is_case, responds = np.arange(200) % 2 == 1, np.arange(100) % 2 == 1
    arrays = pd.DataFrame(
        rng.normal(size=(200, 2000)) + np.outer(is_case, effects) + levels + 3, columns=names
    )
    arrays.round(2).assign(label=np.where(is_case, "case", "control")).to_csv(
        folder / "earlier.csv", index=False
    )
    t, p = stats.ttest_ind(arrays[is_case], arrays[~is_case])
    results = {"logFC": arrays[is_case].mean() - arrays[~is_case].mean(), "AveExpr": arrays.mean(), "t": t}
    results |= {"P.Value": p, "adj.P.Val": stats.false_discovery_control(p)}
    pd.DataFrame(results).sort_values("P.Value").to_csv(folder / "earlier-limma.csv", float_format="%.4g")
    counts = rng.poisson(np.exp(rng.normal(size=(100, 2000)) + np.outer(responds, effects) + levels))
    pd.DataFrame(counts, columns=names).assign(label=responds.astype(int)).to_csv(
        folder / "cohort.csv", index=False
    )


def assays(folder: Path, rng: np.random.Generator) -> None:
    """Counts and copy numbers of 40 genes from two hospitals. Ten patients have no copy numbers."""
    names, ill = [f"GENE{i}" for i in range(1, 41)], np.arange(60) % 2
    patients = pd.DataFrame({"label": ill, "hospital": np.repeat(["north", "south"], 30)})
    patients.index = pd.Index([f"P{i:02}" for i in range(1, 61)], name="id")
    logs = (
        rng.normal(size=(60, 40))
        + np.outer(ill, np.arange(40) < 8)
        + np.repeat(rng.normal(4, 1, (2, 40)), 30, 0)
    )
    rna = pd.DataFrame(rng.poisson(np.exp(logs)), patients.index, names)
    cnv = pd.DataFrame(rng.normal(0, 0.3, (60, 40)).round(2), patients.index, names)[10:]
    for name, table in (("patients", patients), ("rna", rna), ("cnv", cnv)):
        table.to_csv(folder / f"{name}.csv")
    patients.join([rna.add_suffix("_rna"), cnv.add_suffix("_cnv")]).to_csv(folder / "assays.csv")


def spectra(folder: Path, rng: np.random.Generator) -> None:
    """Absorbance with a band each for fat and water, under scatter, measured twice for each sample."""
    wavelengths = np.arange(850, 1050, 4)
    fat, water = np.repeat(rng.uniform([[5], [40]], [[45], [70]], (2, 35)), 2, axis=1)
    bands = np.exp(-0.5 * ((wavelengths - np.array([[930], [975], [1100]])) / [[12], [25], [150]]) ** 2)
    clean = np.column_stack([fat / 100, water / 100, np.full(70, 2)]) @ bands
    measured = (
        clean * rng.normal(1, 0.1, (70, 1)) + rng.normal(2, 0.3, (70, 1)) + rng.normal(0, 0.004, clean.shape)
    )
    table = pd.DataFrame(measured.round(4), columns=[f"nm{wavelength}" for wavelength in wavelengths])
    table.insert(0, "sample", [f"S{i // 2 + 1}" for i in range(70)])
    table.insert(1, "fat", fat.round(1))
    table.insert(2, "water", water.round(1))
    table[:60].to_csv(folder / "spectra.csv", index=False)
    table[60:].drop(columns=["fat", "water"]).to_csv(folder / "new-spectra.csv", index=False)


def microbes(folder: Path, rng: np.random.Generator) -> None:
    """Counts of 24 species in six genera, the first of which thrives in the ill."""
    names, ill = np.array([f"species{i}" for i in range(1, 25)]), np.arange(40) % 2
    table = pd.DataFrame(rng.poisson(10 + 5 * np.outer(ill, np.arange(24) < 4)), columns=names)
    table.assign(label=np.where(ill, "ill", "well")).to_csv(folder / "abundances.csv", index=False)
    genera = (f"({','.join(f'{name}:1' for name in genus)}):3" for genus in names.reshape(6, 4))
    (folder / "species.nwk").write_text(f"({','.join(genera)});\n")


def rings(folder: Path, rng: np.random.Generator) -> None:
    """Two classes that no line separates."""
    table = pd.DataFrame(rng.normal(size=(400, 2)).round(3), columns=["x", "y"])
    table["label"] = np.where(np.hypot(table["x"], table["y"]) < 1.2, "inside", "outside")
    table.to_csv(folder / "rows.csv", index=False)


def visits(folder: Path, rng: np.random.Generator) -> None:
    """Counts of visits, and the direction in which each risk factor is known to act."""
    factors = pd.DataFrame(rng.normal(size=(60, 20)).round(2)).add_prefix("factor_")
    signs = rng.choice([-1, 1], 20)
    factors.assign(visits=rng.poisson(np.exp(1 + factors @ signs / 7))).to_csv(
        folder / "visits.csv", index=False
    )
    known = {"feature": factors.columns, "sign": np.where(signs > 0, "+", "-")}
    pd.DataFrame(known).to_csv(folder / "signs.csv", index=False)


def survival(folder: Path, rng: np.random.Generator) -> None:
    """Patients as cBioPortal lists them, whose hazard rises with age, stage and the first pathway of `genes`."""
    names, n = [f"GENE{i}" for i in range(1, 301)], 210
    activity = rng.normal(size=(n, 20))
    expression = pd.DataFrame(
        0.5 * np.repeat(activity, 15, axis=1) + rng.normal(size=(n, 300)), columns=names
    ).round(2)
    patients = pd.DataFrame(
        {"patient": [f"T{i:03}" for i in range(1, n + 1)], "age": rng.integers(40, 85, n)}
    )
    patients["stage"] = rng.choice(["I", "II", "III"], n)
    risk = activity[:, 0] + 0.03 * (patients["age"] - 60) + 0.5 * patients["stage"].str.len() - 1
    death, last_seen = 60 * rng.exponential(np.exp(-risk)), rng.uniform(6, 130, n)
    follow_up = patients.assign(
        OS_MONTHS=np.minimum(death, last_seen).round(1),
        OS_STATUS=np.where(death < last_seen, "1:DECEASED", "0:LIVING"),
    )
    follow_up[:200].to_csv(folder / "follow-up.tsv", sep="\t", index=False)
    expression.set_index(patients["patient"])[:200].T.to_csv(
        folder / "tumours.tsv", sep="\t", index_label="gene"
    )
    patients.join(expression)[200:].to_csv(folder / "new-tumours.csv", index=False)


def tags(folder: Path, rng: np.random.Generator) -> None:
    """Posts with the words of `text`, each on one or two of its topics."""
    topics = [rng.choice(list(TOPICS), rng.integers(1, 3), replace=False) for _ in range(90)]
    texts = [
        " ".join(
            [
                *(word for topic in its for word in rng.choice(TOPICS[topic].split(), 2)),
                *rng.choice(COMMON.split(), 4),
            ]
        )
        for its in topics
    ]
    pd.DataFrame({"tags": map(";".join, topics), "text": texts}).to_csv(folder / "posts.csv", index=False)


def orders(folder: Path, rng: np.random.Generator) -> None:
    """Comments beside other columns. An order is returned if its comment is poor or it came late."""
    mood, days = rng.choice(["good", "poor"], 80), rng.integers(1, 12, 80)
    table = pd.DataFrame(
        {
            "comment": [f"{word} {rng.choice(TOPICS['kitchen'].split())}" for word in mood],
            "days": days,
            "carrier": rng.choice(["post", "courier"], 80),
            "age": rng.integers(18, 80, 80),
            "returned": np.where((mood == "poor") | (days > 9), "yes", "no"),
        }
    )
    table.to_csv(folder / "orders.csv", index=False)


def write(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for make in (
        text,
        more_reviews,
        genes,
        cohorts,
        earlier_study,
        assays,
        spectra,
        microbes,
        rings,
        visits,
        survival,
        tags,
        orders,
    ):
        make(folder, np.random.default_rng(0))


if __name__ == "__main__":
    write(Path(sys.argv[1] if len(sys.argv) > 1 else "."))
