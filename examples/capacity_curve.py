"""As the load grows, how many hosts does it take to run everything, and to survive the loss of a zone?

pip install matplotlib && python examples/capacity_curve.py    # writes capacity-curve.png
"""

import itertools
import math

import matplotlib.pyplot as plt

import trimtab

ZONES = ["a", "b", "c"]
HOST_CPUS = 32
# Each service's name, its pods, and each pod's CPUs and GiB.
SERVICES = [("search", 6, 8, 48), ("checkout", 12, 4, 8), ("cache", 3, 2, 56), ("web", 12, 2, 4)]

cluster = trimtab.load(
    hosts=[{"name": f"{zone}1", "zone": zone, "cpu": HOST_CPUS, "memory": "128Gi"} for zone in ZONES],
    workloads=[
        {"name": name, "partitions": pods, "cpu": cpu, "memory": f"{memory}Gi", "stateless": True}
        for name, pods, cpu, memory in SERVICES
    ],
)


def hosts_by_total(growth: int) -> int:
    """What a spreadsheet would say: all the CPUs that are used, over those of one host."""
    return math.ceil(sum(pods * cpu for _, pods, cpu, _ in SERVICES) * (100 + growth) / 100 / HOST_CPUS)


def survives(growth: int, hosts: int) -> bool:
    """Whether so many hosts, dealt to the zones in turn, hold everything and could lose any one zone."""
    factor = 1 + growth / 100
    plan = cluster.plan(
        scale={"cpu": factor, "memory": factor},
        add_hosts=[{"count": 1, "like": f"{ZONES[n % len(ZONES)]}1"} for n in range(len(ZONES), hosts)],
        set={"policy.survive": ["zone"]},
        effort="quick",
    )
    return plan.ok and plan.after().survive("zone").ok


def hosts_needed(growth: int) -> int:
    # The two zones that remain must have at least the total.
    least = math.ceil(hosts_by_total(growth) * len(ZONES) / (len(ZONES) - 1))
    return next(hosts for hosts in itertools.count(least) if survives(growth, hosts))


growths = range(0, 101, 10)
needed = trimtab.sweep(hosts_needed, growths)
for growth, hosts in zip(growths, needed, strict=True):
    print(f"{growth:3}% growth: {hosts} hosts survive the loss of a zone")

figure, axes = plt.subplots(figsize=(7, 3.6), layout="constrained")
axes.plot(growths, needed, "o-", label="To survive the loss of a zone")
axes.plot(growths, [hosts_by_total(growth) for growth in growths], "s--", label="By total CPU alone")
axes.set(xlabel="Growth of each pod (%)", ylabel="Hosts needed", ylim=(0, None))
axes.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
axes.grid(alpha=0.3)
axes.legend()
figure.savefig("capacity-curve.png")
