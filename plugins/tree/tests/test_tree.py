import gzip

import numpy as np
import pytest
from scipy.sparse import csgraph, csr_array

from fsreg import FSRegClassifier, FsregError, FsregWarning
from fsreg.testing import check_component
from fsreg_tree.configs import PatristicConfig, TreeConfig
from fsreg_tree.newick import parse

NAMES = ("a", "b", "c d", "e")
PLAIN = "((a:1,b:2):1,('c d':1,e:3):2);"


@pytest.fixture
def tree(tmp_path):
    def tree(text, **options):
        (tmp_path / "tree.nwk").write_bytes(text.encode() if isinstance(text, str) else text)
        return TreeConfig(path=str(tmp_path / "tree.nwk"), **options)

    return tree


def graph(side, names=NAMES, k=10):
    return PatristicConfig(k=k).build(side.build(None).describe(names, None)).toarray()


def test_the_contracts(tree):
    side = tree("((a:1,b:2):1,(c:1,d:3):2);")
    check_component(side, names=["d", "a", "b", "c", "absent"])
    check_component(PatristicConfig(), names=["d", "a", "b", "c", "absent"], side=side)


def test_weights_fall_with_the_length_of_the_path(tree):
    distances = np.array([[0, 3, 5, 7], [3, 0, 6, 8], [5, 6, 0, 4], [7, 8, 4, 0]])
    np.testing.assert_allclose(graph(tree(PLAIN)), np.exp(-distances / 5.5) - np.eye(4), atol=1e-6)


@pytest.mark.parametrize(
    "text",
    [
        "((a:1,b:2):1,(c_d:1,e:3):2)",
        "((a:1,b:2):1,(c d:1,e:3):2):0.0;",
        '(("a":1,b:2):1,("c d":1,e:3):2)root;',
        "[&R] ((a[&&NHX:S=x:B=1]:1,b:[&rate={1,2}]2):1[95],(c_d:1[it's (so); [nested]],e:3):2);[end]",
        "((a:1.0e0,b:2)100:1,(c_d:1,e:0.3E+1)80.5/95:2);",
        "(\r\n  (a : 1 ,\tb:2\r\n  ):1,\r\n  (c_d:1, e:3):2\r\n)\r\n;\r\n",
        "((a:1,b:2,'it''s (x):y;':9):3,c_d:1,(e:3):-0.001);",
        PLAIN.encode("utf-16"),
        gzip.compress(PLAIN.encode("utf-8-sig")),
    ],
)
def test_the_ways_in_which_tools_write_one_tree(tree, text):
    np.testing.assert_allclose(graph(tree(text)), graph(tree(PLAIN)), atol=1e-6)


def test_labels_stay_as_they_are_written():
    assert parse("('it''s, (x)',5'UTR,007,NA,é_b);", "").labels[1:] == [
        "it's, (x)",
        "5'UTR",
        "007",
        "NA",
        "é_b",
    ]


def test_missing_lengths(tree):
    counted = graph(tree("((a:1,b:1):1,(c_d:1,e:1):1);"))
    np.testing.assert_array_equal(graph(tree("((a,b),(c_d,e));")), counted)
    np.testing.assert_array_equal(graph(tree(PLAIN, lengths=False)), counted)
    with pytest.warns(FsregWarning, match="1 of 6 branches have no length"):
        np.testing.assert_allclose(graph(tree("((a:2,b):2,(c_d:2,e:2):2);")), counted)


def test_an_inner_node_is_a_feature_unless_its_label_is_a_support_value(tree):
    text, names = "((7,8)100,(9,10)clade);", ("7", "8", "100", "clade")
    assert tree(text).build(None).describe(names, None).known.tolist() == [True, True, False, True]
    assert tree(text, numbered_clades=True).build(None).describe(names, None).known.all()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "holds no tree"),
        ("((a,b),\n(e", "line 2, character 3: the file ends"),
        ("((a,b),e;", "';' is out of place"),
        ("(a,b));", r"character 6: '\)' is out of place"),
        ("(a\nb,e);", "'b' is out of place"),
        ("(a,b);\n(a,e);", "line 2.*Keep one tree"),
        ("#NEXUS\nbegin trees;", "not '#NEXUS'"),
        ("(GO:term,b);", "'term' is not a length"),
        ("(a:inf,b);", "'inf' is not a length"),
        ("('a,b);", "this ' has no partner"),
        ("(a[x,b);", r"this \[ has no partner"),
        ("(a,(b,a));", "2 nodes that match 'a'"),
        ("(A,B,E);", "side.fold_case=true"),
    ],
)
def test_faults_are_named(tree, text, said):
    with pytest.raises(FsregError, match=said):
        graph(tree(text))


def test_a_very_deep_tree(tree):
    depth = 20_000
    text = "(" * depth + "t" + "".join(f",t{i})" for i in range(depth)) + ";"
    assert graph(tree(text), ("t0", "t1", f"t{depth - 1}"), k=1).nonzero()[1].tolist() == [1, 0, 2, 1]


@pytest.mark.parametrize("seed", range(3))
def test_neighbours_are_those_of_all_shortest_paths(tree, seed):
    rng, n, k = np.random.default_rng(seed), 80, 4
    parents, lengths = [rng.integers(i) for i in range(1, n)], rng.uniform(0.1, 1, n)

    def written(node):
        children = [written(child) for child, parent in enumerate(parents, 1) if parent == node]
        return (f"({','.join(children)})" if children else "") + f"n{node}:{lengths[node]}"

    nodes = rng.permutation(n)[:50]
    branches = csr_array((lengths[1:], (parents, range(1, n))), shape=(n, n))
    distances = csgraph.shortest_path(branches, directed=False)[np.ix_(nodes, nodes)]
    near = (distances > 0) & (distances <= np.sort(distances)[:, [k]])
    wanted = np.exp(-distances / distances[near].mean()) * (near | near.T)
    np.testing.assert_allclose(graph(tree(written(0)), tuple(f"n{i}" for i in nodes), k), wanted, atol=1e-6)


def test_ties_build_no_clique_and_ignore_the_order_of_columns(tree):
    names = [f"t{i}" for i in range(200)]
    side = tree(f"({','.join(names)});")
    S = graph(side, tuple(names), k=2)
    assert S.any(axis=1).all()
    assert np.count_nonzero(S) <= 2 * 6 * 200
    np.testing.assert_array_equal(graph(side, tuple(names[::-1]), k=2), S[::-1, ::-1])


def test_the_default_search_uses_a_tree_that_helps(tree):
    rng, names = np.random.default_rng(0), [f"t{i}" for i in range(60)]
    side = tree("(" + ",".join(f"({','.join(names[i : i + 15])})" for i in range(0, 60, 15)) + ");")
    X = rng.normal(size=(540, 60))
    y = X @ np.repeat([1, -1, 1, -1], 15) > 0
    model = FSRegClassifier(side=side, random_state=0).fit(X[:40], y[:40], feature_names=names)
    assert model.chosen_["uses_prior"]
    assert model.score(X[40:], y[40:]) > 0.8
