"""Gelato beside scikit-learn's GraphicalLassoCV, and at scale."""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import Peers, Table, measure, ratio, seconds
from benchmarks.scenarios import real_table
from threshlasso import Gelato
from threshlasso.experiments.graphs import chain_graph, edge_recovery, hub_graph, random_graph
from threshlasso.experiments.simulate import standardized

GRAPHS = {"chain": chain_graph, "hub": hub_graph, "random": random_graph}


def edges_of(model):
    return np.argwhere(np.triu(model.precision_, 1))


def sachs():
    """Logarithms, and the reference graph without its directions."""
    table = real_table("sachs")
    arrows = pl.read_csv(Path(os.environ["THRESHLASSO_DATA"]) / "sachs_edges.csv").rows()
    pairs = [sorted(map(table.columns.index, arrow[:2])) for arrow in arrows]
    return np.log(table.to_numpy()), np.unique(pairs, axis=0)


def beside_peer(title, problems):
    table = Table(
        title, "Graph", "n × p", "True edges", "Method", "Edges", "F1", "Seconds", "Peer ÷ ours"
    )
    for name, (X, truth) in problems.items():
        X = standardized(X)
        with Peers(X=X) as peers:
            peer = peers.run("graphs.graphical_lasso_cv")
        timings = {
            "Gelato": measure(lambda X=X: edges_of(Gelato().fit(X))),
            'Gelato, "cv"': measure(lambda X=X: edges_of(Gelato(threshold="cv").fit(X)), 0.5),
            "GraphicalLassoCV": peer,
        }
        for method, timing in timings.items():
            table.row(
                name, "{:,} × {:,}".format(*X.shape), len(truth), method, f"{len(timing.result):,}",
                f"{edge_recovery(timing.result, truth).f1:.3f}", seconds(timing),
                "" if timing is peer else ratio(peer, timing),
            )  # fmt: skip


def chain():
    beside_peer("A chain", {"chain": chain_graph(200, 300, np.random.default_rng(100))})


def others():
    rng = np.random.default_rng(101)
    problems = {"hub": hub_graph(200, 100, rng), "random": random_graph(200, 100, rng)}
    if real_table("sachs") is not None:
        problems["Sachs"] = sachs()
    beside_peer("Other graphs", problems)


def quality():
    table = Table(
        "The default over 20 draws of 200 × 300", "Graph", "Mean F1", "Least F1", "False edges"
    )
    nothing = np.empty((0, 2), dtype=int)
    draws = {
        **GRAPHS,
        "none": lambda n, p, rng: (rng.standard_normal((n, p)), nothing),
        "none, log-normal": lambda n, p, rng: (rng.lognormal(size=(n, p)), nothing),
    }
    for name, draw in draws.items():
        problems = (draw(200, 300, np.random.default_rng([102, seed])) for seed in range(20))
        found = [edge_recovery(edges_of(Gelato().fit(X)), truth) for X, truth in problems]
        scores, false = [each.f1 for each in found], np.mean([each.false for each in found])
        table.row(name, f"{np.mean(scores):.3f}", f"{min(scores):.3f}", f"{false:.1f}")


def scale():
    Table("At scale", "Graph", "n × p", "Edges", "F1", "Seconds", "Peak GB")
    for name in [*GRAPHS, *["riboflavin"] * (real_table("riboflavin") is not None)]:
        subprocess.run([sys.executable, "-m", __name__, name], check=True)


def large_row(name):
    """In a process of its own, whose peak memory includes the libraries and the simulation."""
    if name in GRAPHS:
        X, truth = GRAPHS[name](1000, 5000, np.random.default_rng(103))
    else:
        X, truth = real_table(name).drop("y").to_numpy(), None
    timing = measure(lambda: Gelato().fit(X), long=0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024e-9
    edges = edges_of(timing.result)
    score = "" if truth is None else f"{edge_recovery(edges, truth).f1:.3f}"
    n, p = X.shape
    print(f"| {name} | {n:,} × {p:,} | {len(edges):,} | {score} | {seconds(timing)} | {peak:.2f} |")


def command():
    table = Table("From a CSV file of the chain, 200 × 300", "Command", "Seconds")
    X, _ = chain_graph(200, 300, np.random.default_rng(100))
    with tempfile.TemporaryDirectory() as folder:
        pl.DataFrame(X).write_csv(path := Path(folder) / "chain.csv")
        line = [sys.executable, "-m", "threshlasso", "graph", path, "--json"]
        timing = measure(lambda: subprocess.run(line, check=True, capture_output=True))
    table.row("`threshlasso graph`", seconds(timing))


PARTS = {part.__name__: part for part in (chain, others, quality, scale, command)}

if __name__ == "__main__":
    large_row(sys.argv[1])
