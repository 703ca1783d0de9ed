"""`lowdist graph`, against NetworkX."""

import json
from pathlib import Path

import lowdist as ld
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from lowdist.cli import main

ROADS = "from,to,length\nAsh,Elm,2.5\nElm,Oak,3\nAsh,Oak,9\nFir,=Yew,1\n"


@pytest.fixture
def graph(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def graph(text, options="", status=0):
        Path("edges.txt").write_text(text)
        assert main(["graph", "edges.txt", "--json", *options.split()]) == status
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out)

    return graph


def test_every_output_agrees_with_networkx(graph):
    rng = np.random.default_rng(0)
    G = nx.relabel_nodes(nx.gnm_random_graph(40, 150, seed=1), lambda node: 2**60 + node)
    for _, _, data in G.edges(data=True):
        data["weight"] = int(rng.integers(1, 999))
    pairs = rng.choice(list(G), (20, 2))
    np.savetxt("pairs.txt", pairs, "%d")
    text = "# A comment\n" + "".join(f"{u} {v} {w}\n" for u, v, w in G.edges(data="weight"))
    outputs = "--spanner s.csv --forest f.csv --pairs pairs.txt --distances d.csv --embed e.csv"
    facts = graph(text, outputs)

    low, high = facts["forest_weight"]
    assert low <= nx.minimum_spanning_tree(G).size("weight") <= high <= 1.01 * low
    assert (facts["vertices"], facts["components"], facts["bipartite"]) == (40, 1, False)
    assert nx.is_tree(G.edge_subgraph(map(tuple, pd.read_csv("f.csv").to_numpy())))
    H = nx.from_pandas_edgelist(pd.read_csv("s.csv"), edge_attr="weight")
    worst = max(nx.dijkstra_path_length(H, u, v) / w for u, v, w in G.edges(data="weight"))
    assert facts["spanner"] == {"edges": H.size(), "stretch": pytest.approx(worst)}
    truth = [nx.dijkstra_path_length(G, u, v) for u, v in pairs.tolist()]
    assert pd.read_csv("d.csv")["distance"].tolist() == truth
    points = pd.read_csv("e.csv", index_col="vertex").drop(columns="component")
    apart = np.linalg.norm(points.loc[pairs[:, 0]].values - points.loc[pairs[:, 1]].values, axis=1)
    assert (apart <= truth).all()


def test_names_reach_every_output_as_text(graph):
    facts = graph(
        ROADS, "--distance Ash Oak --distance Ash Fir --oracle o --vertices v.csv -o o.csv"
    )
    assert [found["distance"] for found in facts["distances"]] == [5.5, None]
    assert ld.graph.DistanceOracle.load("o").query("Oak", "Ash") == 5.5
    assert pd.read_csv("v.csv")["vertex"].tolist() == ["'=Yew", "Ash", "Elm", "Fir", "Oak"]
    assert pd.read_csv("o.csv")["component"].tolist() == [1, 1, 1, 0]


def test_a_saved_oracle_answers_as_the_edges_do(graph, capsys):
    def saved(options, status=0):
        assert main(["graph", "o", "--json", *options.split()]) == status
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out)

    Path("p.csv").write_text("from,to\nOak,Ash\nFir,Elm\n")
    asked = "--distance Ash Oak --pairs p.csv --distances"
    facts = graph(ROADS, f"{asked} built.csv --oracle o")
    assert saved(f"{asked} saved.csv")["distances"] == facts["distances"]
    assert Path("saved.csv").read_text() == Path("built.csv").read_text()
    assert "--spanner needs the edges" in saved("--spanner s.csv", 2)
    assert "has no vertex Box" in saved("--distance Ash Box", 2)
    for nodes in ([0, 1, 2], [9, 2**60, -4], ["b", 7, "a"]):
        ld.graph.DistanceOracle(nx.path_graph(nodes)).save("o")
        assert saved(f"--distance {nodes[2]} {nodes[0]}")["distances"][0]["distance"] == 2
    ld.graph.Connectivity(3).save("o")
    assert "not a saved distance oracle" in saved("", 2)


def test_names_that_look_alike_stay_apart(graph):
    assert graph("7 1\n007 2\n")["vertices"] == 3
    assert graph("7 1\n007 2\n", "--names")["vertices"] == 4
    facts = graph(ROADS + "ASH,Fir,2\n")
    assert facts["notices"] == ['"ASH" and "Ash" are different vertices.']


def test_counts_delete_edges(graph):
    facts = graph("a,b,n\n1,2,1\n2,3,2\n2,1,-1\n3,2,-1\n", "--counts n")
    assert (facts["components"], facts["largest_component"]) == (2, 2)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (ROADS.replace(",3", ",-3"), "", "line 3: a weight must be"),
        (ROADS.replace("Elm,Oak", "Elm,"), "", 'line 3, column "to"'),
        (ROADS, "--distance Ash Box", "has no vertex Box"),
        ("1 2\n2 3\n", "--distance 1 x", "has no vertex x"),
        (ROADS, "--oracle edges.txt", "this is the input"),
        ("Ash,Elm\nElm,Oak\n", "", "--header 1 or --header none"),
        ("2001 2002\n7 8\n8 9\n", "", "--header 1 or --header none"),
        ("0 0 1 0.5\n1 1 2 0.7\n", "", "--columns"),
        ("a,b\n1,2\n2,3.5\n", "", "is not a vertex"),
        ("a,b,n\n5,7,1\n7,9,-1\n", "--counts n", "from 7 to 9 has been deleted"),
    ],
)
def test_a_fault_is_named(graph, text, options, message):
    assert message in graph(text, options, 2)
