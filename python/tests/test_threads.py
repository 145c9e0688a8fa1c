"""Sweeps, the GIL, Ctrl-C and forks."""

import signal
import subprocess
import sys
import threading

import pytest
from conftest import COMMAND, EXAMPLES

import trimtab

GROW = EXAMPLES / "grow.yaml"
# Under the goal `cost`, a search takes all the time that it is given, from 257 replicas up.
COSTS = {
    "policy": {"goal": "cost", "prices": {"over_target": {"cpu": 10}}},
    "hosts": [{"name": f"h{n}", "capacity": {"cpu": 500}, "target": {"cpu": 20}} for n in range(20)],
    "workloads": [{"name": f"w{n}", "resources": {"cpu": 1 + n % 7}} for n in range(300)],
    "assignment": {f"w{n}": {"0": [f"h{n % 5}"]} for n in range(300)},
}

# The second thread runs only if the search has released the GIL.
INTERRUPTED = """
import os, threading, time, trimtab
cluster = trimtab.load({costs!r})
search = lambda case=None: cluster.plan(time_limit="2m")
threads = lambda: len(os.listdir("/proc/self/task"))

def watch():
    while threads() < 3 or time.process_time() < started + 0.2:
        time.sleep(0.01)
    print("searching", flush=True)

started = time.process_time()
threading.Thread(target=watch, daemon=True).start()
try:
    {call}
except KeyboardInterrupt:
    while threads() > 1:
        time.sleep(0.01)
    print("stopped", cluster.check().status)
"""


def test_a_sweep_gives_each_case_its_own_answer_in_order():
    cluster, factors = trimtab.load(GROW), [1 + step / 10 for step in range(16)]
    plans = trimtab.sweep(lambda factor: cluster.plan(scale={"disk": factor}), iter(factors))
    assert plans == [cluster.plan(scale={"disk": factor}) for factor in factors]
    assert len(set(plans)) == 16 and trimtab.sweep(cluster.fit, []) == []


def test_the_cases_of_a_sweep_run_at_once():
    barrier = threading.Barrier(3, timeout=60)
    assert sorted(trimtab.sweep(lambda _: barrier.wait(), "abc", workers=3)) == [0, 1, 2]


def test_a_failed_case_stops_the_searches_of_the_others():
    cluster = trimtab.load(COSTS)
    finished = []
    with pytest.raises(trimtab.InputError, match="no host nowhere"):
        trimtab.sweep(
            lambda host: finished.append(cluster.plan(drain=host, time_limit="2m")), [None, "nowhere"], workers=2
        )
    assert not finished


@pytest.mark.parametrize(
    "call",
    [
        "search()",
        "trimtab.sweep(search, range(9), workers=2)",
        "trimtab.sweep(lambda _: trimtab.sweep(search, [1]), [1])",
    ],
)
def test_ctrl_c_stops_a_search(call):
    script = INTERRUPTED.format(costs=COSTS, call=call)
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "searching\n"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[0] == "stopped ok\n"
        finally:
            process.kill()


def test_ctrl_c_ends_the_command_as_it_does_the_binary():
    with subprocess.Popen([COMMAND, "check", "-"], stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        # More than a pipe holds, so the command is reading by the time this returns.
        process.stdin.write(b"\n" * 2**21)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert (process.wait(timeout=60), process.stderr.read()) == (-signal.SIGINT, b"")


def test_a_forked_process_can_plan():
    script = f"""
import multiprocessing, trimtab
cluster = trimtab.load({str(GROW)!r})
def plan(host):
    plan = cluster.plan(drain=host)
    plan.export("table", host)
    return plan
first = plan("a1")
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map(plan, ["a1", "b1"])[0] == first
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)
