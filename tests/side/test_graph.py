import logging

import numpy as np
import pytest

from fsreg.errors import FsregError, FsregWarning
from fsreg.side.configs import GraphConfig

NAMES = ["NA", "007", "TP53", "alone"]


def path_graph(first=1.0, second=1.0):
    upper = np.diag(np.float32([first, second, 0]), k=1)
    return upper + upper.T


@pytest.mark.parametrize(
    "content",
    [
        "NA,007\n007,TP53\n",
        "source,target\nNA,007\n007,TP53\n",
        "Gen eins;Gen zwei\nNA;007\n007;TP53\n",
        "NA 007\n007 NA\nTP53 007\n007 TP53\nNA NA\nNA 007\nNA other\n",
        "type\tFrom\tTo\nbinds\tNA\t007\nbinds\tTP53\t007\n",
        ",a,b\n0,NA,007\n1,007,TP53\n",
        '"a" "b"\n"1" "NA" "007"\n"2" "007" "TP53"\n',
        "# A network\n# FromNodeId\tToNodeId\nNA\t007\n007\tTP53\n",
        "NA 007 {}\n007 TP53 {}\n",
    ],
)
def test_unweighted_forms(content, write, describe):
    info = describe(GraphConfig(path=write("edges.txt", content)), NAMES)
    np.testing.assert_array_equal(info.graph.toarray(), path_graph())
    assert info.known.tolist() == [True, True, True, False]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("NA,007,0.5\n007,TP53,2\n", {}),
        ("a;b;Weight\nNA;007;0,5\n007;TP53;2\n", {}),
        ("NA,007,0.25\n007,NA,0.5\n007,TP53,2\nNA,alone,0\n", {}),
        (
            "w,x,y\n0.5,NA,007\n2,007,TP53\n-1,NA,TP53\n",
            {"source": "x", "target": "y", "score": "w", "threshold": 0},
        ),
    ],
)
def test_weighted_forms(content, options, write, describe):
    info = describe(GraphConfig(path=write("edges.csv", content), **options), NAMES)
    np.testing.assert_array_equal(info.graph.toarray(), path_graph(0.5, 2))


def test_counts_are_reported(write, describe, caplog):
    caplog.set_level(logging.INFO, "fsreg")
    describe(GraphConfig(path=write("e.csv", "NA,007\n007,NA\nNA,NA\nTP53,x\nTP53,y\n007,TP53\n")), NAMES)
    assert "2 edges; 1 features have none" in caplog.text
    assert "1 repeated or reversed, 1 self-loops, 2 at 2 nodes that are not features" in caplog.text


STRING = "protein1 protein2 experimental combined_score\n" + "".join(
    f"9606.ENSP0{a} 9606.ENSP0{b} 0 {score}\n9606.ENSP0{b} 9606.ENSP0{a} 0 {score}\n"
    for a, b, score in [(1, 2, 900), (2, 3, 700), (3, 4, 150)]
)


@pytest.mark.parametrize("prefix", ["", "9606."])
def test_string(prefix, write, describe):
    config = GraphConfig(path=write("links.txt", STRING), threshold=700)
    graph = describe(config, [f"{prefix}ENSP0{i}" for i in (1, 2, 3, 4)]).graph
    np.testing.assert_allclose(graph.toarray(), path_graph(0.9, 0.7))


def test_string_through_its_table_of_names(write, describe):
    table = "#string_protein_id\tpreferred_name\tprotein_size\tannotation\n" + "".join(
        f"9606.ENSP0{i}\t{name}\t393\tA protein; it binds, mostly\n" for i, name in enumerate(NAMES, 1)
    )
    config = GraphConfig(path=write("links.txt", STRING), threshold=700, mapping=write("info.txt", table))
    np.testing.assert_allclose(describe(config, NAMES).graph.toarray(), path_graph(0.9, 0.7))


@pytest.mark.parametrize("names", [NAMES, ["11", "12", "13", "14"]])
def test_biogrid_columns_follow_the_features_names(names, write, zipped, describe):
    content = (
        "#BioGRID Interaction ID\tEntrez Gene Interactor A\tEntrez Gene Interactor B\t"
        "Official Symbol Interactor A\tOfficial Symbol Interactor B\tAuthor\tScore\n"
        "14\t11\t12\tNA\t007\tLee A (2001)\t-\n13\t12\t13\t007\tTP53\tRoy B (2009)\t-3.5\n"
    )
    for path in (write("b.tab3.txt", content), zipped({"b.tab3.txt": content})):
        np.testing.assert_array_equal(describe(GraphConfig(path=path), names).graph.toarray(), path_graph())


@pytest.mark.parametrize("names", [NAMES, ["ENSP01", "ENSP02", "ENSP03", "ENSP04"]])
@pytest.mark.parametrize(
    "template",
    [
        "stringId_A stringId_B preferredName_A preferredName_B ncbiTaxonId score nscore\n"
        "9606.ENSP01 9606.ENSP02 NA 007 9606 0.9 0\n9606.ENSP02 9606.ENSP03 007 TP53 9606 0.7 0\n",
        "#node1 node2 node1_string_id node2_string_id homology combined_score\n"
        "NA 007 9606.ENSP01 9606.ENSP02 0 0.9\n007 TP53 9606.ENSP02 9606.ENSP03 0 0.7\n",
    ],
)
def test_strings_web_exports_match_symbols_or_protein_ids(template, names, write, describe):
    graph = describe(GraphConfig(path=write("string.tsv", template.replace(" ", "\t"))), names).graph
    np.testing.assert_allclose(graph.toarray(), path_graph(0.9, 0.7))


@pytest.mark.parametrize(
    "content",
    [
        "NA pp 007\n007 pd TP53\n",
        "alone\n007  pp NA TP53\n",
        "007\tbinds to\tNA\tTP53\t\r\nalone\t\t\r\n",
        '"NA" "pp" "007"\n"007" "pd" "TP53"\n',
        "NA,pp,007\n007,pd,TP53\n",
        "NA\t007\n007\tTP53\n",
    ],
)
def test_sif(content, write, describe):
    graph = describe(GraphConfig(path=write("n.sif", content)), NAMES).graph
    np.testing.assert_array_equal(graph.toarray(), path_graph())


def test_a_column_that_may_be_weights_is_not_guessed(write, describe):
    path = write("e.csv", "a,b,pvalue\nNA,007,0.01\n007,TP53,0.2\n")
    with pytest.warns(FsregWarning, match="'pvalue' is not used"):
        np.testing.assert_array_equal(describe(GraphConfig(path=path), NAMES).graph.toarray(), path_graph())
    np.testing.assert_array_equal(
        describe(GraphConfig(path=path, score="none"), NAMES).graph.toarray(), path_graph()
    )


def test_features_that_share_a_node_share_its_edges(write, describe):
    config = GraphConfig(
        path=write("e.csv", "A,B,2\nA,C,3\n"), mapping=write("m.csv", "p,A\nq,A\nr,B\nr,C\n")
    )
    assert describe(config, "pqr").graph.toarray().tolist() == [[0, 0, 3], [0, 0, 3], [3, 3, 0]]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("NA,007,1\n007,TP53,-0.5\n", {}, r"line 2: '-0.5' is negative"),
        ("from,to,weight\nNA,007,1\n007,TP53,\n", {}, "line 3: '' is not a weight"),
        ("NA,007\n", {"threshold": 1}, r"side\.score"),
        (
            "NA,007,1\n007,TP53,1\n",
            {"threshold": 700},
            r"no edge between two features.*2 below side\.threshold",
        ),
        ("a,b\nNA,007\n", {"score": "w"}, "no column 'w'"),
        (",NA,007,TP53\nNA,0,1,0\n007,1,0,1\nTP53,0,1,0\n", {}, "is a matrix"),
        ("NA\n007\n", {}, "one column"),
        ("source,target\n", {}, "no edges"),
    ],
)
def test_refusals(content, options, message, write, describe):
    with pytest.raises(FsregError, match=message):
        describe(GraphConfig(path=write("e.csv", content), **options), NAMES)


@pytest.mark.parametrize("seed", range(10))
def test_random_edge_lists_equal_a_plain_loop(seed, write, describe):
    random = np.random.default_rng(seed)
    edges = random.integers(0, 14, (60, 3))
    expected = np.zeros((14, 14))
    for a, b, weight in edges:
        expected[a, b] = expected[b, a] = max(expected[a, b], weight) * (a != b)
    features = random.permutation(14)[:11]
    path = write("e.tsv", "".join(f"{a}\t{b}\t{weight}\n" for a, b, weight in random.permutation(edges)))
    graph = describe(GraphConfig(path=path), map(str, features)).graph
    np.testing.assert_array_equal(graph.toarray(), expected[np.ix_(features, features)])
