"""A plan, and all that can be done with it."""

from __future__ import annotations

import json
from collections.abc import Iterable
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any

from . import _native
from ._answers import Export, counted, headline, read_answer, trouble
from ._arguments import Bytes, Path, system_keywords
from ._decoding import decode
from ._errors import Error, UnsafePlanError
from ._records import Placement, PlannedUse, Step, Summary, Unplaced, Violation

if TYPE_CHECKING:
    from ._cluster import Cluster

DEFAULT_THROTTLE = "50Mi"

_STEP_NOUNS = {
    "moves": "move",
    "adds": "add",
    "drops": "drop",
    "leads": "leader change",
    "resizes": "resize",
    "activates": "activation",
}


class Plan:
    """Waves of steps, from `Cluster.plan` or `Cluster.load_plan`. It is true if `ok` is.

    `print(plan)` shows what `trimtab plan` does, and a notebook draws it.
    """

    def __init__(self, cluster: Cluster, text: str, ok: bool) -> None:
        self.cluster = cluster
        """The cluster that it is for. The plan itself records the what-ifs that it was made with."""
        self.ok = ok
        """Whether it leaves nothing unplaced and no hard rule broken, and runs within any `finish_within`."""
        self._json = text
        self._throttle: Bytes = DEFAULT_THROTTLE
        self._path: str | None = None

    def to_json(self) -> str:
        """The plan file, which is also what `trimtab plan --format json` prints."""
        return self._json

    def to_dict(self) -> dict[str, Any]:
        """The same, parsed anew."""
        parsed: dict[str, Any] = json.loads(self._json)
        return parsed

    def save(self, path: Path) -> None:
        """Writes the plan file, whole or not at all. It never replaces a cluster file that was loaded."""
        self.cluster._native.write(path, self._json, None)

    @property
    def status(self) -> str:
        """`ok` or `partial`."""
        return str(self._file["status"])

    @cached_property
    def summary(self) -> Summary:
        return decode(Summary, self._file["summary"])

    @property
    def unchecked(self) -> dict[str, str]:
        """What the plan can't vouch for, each with the reason."""
        return self.summary.unchecked

    @cached_property
    def waves(self) -> list[list[Step]]:
        """Run them in order. The steps of one wave may run at once."""
        return [[_step(step, number) for step in wave] for number, wave in enumerate(self._file["waves"], 1)]

    @cached_property
    def steps(self) -> list[Step]:
        """Every step, in the order of the waves. With `no_waves`, no order is known to be safe."""
        unordered = [_step(step, None) for step in self._file.get("unordered_steps", [])]
        return [step for wave in self.waves for step in wave] + unordered

    @cached_property
    def would_help(self) -> list[Step]:
        """Under `policy.stay_put`, moves that are no part of the plan, and that would let it do more."""
        return [_step(step, None) for step in self._file.get("would_help", [])]

    @cached_property
    def unplaced(self) -> list[Unplaced]:
        return decode(list[Unplaced], self._file["unplaced"])

    @cached_property
    def violations(self) -> list[Violation]:
        return decode(list[Violation], self._file["violations"])

    @cached_property
    def placements(self) -> list[Placement]:
        """Where each replica ends up."""
        return placements(self._file["assignment"], set(self._file["led_workloads"]))

    def utilization(self) -> list[PlannedUse]:
        """Each host's use of each resource, before and after."""
        pairs = zip(*self._native.utilization(), strict=True)
        return [PlannedUse(host, resource, used, after[2], limit) for (host, resource, used, limit), after in pairs]

    def duration(self, throttle: Bytes | None = None) -> timedelta:
        """How long it takes to run, if each host may copy so many bytes a second. By default, as it was timed."""
        rate = _native.parse_rate("throttle", str(self._throttle if throttle is None else throttle))
        return timedelta(seconds=self._native.seconds(rate))

    def after(self) -> Cluster:
        """The cluster once the plan has run. Its what-ifs still hold there, but for caps on moves."""
        flags = self._native.what_if()
        pairs = zip(flags[::2], flags[1::2], strict=True)
        kept = [word for pair in pairs if not _is_cap(*pair) for word in pair]
        return self.cluster._with_assignment_of(self, kept)

    def report(self, path: Path | None = None, *, title: str | None = None) -> str:
        """The page that `trimtab report` draws. With a path, it is written there too."""
        page = self._native.report(title, False)
        if path is not None:
            self.cluster._native.write(path, page, self._path)
        return page

    def export(self, system: str, folder: Path, *, accept_unchecked: Iterable[str] = (), **options: Any) -> Export:
        """Writes another system's files, as `trimtab export SYSTEM` does. The options are that command's flags."""
        facts = [accept_unchecked] if isinstance(accept_unchecked, str) else list(accept_unchecked)
        return read_answer(Export, self._native.export(system, folder, facts, system_keywords(options)))

    @cached_property
    def _file(self) -> dict[str, Any]:
        return self.to_dict()

    @property
    def _native(self) -> _native.Plan:
        return _native.Plan(self.cluster._native, self._json)

    def __bool__(self) -> bool:
        return self.ok

    def __eq__(self, other: object) -> bool:
        return self._json == other._json if isinstance(other, Plan) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._json)

    def __repr__(self) -> str:
        counts = ((getattr(self.summary, key), noun) for key, noun in _STEP_NOUNS.items())
        verdict = ", ".join(counted(count, noun) for count, noun in counts if count) or "no step"
        if self.summary.waves:
            verdict += f" in {counted(self.summary.waves, 'wave')}"
        if self.status != "ok":
            verdict = f"partial, {verdict}; {trouble(self.unplaced, self.violations)}"
        elif not self.ok:
            verdict += "; it overruns finish_within"
        return headline("Plan", verdict + ("; cut short" if self.summary.cut_short else ""), self.unchecked)

    def __str__(self) -> str:
        try:
            return self._native.summary().rstrip()
        except UnsafePlanError as refusal:
            return f"{self!r}\nOn this cluster, {refusal}"

    def _repr_html_(self) -> str | None:
        """The report, in a frame that keeps its styles apart from the notebook's."""
        import html

        try:
            page = html.escape(self._native.report(None, True))
        except Error:
            # The notebook then shows the text.
            return None
        style = "width: 100%; height: 64em; border: 0; resize: vertical"
        return f'<div><iframe sandbox title="trimtab plan" style="{style}" srcdoc="{page}"></iframe></div>'


def _is_cap(flag: str, value: str) -> bool:
    return flag == "--max-moves" or (
        flag == "--set" and value.startswith(("policy.max_moves=", "policy.max_move_cost="))
    )


def _listed_devices(entry: dict[str, Any]) -> dict[str, Any]:
    """The file has `device` for one and `devices` for several."""
    return entry | {f"{key}s": [entry[key]] for key in ("device", "from_device") if key in entry}


def _step(step: dict[str, Any], wave: int | None) -> Step:
    return decode(Step, _listed_devices(step) | {"wave": wave})


def placements(assignment: dict[str, dict[str, list[Any]]], led_workloads: set[str]) -> list[Placement]:
    records = []
    for workload, partitions in assignment.items():
        for partition, replicas in partitions.items():
            entries = ({"host": it} if isinstance(it, str) else _listed_devices(it) for it in replicas)
            placed = [decode(Placement, entry | {"workload": workload, "partition": partition}) for entry in entries]
            if workload in led_workloads and (leader := next((it for it in placed if it.state == "active"), None)):
                leader.leader = True
            records += placed
    return records
