"""Solves a problem of `trimtab-bench compare` with Meta's Rebalancer.

The stages and move types were tuned on seed 1 of the generated scenarios; better ones are welcome. Once the hosts
are balanced, the time that is left goes to undoing moves. The reported time leaves that out.
"""

from __future__ import annotations

import argparse
import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rebalancer import ProblemSolver

Json = dict[str, Any]

NOWHERE = "nowhere"
# The wheel takes enums as integers.
ABSOLUTE, RELATIVE, MAX, MIN, IDEAL, BATCHING = 1, 2, 1, 2, 4, 1


@dataclass
class Host:
    name: str
    zone: str
    open: bool
    capacity: list[int]


@dataclass
class Partition:
    workload: str
    name: str
    replicas: int
    size: list[int]
    hosts: list[str]

    def __str__(self) -> str:
        return f"{self.workload}/{self.name}"

    def replica_names(self) -> list[str]:
        return [f"{self}/{index}" for index in range(self.replicas)]


class Problem:
    """A cluster whose every resource is balanced, and whose partitions have one replica to a zone."""

    def __init__(self, file: Json) -> None:
        self.resources: list[str] = file["resources"]
        self.tolerance: float = file["tolerance"]
        self.hosts = [Host(**host) for host in file["hosts"]]
        self.partitions = [Partition(**partition) for partition in file["partitions"]]
        self.open = [host for host in self.hosts if host.open]
        self.closed = [NOWHERE] + [host.name for host in self.hosts if not host.open]
        self.sizes = {name: p.size for p in self.partitions for name in p.replica_names()}
        self.totals = [sum(amounts) for amounts in zip(*self.sizes.values())]
        self.means = [total / sum(h.capacity[r] for h in self.open) for r, total in enumerate(self.totals)]
        self.start: dict[str, list[str]] = {host.name: [] for host in self.hosts} | {NOWHERE: []}
        for partition in self.partitions:
            for name, host in zip(partition.replica_names(), partition.hosts + [NOWHERE] * partition.replicas):
                self.start[host].append(name)
        self.is_cold = bool(self.start[NOWHERE])

    def is_below_mean(self, host: Host) -> bool:
        used = [sum(self.sizes[name][r] for name in self.start[host.name]) for r in range(len(self.resources))]
        return sum(u / capacity / mean - 1 for u, capacity, mean in zip(used, host.capacity, self.means)) < 0


def push(scope: str, sample: int) -> Json:
    """Moves a replica from the worst host to the best of a few in `scope`."""
    to = {"moveToScopeItems": {"defaultScopeItems": {"scopeName": scope}}}
    spec = {"destinationsToExplore": to, "stratifiedSampleSize": {"defaultSampleSize": sample}}
    return {"singleRandomStratifiedMoveTypeSpec": spec}


def swap(scope: str, sample: int) -> Json:
    """Trades a replica of the worst host for one in the same item of `scope`."""
    to = {"moveToScopeItems": {"defaultScopeItems": {"scopeName": scope, "exploreCurrentScopeItem": True}}}
    spec = {"greedyOnSrc": True, "destinationsToExplore": to, "sampleSize": {"defaultSampleSize": sample}}
    return {"swapMoveTypeSpec": spec}


def pull(problem: Problem) -> Json:
    """Fills a host that has too little. The other move types only take from the worst host."""
    zones = {"scopeName": "zone", "scopeItems": sorted({host.zone for host in problem.hosts})}
    sample = {"defaultSampleSize": max(1, 450 // len(problem.hosts))}
    return {"singleFixedSourceMoveTypeSpec": {"scopeItemList": zones, "sampleSize": sample}}


def stage(name: str, goals: int, moves: list[Json], **limits: Any) -> Json:
    """Works on the first `goals` levels of goals, and ends when it finds no gain."""
    traversal = {"pruneOptimalSubgraphs": True}
    search = {"moveTypeList": moves, "objectOrderingDimension": "size", "hottestTraversalConfig": traversal}
    return {"name": name, "begin": 0, "end": goals, "solverSpec": search | limits}


def stages(problem: Problem, undo: bool) -> list[Json]:
    """Cheap moves first."""
    homeless = sum(len(problem.start[host]) for host in problem.closed)
    any_swap = {"swapMoveTypeSpec": {"greedyOnSrc": True, "greedyOnDst": True}}
    wide = stage("wide", 1, [pull(problem), swap("cell", 32), push("zone", 32), any_swap])
    if problem.is_cold:
        place = stage("place", 2, [push("zone", 10)], stopAfterMoves=homeless)
        return [place, stage("near", 1, [swap("cell", 8)]), wide]
    if homeless:
        first = stage("drain", 1, [push("zone", 32)], stopAfterMoves=homeless)
    else:
        once = {"defaultThreshold": {"percent": 100}}
        first = stage("push", 1, [push("low", 10)], minCycleObjectiveImprovement=once)
    near = stage("near", 1, [push("low", 10), pull(problem), swap("cell", 16)])
    last = [stage("undo", 2, [{"singleMoveTypeSpec": {}}, swap("cell", 32)])] if undo else []
    return [first, near, wide, *last]


def add_rules(solver: ProblemSolver, problem: Problem) -> None:
    solver.add_scope("zone", {host.name: host.zone for host in problem.hosts})
    solver.add_partition("shard", {str(partition): partition.replica_names() for partition in problem.partitions})
    zones = {"name": "zones", "scope": "zone", "partitionName": "shard", "limit": {"type": ABSOLUTE, "globalLimit": 1}}
    solver.add_constraint({"groupCountSpec": zones})
    solver.add_constraint({"toFreeSpec": {"name": "free", "containers": problem.closed}})
    solver.add_constraint({"nonAcceptingSpec": {"name": "closed", "scope": "host", "items": problem.closed}})


def add_resources_and_goals(solver: ProblemSolver, problem: Problem) -> None:
    only_open = {"scope": "host", "filter": {"itemsBlacklist": problem.closed}}
    is_growing = not problem.is_cold and not all(problem.start[host.name] for host in problem.open)
    margin = 0.99 * problem.tolerance
    for r, (resource, mean) in enumerate(zip(problem.resources, problem.means)):
        solver.add_object_dimension(resource, {name: size[r] / 1000 for name, size in problem.sizes.items()})
        solver.add_container_dimension(resource, {host.name: host.capacity[r] / 1000 for host in problem.hosts})
        solver.add_constraint({"capacitySpec": {"name": resource, "dimension": resource, **only_open}})
        for bound, factor in ((MAX, 1 + margin), (MIN, 1 - margin)):
            limit = {"type": RELATIVE, "globalLimit": mean * factor}
            band = {"name": f"{resource}{bound}", "dimension": resource, "bound": bound, "limit": limit, **only_open}
            # As a constraint, so that filling new hosts takes no old one below the band.
            if is_growing and bound == MIN:
                solver.add_constraint({"capacitySpec": band}, invalid_cost=1, invalid_state=0)
            else:
                solver.add_goal({"capacitySpec": band})
    solver.add_goal_boundary()
    if problem.is_cold:
        for resource in problem.resources:
            even = {"name": f"{resource} even", "dimension": resource, "formula": IDEAL, **only_open}
            solver.add_goal({"balanceSpec": even})
    else:
        moves = {"name": "moves", "scope": "host", "dimension": "replica_count", "doNotNormalize": True}
        solver.add_goal({"minimizeMovementSpec": moves})


def add_hints(solver: ProblemSolver, problem: Problem) -> None:
    """Narrows the search: large replicas first, hosts below the mean, and cells of about twenty hosts of one zone."""
    shares = {name: sum(s / t for s, t in zip(size, problem.totals)) for name, size in problem.sizes.items()}
    solver.add_object_dimension("size", {name: len(shares) * share for name, share in shares.items()})
    solver.should_use_dynamic_object_ordering(True)
    solver.add_scope("low", {host.name: host.zone for host in problem.open if problem.is_below_mean(host)})
    cells = max(1, len(problem.open) // 100)
    solver.add_scope("cell", {host.name: f"{host.zone}/{i // 5 % cells}" for i, host in enumerate(problem.open)})


def solve(problem: Problem, seconds: int, undo: bool) -> Json:
    solver = ProblemSolver(service_name="bench", service_scope="bench")
    solver.set_log_level("ERR")
    solver.set_object_name("replica").set_container_name("host").set_assignment(problem.start)
    add_rules(solver, problem)
    add_resources_and_goals(solver, problem)
    add_hints(solver, problem)
    search = {
        "solveTime": seconds,
        "exploreMovesFromContainersNotInObjective": False,
        "parallelExecutionConfig": {"strategy": BATCHING},
        "stageSpecs": stages(problem, undo),
    }
    solver.add_solver({"localSearchStageSolverSpec": search})
    began = time.perf_counter()
    solution = solver.solve()
    elapsed = time.perf_counter() - began
    undoing = sum(s["duration"] for s in solution["solverSummaries"][0]["stagesSummaries"] if "undo" in s["name"])
    ends = ([solution["assignment"][name] for name in partition.replica_names()] for partition in problem.partitions)
    return {
        "seconds": elapsed - undoing,
        "undo_seconds": undoing,
        "hosts": [[host for host in hosts if host != NOWHERE] for hosts in ends],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problem", type=Path)
    parser.add_argument("answer", type=Path)
    parser.add_argument("--seconds", type=int, required=True, help="the most that all stages may take")
    parser.add_argument("--skip-undo", action="store_true", help="stop once the hosts are balanced")
    arguments = parser.parse_args()
    problem = Problem(json.loads(arguments.problem.read_text()))
    arguments.answer.write_text(json.dumps(solve(problem, arguments.seconds, not arguments.skip_undo)))


if __name__ == "__main__":
    main()
