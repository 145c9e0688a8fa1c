"""A loaded cluster, and the questions that it answers."""

from __future__ import annotations

import json
import os
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from . import _native
from ._answers import (
    A,
    Answer,
    Buy,
    Explanation,
    Findings,
    Fit,
    Safety,
    Shrink,
    Survival,
    Usage,
    counted,
    read_answer,
)
from ._arguments import (
    Bytes,
    Path,
    Search,
    Selectors,
    Time,
    WhatIfs,
    seconds,
    several,
    split_search,
    to_json,
    what_if_flags,
)
from ._decoding import decode
from ._errors import InputError
from ._plan import DEFAULT_THROTTLE, Plan, placements
from ._records import BlockedHost, Fix, Note, Placement, Use

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Cluster:
    """Hosts, workloads and where their replicas are, from `load` or `import_cluster`.

    It never changes, so threads can share it. Every question takes the what-ifs `drain`, `fail`, `add_hosts`,
    `replace`, `scale` and `set`, which apply in the order in which they are written.
    """

    def __init__(self, native: _native.Cluster) -> None:
        self._native = native

    def what_if(self, *fixes: Fix | Iterable[Fix], **what_ifs: Unpack[WhatIfs]) -> Cluster:
        """This cluster with some fixes and what-ifs applied. Its plans record them."""
        native = self._with(
            [flag for some in fixes for fix in several(some) for flag in fix.flags] + what_if_flags(what_ifs)
        )
        native.counts()
        return Cluster(native)

    def plan(
        self,
        *,
        no_waves: bool = False,
        max_bytes: Bytes | None = None,
        finish_within: Time | None = None,
        throttle: Bytes | None = None,
        **search: Unpack[Search],
    ) -> Plan:
        """Finds the fewest safe moves that repair and balance the cluster.

        It also takes `effort`, `repair_only`, `max_moves`, `time_limit` and `threads`, as `trimtab plan` does.
        """
        question: dict[str, Any] = {"no_waves": bool(no_waves)}
        if max_bytes is not None:
            question["max_bytes"] = _native.parse_bytes("max_bytes", str(max_bytes))
        if finish_within is None and throttle is not None:
            raise TypeError("throttle has no effect without finish_within; plan.duration() and export() take their own")
        if finish_within is None:
            return Plan(self, *self._search({"plan": question}, search))
        if no_waves:
            raise TypeError("finish_within needs waves, so it can't go with no_waves")
        limit, throttle = seconds("finish_within", finish_within), DEFAULT_THROTTLE if throttle is None else throttle
        question["finish_within"] = {"seconds": int(limit), "rate_limit": _native.parse_rate("throttle", str(throttle))}
        plan = Plan(self, *self._search({"plan": question}, search))
        plan._throttle = throttle
        plan.ok = plan.ok and plan.duration().total_seconds() <= limit
        return plan

    def explain(
        self, subject: str | None = None, *, host: str | int | None = None, **search: Unpack[Search]
    ) -> Explanation:
        """Says why a workload or a `workload/partition` is unplaced, moved or where it is, and what would fix it.

        With a `host` too: why not there? With a `host` alone: what stays on it, arrives and leaves?
        """
        question = {"for": _text(subject), "host": _text(host)}
        return read_answer(Explanation, self._search({"explain": question}, search))

    def check(self, **what_ifs: Unpack[WhatIfs]) -> Findings:
        """Says what is missing or broken now."""
        return self._ask(Findings, {"check": {}}, what_ifs)

    def check_plan(self, plan: Plan | Path | Mapping[str, Any], **what_ifs: Unpack[WhatIfs]) -> Safety:
        """Says whether a plan, perhaps edited or old, is safe to run on this cluster."""
        text = (plan if isinstance(plan, Plan) else self.load_plan(plan)).to_json()
        return read_answer(Safety, _native.Plan(self._with(what_if_flags(what_ifs)), text).check())

    def load_plan(self, plan: Path | Mapping[str, Any]) -> Plan:
        """Reads a plan file, or a dict in its shape. It is checked on this cluster when it is drawn or exported."""
        if isinstance(plan, Mapping):
            return Plan(self, *_native.read_plan(("<dict>", to_json(plan).encode())))
        loaded = Plan(self, *_native.read_plan(plan))
        loaded._path = os.path.abspath(plan)
        return loaded

    def survive(self, label: str = "host", **what_ifs: Unpack[WhatIfs]) -> Survival:
        """If any one host is lost, or one value of a label such as `zone`: is everything served and rebuilt?"""
        return self._ask(Survival, {"survive": {"label": label}}, what_ifs)

    def fit(self, workload: str | int, **what_ifs: Unpack[WhatIfs]) -> Fit:
        """How many more partitions of a workload fit, with nothing else moving?"""
        return self._ask(Fit, {"fit": {"workload": str(workload)}}, what_ifs)

    def shrink(self, *, survive: str | None = None, **what_ifs: Unpack[WhatIfs]) -> Shrink:
        """Which hosts could go? With `survive`, the rest must still survive the loss of a host or a label's value."""
        return self._ask(Shrink, {"shrink": {"survive": survive}}, what_ifs)

    def buy(
        self,
        offers: Mapping[str, object] | Iterable[Mapping[str, object]],
        *,
        survive: str | None = None,
        **what_ifs: Unpack[WhatIfs],
    ) -> Buy:
        """What should be bought? An offer has a host that it is `like`, a `price`, and other labels or capacities."""
        kinds = []
        for offer in several(offers):
            if not isinstance(offer, Mapping) or not {"like", "price"} <= offer.keys():
                raise InputError(f"offers: expected a mapping with `like` and `price`, and found {offer!r}")
            labels = {key: str(value) for key, value in offer.items() if key not in ("like", "price")}
            kinds.append({"like": str(offer["like"]), "price": offer["price"], "labels": labels})
        return self._ask(Buy, {"buy": {"offers": kinds, "survive": survive}}, what_ifs)

    def maintenance(
        self, hosts: Selectors | None = None, *, evacuate: bool = False, **what_ifs: Unpack[WhatIfs]
    ) -> Maintenance:
        """Sorts some hosts, or all, into the fewest batches for a rolling restart."""
        selectors = [] if hosts is None else [str(host) for host in several(hosts)]
        if hosts is not None and not selectors:
            raise InputError("hosts: the list is empty; leave it out to restart every host")
        cluster = Cluster(self._with(what_if_flags(what_ifs)))
        question = {"maintenance": {"hosts": selectors, "evacuate": bool(evacuate)}}
        return read_answer(Maintenance, cluster._native.ask(to_json(question), "{}"), _cluster=cluster)

    def usage(self, by: str = "host", **what_ifs: Unpack[WhatIfs]) -> Usage:
        """Sums what replicas use by `host`, `workload`, `tenant`, or a label of hosts."""
        return self._ask(Usage, {"usage": {"by": by}}, what_ifs)

    def utilization(self, **what_ifs: Unpack[WhatIfs]) -> list[Use]:
        """Each host's use and capacity of each resource."""
        return [Use(*row) for row in self._with(what_if_flags(what_ifs)).utilization()]

    @cached_property
    def placements(self) -> list[Placement]:
        """Where each replica is."""
        file = self.to_dict()
        return placements(
            file.get("assignment", {}), {it["name"] for it in file.get("workloads", []) if it.get("leader")}
        )

    @cached_property
    def notes(self) -> list[Note]:
        """All that its import assumed, pinned or left out."""
        return decode(list[Note], json.loads(self._native.notes())["notes"])

    def to_json(self) -> str:
        """The cluster file, with any what-ifs applied."""
        return self._native.to_json()

    def to_dict(self) -> dict[str, Any]:
        """The same, parsed."""
        parsed: dict[str, Any] = json.loads(self.to_json())
        return parsed

    def save(self, path: Path) -> None:
        """Writes that file, as JSON if its name ends in `.json` and otherwise as YAML. It never replaces an input."""
        self._native.save(path)

    def _with(self, flags: list[str]) -> _native.Cluster:
        return self._native.with_what_if(self._native.what_if + flags)

    def _with_assignment_of(self, plan: Plan, flags: list[str]) -> Cluster:
        parts = [self._native.with_what_if([]), ("<plan>", plan.to_json().encode())]
        return Cluster(_native.Cluster.load(parts, flags, False, []))  # type: ignore[arg-type]

    def _ask(self, kind: type[A], question: dict[str, Any], what_ifs: WhatIfs) -> A:
        return read_answer(kind, self._with(what_if_flags(what_ifs)).ask(to_json(question), "{}"))

    def _search(self, question: dict[str, Any], keywords: Search) -> tuple[str, bool]:
        flags, search = split_search(keywords)
        return self._with(flags).ask(to_json(question), to_json(search))

    def __reduce__(self) -> tuple[Any, ...]:
        native = self._native
        text = native.with_what_if([]).to_json()
        return _unpickle, (text, native.what_if, native.allow_delete, native.files, self.notes)

    def __repr__(self) -> str:
        hosts, workloads, replicas = map(counted, self._native.counts(), ["host", "workload", "placed replica"])
        what_if = f"; what if {shlex.join(self._native.what_if)}" if self._native.what_if else ""
        return f"<Cluster: {hosts}, {workloads}, {replicas}{what_if}>"


def _unpickle(text: str, flags: list[str], allow_delete: bool, files: list[Path], notes: list[Note]) -> Cluster:
    cluster = Cluster(_native.Cluster.load([("<cluster>", text.encode())], flags, allow_delete, files))
    cluster.notes = notes
    return cluster


def _text(name: str | int | None) -> str | None:
    return None if name is None else str(name)


@dataclass(repr=False)
class Maintenance(Answer):
    """The batches of a rolling restart."""

    batches: list[list[str]]
    blocked: list[BlockedHost]
    proven: bool
    _cluster: Cluster = field(compare=False)

    @cached_property
    def plans(self) -> list[Plan]:
        """With `evacuate`, a plan to run before each batch. Each is for the cluster as the earlier ones leave it."""
        plans: list[Plan] = []
        flags = self._cluster._native.what_if
        for file in self.to_dict()["plans"]:
            cluster = self._cluster._with_assignment_of(plans[-1], flags) if plans else self._cluster
            plans.append(cluster.load_plan(file))
        return plans

    def _verdict(self) -> str:
        batches = counted(len(self.batches), "batch", "batches")
        blocked = f"; {len(self.blocked):,} blocked, first {self.blocked[0].host}" if self.blocked else ""
        return f"{counted(sum(map(len, self.batches)), 'host')} in {batches}{blocked}"
