"""Solves a planted cluster with OR-Tools CP-SAT, and prints its best value and its bound.

    cp_sat.py PROBLEM.json SECONDS

The problem is a `Planted` of bench/src/planted/generate.rs, without pools. The value is the moves that reach the rules
and a tolerance of 5%, or when it packs, the cost of the hosts in use. It finds an end state only.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from ortools.sat.python import cp_model

Json = dict[str, Any]
# For each partition, whether each host that it may use holds a replica.
Choices = list[dict[int, Any]]


def at_most_one_in_each(model: Any, hosts: dict[int, Json], label: str, choices: Choices) -> None:
    domains = defaultdict(list)
    for on in choices:
        for host, is_there in on.items():
            domains[host if label == "host" else hosts[host][label]].append(is_there)
    for rivals in domains.values():
        model.add_at_most_one(rivals)


def place(model: Any, problem: Json, hosts: dict[int, Json]) -> Choices:
    choices = []
    for partition in problem["partitions"]:
        label, values = partition["requires"] or (None, [])
        on = {index: model.new_bool_var("") for index, host in hosts.items() if not label or host[label] in values}
        model.add(sum(on.values()) == len(partition["planted"]))
        at_most_one_in_each(model, hosts, "zone", [on])
        choices.append(on)
    for group in problem["groups"]:
        members = [choices[member] for member in group["members"]]
        if group["apart_by"]:
            at_most_one_in_each(model, hosts, group["apart_by"], members)
            continue
        for on in members[1:]:
            for host in hosts:
                model.add(on[host] == members[0][host])
    return choices


def pose(problem: Json) -> Any:
    model, partitions = cp_model.CpModel(), problem["partitions"]
    hosts = {index: host for index, host in enumerate(problem["hosts"]) if not host["is_draining"]}
    placed = list(zip(partitions, place(model, problem, hosts)))
    is_used = {index: model.new_bool_var("") for index in hosts if problem["packs"]}
    for resource in range(len(partitions[0]["size"])):
        total = sum(partition["size"][resource] * len(partition["planted"]) for partition in partitions)
        whole = 100 * sum(host["capacity"][resource] for host in hosts.values())
        for index, host in hosts.items():
            load = sum(partition["size"][resource] * on[index] for partition, on in placed if index in on)
            capacity = host["capacity"][resource]
            if problem["packs"]:
                model.add(load <= capacity * is_used[index])
            else:
                low, high = -(-95 * total * capacity // whole), 105 * total * capacity // whole
                model.add_linear_constraint(load, low, min(capacity, high))
    if problem["packs"]:
        model.minimize(sum(host["cost"] * is_used[index] for index, host in hosts.items()))
    else:
        model.minimize(sum(1 - on.get(host, 0) for partition, on in placed for host in partition["now"]))
    return model


def main(path: str, seconds: str) -> None:
    solver = cp_model.CpSolver()
    parameters = solver.parameters
    parameters.max_time_in_seconds, parameters.num_workers = float(seconds), 1
    # The full linear relaxation gives the bound. Symmetry and probing only cost time on these models.
    parameters.linearization_level, parameters.symmetry_level, parameters.cp_model_probing_level = 2, 0, 0
    status = solver.solve(pose(json.loads(Path(path).read_text())))
    best = round(solver.objective_value) if status in (cp_model.OPTIMAL, cp_model.FEASIBLE) else None
    print(json.dumps({"best": best, "bound": round(solver.best_objective_bound), "seconds": solver.wall_time}))


if __name__ == "__main__":
    main(*sys.argv[1:])
