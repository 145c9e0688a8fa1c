"""The parts of answers. Their fields are the keys of the JSON, and a list of any of them makes a data frame."""

from dataclasses import dataclass, field, fields
from typing import Any


class Record:
    def __repr__(self) -> str:
        values = ((it.name, getattr(self, it.name)) for it in fields(self) if it.repr)  # type: ignore[arg-type]
        shown = (f"{name}={value!r}" for name, value in values if value not in (None, [], {}))
        return f"{type(self).__name__}({', '.join(shown)})"


@dataclass(repr=False, kw_only=True)
class Step(Record):
    """One step of a plan. A move has `from_host` and `to_host`, and any other step has `host`."""

    wave: int | None = None
    """Counted from 1. A plan without waves has none."""
    op: str
    workload: str
    partition: str
    from_host: str | None = None
    to_host: str | None = None
    host: str | None = None
    why: str = ""
    makes_room_for: str | None = None
    from_devices: list[str] = field(default_factory=list)
    devices: list[str] = field(default_factory=list)
    address: str | None = None


@dataclass(repr=False, kw_only=True)
class Summary(Record):
    """A plan's figures."""

    moves: int
    adds: int
    drops: int
    leads: int
    resizes: int
    activates: int
    waves: int
    move_cost: float
    move_cost_bound: float
    imbalance_before: dict[str, float]
    imbalance_after: dict[str, float]
    hosts_used: int
    divergence: float
    fingerprint: str = field(repr=False)
    cut_short: bool
    unmet_wishes: dict[str, int] = field(default_factory=dict)
    limited_by_loss_of: str | None = None
    device_imbalance_before: dict[str, float] = field(default_factory=dict)
    device_imbalance_after: dict[str, float] = field(default_factory=dict)
    unchecked: dict[str, str] = field(default_factory=dict)
    over_caps: dict[str, float] = field(default_factory=dict)
    end_state_only: bool = False
    cost_before: dict[str, float] | None = None
    cost_after: dict[str, float] | None = None


@dataclass(repr=False, kw_only=True)
class Placement(Record):
    """Where one replica is. Of a workload with leaders, the first active replica of each partition leads."""

    workload: str
    partition: str
    host: str
    state: str = "active"
    leader: bool = False
    lagging: bool = False
    devices: list[str] = field(default_factory=list)
    address: str | None = None


@dataclass(repr=False)
class Use(Record):
    """How much of a resource a host's replicas use. With no `capacity`, there is no limit."""

    host: str
    resource: str
    used: float
    capacity: float | None


@dataclass(repr=False)
class PlannedUse(Record):
    """The same before and after a plan."""

    host: str
    resource: str
    before: float
    after: float
    capacity: float | None


@dataclass(repr=False)
class UsageRecord(Record):
    """How much of a resource a host, workload, tenant or label's value uses. What belongs to none has no `name`."""

    name: str | None
    resource: str
    used: float


@dataclass(repr=False, kw_only=True)
class Facts(Record):
    """What a finding is about, as far as each applies."""

    host: str | None = None
    device: str | None = None
    workload: str | None = None
    partition: str | None = None
    tenant: str | None = None
    group: str | None = None
    label: str | None = None
    domain: str | None = None
    resource: str | None = None
    amount: float | None = None
    limit: float | None = None


@dataclass(repr=False, kw_only=True)
class Violation(Facts):
    """A place where a hard rule is broken."""

    rule: str
    message: str


@dataclass(repr=False, kw_only=True)
class Reason(Violation):
    """A rule that keeps a replica off so many `hosts`. The rest is about the nearest miss."""

    hosts: int


@dataclass(repr=False)
class Unplaced(Record):
    """A partition that lacks `count` replicas."""

    workload: str
    partition: str
    count: int
    reasons: list[Reason]


@dataclass(repr=False)
class Fix(Record):
    """A change that was tried, and works. `cluster.what_if(fix)` applies it."""

    message: str
    flags: list[str]
    edits: list[dict[str, Any]] = field(repr=False)


@dataclass(repr=False)
class HostExplanation(Record):
    """The hard rules that keep a replica off a host."""

    host: str
    rules: list[str]
    messages: list[str]
    facts: list[Facts] = field(repr=False)


@dataclass(repr=False)
class ReplicaExplanation(Record):
    """What the plan does with a replica, and why."""

    workload: str
    partition: str
    fate: str
    from_host: str | None
    host: str | None
    reasons: list[str]


@dataclass(repr=False)
class Repairs(Record):
    """The repairs that an answer takes as done."""

    steps: int
    status: str


@dataclass(repr=False)
class Loss(Record):
    """A host or a domain whose loss is not survived."""

    domain: str
    served: bool
    reason: str
    proven: bool
    workload: str | None = None
    partition: str | None = None


@dataclass(repr=False)
class BlockedHost(Record):
    """A host that can't be restarted, even alone."""

    host: str
    reason: str
    workload: str | None = None
    partition: str | None = None


@dataclass(repr=False)
class Fault(Record):
    """The first thing that makes a plan unsafe."""

    wave: int | None
    step: int | None
    rule: str
    message: str


@dataclass(repr=False)
class Position(Record):
    """A step of a plan. Both count from 1."""

    wave: int
    step: int


@dataclass(repr=False)
class Prerequisites(Position):
    """A step, with those that must be over first, and those that must start with it."""

    waits_for: list[Position]
    starts_with: list[Position] = field(default_factory=list)


@dataclass(repr=False)
class ReplicaDifference(Record):
    """A replica with its role on each side. It has none on a side that lacks it."""

    workload: str
    partition: str
    host: str
    baseline: str | None
    other: str | None


@dataclass(repr=False)
class Note(Record):
    """Something that an import or an export has to tell."""

    kind: str
    code: str
    message: str
    subjects: list[str]
    facts: dict[str, str] = field(repr=False)
