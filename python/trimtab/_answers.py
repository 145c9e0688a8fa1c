"""The answers to questions. Their fields are the keys of the JSON, which the manual explains."""

import json
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ._decoding import decode
from ._records import (
    Fault,
    Fix,
    HostExplanation,
    Loss,
    Note,
    Prerequisites,
    Repairs,
    ReplicaDifference,
    ReplicaExplanation,
    Unplaced,
    UsageRecord,
    Violation,
)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def headline(kind: str, verdict: str, unchecked: dict[str, str]) -> str:
    doubt = f"; not checked for {', '.join(unchecked)}" if unchecked else ""
    return f"<{kind}: {verdict}{doubt}>"


def trouble(unplaced: list[Unplaced], violations: list[Violation]) -> str:
    missing = counted(sum(partition.count for partition in unplaced), "replica")
    return f"{missing} unplaced, {counted(len(violations), 'violation')}"


@dataclass(repr=False, kw_only=True)
class Answer:
    """What every answer has. It is true if `ok` is."""

    ok: bool
    """Whether all is well. If not, the command line exits with 1."""
    unchecked: dict[str, str] = field(default_factory=dict)
    """What the answer can't vouch for, each with the reason."""
    _json: str

    def to_json(self) -> str:
        """Exactly what the command prints with `--format json`."""
        return self._json

    def to_dict(self) -> dict[str, Any]:
        """The same, parsed anew."""
        parsed: dict[str, Any] = json.loads(self._json)
        return parsed

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return headline(type(self).__name__, self._verdict(), self.unchecked)

    def _verdict(self) -> str:
        return "yes" if self.ok else "no"


A = TypeVar("A", bound=Answer)


def read_answer(kind: type[A], reply: tuple[str, bool], **more: Any) -> A:
    text, ok = reply
    return decode(kind, {**json.loads(text), "ok": ok, "_json": text, **more})


@dataclass(repr=False)
class Findings(Answer):
    """What is missing or broken now."""

    status: str
    unplaced: list[Unplaced]
    violations: list[Violation]

    def _verdict(self) -> str:
        return "nothing is missing or broken" if self.ok else trouble(self.unplaced, self.violations)


@dataclass(repr=False)
class Safety(Answer):
    """Whether a plan is safe to run."""

    safe: bool
    stale: bool
    fault: Fault | None
    steps: list[Prerequisites]
    end_state_only: bool = False

    def _verdict(self) -> str:
        verdict = f"not safe: {self.fault.message}" if self.fault else "safe"
        return verdict + (" as an end state" if self.end_state_only else "") + (", and stale" if self.stale else "")


@dataclass(repr=False)
class Explanation(Answer):
    """Why the plan leaves some replicas as it does, and what would fix those in trouble."""

    status: str
    verdict: str
    example: str | None
    tally: str
    hosts: list[HostExplanation]
    replicas: list[ReplicaExplanation]
    fixes: list[Fix]
    cut_short: bool

    def _verdict(self) -> str:
        fix = f"first fix: {self.fixes[0].message}" if self.fixes else ""
        return "; ".join(filter(None, [self.verdict, self.tally, fix]))


@dataclass(repr=False)
class Survival(Answer):
    """Whether the loss of any one host or domain is survived."""

    survives: bool
    proven: bool
    domains: int
    failures: list[Loss]
    fixes: list[Fix]
    repairs: Repairs

    def _verdict(self) -> str:
        losses = counted(self.domains, "loss", "losses")
        if self.survives:
            return f"survives each of {losses}"
        first = self.failures[0]
        return f"fails {len(self.failures):,} of {losses}; without {first.domain}, {first.reason}"


@dataclass(repr=False)
class Fit(Answer):
    """How many more partitions of a workload fit. If nothing limits them, `more` is `None`."""

    more: int | None
    bound: int | None
    limited_by: str | None
    reason: str | None
    size: dict[str, float]
    unlimited: bool
    proven: bool
    repairs: Repairs

    def _verdict(self) -> str:
        if self.more is None:
            return "no limit"
        return counted(self.more, "more partition") + (f", limited by {self.limited_by}" if self.limited_by else "")


@dataclass(repr=False)
class Shrink(Answer):
    """The hosts that could go, all together."""

    removable: list[str]
    bound: int
    proven: bool
    moves: int

    def _verdict(self) -> str:
        return f"{counted(len(self.removable), 'host')} could go, in {counted(self.moves, 'move')}"


@dataclass(repr=False)
class Buy(Answer):
    """The cheapest purchase that was found. `counts` has one number for each offer, and is `None` if none is enough."""

    counts: list[int] | None
    price: float | None
    bound: float | None
    proven: bool
    moves: int
    edits: list[dict[str, Any]]

    def _verdict(self) -> str:
        if self.counts is None:
            return "no purchase was found"
        return f"{counted(sum(self.counts), 'host')} for {self.price:,}"


@dataclass(repr=False)
class Usage(Answer):
    """Who uses what."""

    usage: dict[str, dict[str, float]]
    unattributed: dict[str, float] | None
    average_partition_weight: dict[str, dict[str, float]]
    imbalance: dict[str, float]

    @property
    def records(self) -> list[UsageRecord]:
        """One for each name and resource."""
        sums: list[tuple[str | None, dict[str, float]]] = [*self.usage.items(), (None, self.unattributed or {})]
        return [UsageRecord(name, resource, used) for name, uses in sums for resource, used in uses.items()]

    def _verdict(self) -> str:
        imbalances = (f"{resource} {share:.1%}" for resource, share in self.imbalance.items())
        return f"{counted(len(self.usage), 'name')}; imbalance: {', '.join(imbalances) or 'none'}"


@dataclass(repr=False)
class Diff(Answer):
    """How far apart two assignments are."""

    divergence: float
    matched: int
    total: int
    replicas: list[ReplicaDifference]

    def _verdict(self) -> str:
        return f"{self.matched:,} of {counted(self.total, 'replica')} match"


@dataclass(repr=False)
class Export(Answer):
    """What an export has written. It is `ok` if the goal is reached once the files have run."""

    files: list[str]
    notes: list[Note]

    def _verdict(self) -> str:
        shortfall = "" if self.ok else "; they don't reach the goal"
        return f"{counted(len(self.files), 'file')}, {counted(len(self.notes), 'note')}{shortfall}"
