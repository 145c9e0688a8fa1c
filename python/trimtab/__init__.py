"""Plans where replicas go, and the fewest safe moves to get them there.

>>> cluster = trimtab.load("cluster.yaml")
>>> plan = cluster.plan(drain="h3")
>>> print(plan)
"""

from ._answers import (
    Answer,
    Buy,
    Diff,
    Explanation,
    Export,
    Findings,
    Fit,
    Safety,
    Shrink,
    Survival,
    Usage,
)
from ._arguments import Search, WhatIfs
from ._cluster import Cluster, Maintenance
from ._errors import Error, ImportNote, InputError, InternalError, Mistake, UnsafePlanError
from ._loading import diff, import_cluster, load, schema
from ._native import VERSION
from ._plan import Plan
from ._records import (
    BlockedHost,
    Facts,
    Fault,
    Fix,
    HostExplanation,
    Loss,
    Note,
    Placement,
    PlannedUse,
    Position,
    Prerequisites,
    Reason,
    Repairs,
    ReplicaDifference,
    ReplicaExplanation,
    Step,
    Summary,
    Unplaced,
    UsageRecord,
    Use,
    Violation,
)
from ._sweep import sweep

__version__: str = VERSION

__all__ = [
    "Answer",
    "BlockedHost",
    "Buy",
    "Cluster",
    "Diff",
    "Error",
    "Explanation",
    "Export",
    "Facts",
    "Fault",
    "Findings",
    "Fit",
    "Fix",
    "HostExplanation",
    "ImportNote",
    "InputError",
    "InternalError",
    "Loss",
    "Maintenance",
    "Mistake",
    "Note",
    "Placement",
    "Plan",
    "PlannedUse",
    "Position",
    "Prerequisites",
    "Reason",
    "Repairs",
    "ReplicaDifference",
    "ReplicaExplanation",
    "Safety",
    "Search",
    "Shrink",
    "Step",
    "Summary",
    "Survival",
    "Unplaced",
    "UnsafePlanError",
    "Usage",
    "UsageRecord",
    "Use",
    "Violation",
    "WhatIfs",
    "diff",
    "import_cluster",
    "load",
    "schema",
    "sweep",
]
