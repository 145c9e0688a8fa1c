"""Each answer is the command line's, and its attributes have all that its JSON has."""

import dataclasses
import json
import pickle
from datetime import timedelta

import pytest
from conftest import EXAMPLES, assert_same, command

import trimtab

FILES = sorted(EXAMPLES.glob("*.yaml"))
GROW = EXAMPLES / "grow.yaml"


def questions(cluster):
    file = cluster.to_dict()
    host, workload = file["hosts"][0]["name"], file["workloads"][0]["name"]
    return [
        (cluster.check(), ["check"]),
        (cluster.check(fail=host), ["check", "--fail", host]),
        (cluster.explain(), ["explain"]),
        (cluster.explain(workload), ["explain", "--for", workload]),
        (cluster.explain(host=host), ["explain", "--host", host]),
        (cluster.explain(workload, host=host), ["explain", "--for", workload, "--host", host]),
        (cluster.survive(), ["headroom", "--survive", "host"]),
        (cluster.fit(workload), ["headroom", "--fit", workload]),
        (cluster.shrink(), ["headroom", "--shrink"]),
        (cluster.shrink(survive="host"), ["headroom", "--shrink", "--survive", "host"]),
        (
            cluster.buy({"like": host, "price": 7}, survive="host"),
            ["headroom", "--buy", f"like={host},price=7", "--survive", "host"],
        ),
        (cluster.maintenance(), ["maintenance"]),
        (cluster.maintenance(host), ["maintenance", "--hosts", host]),
        (cluster.maintenance(evacuate=True), ["maintenance", "--evacuate"]),
        (cluster.usage(), ["usage"]),
        (cluster.usage("workload"), ["usage", "--by", "workload"]),
        (cluster.usage("tenant"), ["usage", "--by", "tenant"]),
    ]


def assert_holds(value, printed):
    """No key of the JSON is missing from the typed value, or has another value there."""
    if isinstance(value, trimtab.Plan):
        assert value.to_dict() == printed
    elif dataclasses.is_dataclass(value):
        for key, part in printed.items():
            assert_holds(getattr(value, {"from": "from_host", "to": "to_host"}.get(key, key)), part)
    elif isinstance(value, list):
        for item, part in zip(value, printed, strict=True):
            assert_holds(item, part)
    else:
        assert value == printed


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_every_question_about_every_example(file):
    cluster = trimtab.load(file)
    plan = cluster.plan()
    plan.save("plan.json")
    assert_same(plan, "plan", file)
    for key in ["status", "summary", "waves", "unplaced", "violations"]:
        assert_holds(getattr(plan, key), plan.to_dict()[key])
    about_the_plan = [
        (cluster.check_plan(plan), ["check", "--plan", "plan.json"]),
        (cluster.check_plan("plan.json"), ["check", "--plan", "plan.json"]),
        (plan.after().usage(), ["usage", "plan.json"]),
        (trimtab.diff(cluster, plan), ["diff", "plan.json"]),
        (trimtab.diff(file, "plan.json"), ["diff", "plan.json"]),
    ]
    for answer, (name, *flags) in questions(cluster) + about_the_plan:
        assert_same(answer, name, file, *flags)
        assert_holds(answer, answer.to_dict())
        assert repr(answer).startswith(f"<{type(answer).__name__}: ") and len(repr(answer)) < 400
        assert bool(answer) == answer.ok
    assert command("plan", file).stdout.startswith(str(plan))
    assert plan.report() == command("report", file, "-o", "-").stdout


@pytest.mark.parametrize(
    ("keywords", "flags"),
    [
        ({"drain": "a1"}, "--drain a1"),
        ({"drain": None}, ""),
        ({"fail": ("a1", "zone=b")}, "--fail a1 --fail zone=b"),
        ({"add_hosts": {"count": 2, "like": "a1", "zone": "b"}}, "--add-hosts 2,like=a1,zone=b"),
        ({"add_hosts": [{"count": 1, "like": "a1", "labels": {"zone": "b"}}]}, "--add-hosts 1,like=a1,zone=b"),
        ({"add_hosts": {"count": 1, "like": "a1"}, "drain": "new-1"}, "--add-hosts 1,like=a1 --drain new-1"),
        ({"add_hosts": {"count": 1.0, "like": "a1", "capacity": {"disk": "8Ti"}}}, "--add-hosts 1,like=a1,disk=8Ti"),
        ({"replace": {"a1": "a2"}}, "--replace a1=a2"),
        ({"scale": {"disk": 1.5}}, "--scale disk=1.5"),
        (
            {"set": {"policy.tolerance": 0.5, "policy.spread": None}},
            "--set policy.tolerance=0.5 --set policy.spread=null",
        ),
        ({"max_moves": 1, "drain": "a2"}, "--max-moves 1 --drain a2"),
        ({"effort": "quick", "threads": 1, "time_limit": "1h"}, "--effort quick"),
        ({"repair_only": True}, "--repair-only"),
        ({"no_waves": True}, "--no-waves"),
        ({"max_bytes": "300Gi"}, "--max-bytes 300Gi"),
        ({"max_bytes": 3e11}, "--max-bytes 300G"),
        ({"finish_within": timedelta(hours=1), "throttle": "60Mi"}, "--finish-within 1h --throttle 60Mi"),
        ({"finish_within": 1, "drain": "a1"}, "--finish-within 1s --drain a1"),
    ],
)
def test_each_keyword_of_plan_is_a_flag(keywords, flags):
    assert_same(trimtab.load(GROW).plan(**keywords), "plan", GROW, *flags.split())


def test_what_ifs_mean_the_same_wherever_they_are_given():
    cluster = trimtab.load(GROW)
    plan = cluster.plan(fail="a1", scale={"disk": 1.1})
    assert plan == cluster.what_if(fail="a1").plan(scale={"disk": 1.1})
    assert plan == trimtab.load(GROW, fail="a1").what_if(scale={"disk": 1.1}).plan()
    assert plan == trimtab.load(cluster.what_if(fail="a1"), {}, scale={"disk": 1.1}).plan()
    assert plan != cluster.plan()


def test_the_cluster_after_a_plan_keeps_its_what_ifs_once_and_loses_its_caps():
    cluster = trimtab.load(GROW, scale={"disk": 2})
    plan = cluster.plan(add_hosts={"count": 1, "like": "a1"}, set={"policy.max_moves": 9}, max_moves=0, max_bytes="1Ti")
    after = plan.after()
    assert after.plan().to_dict()["what_if"] == ["--scale", "disk=2", "--add-hosts", "1,like=a1"]
    assert after.usage("workload").usage["payments"]["disk"] == 1200 * 2**30
    assert after.placements == plan.placements
    assert [(it.host, it.used) for it in after.utilization()] == [(it.host, it.after) for it in plan.utilization()]


def test_each_plan_of_an_evacuation_is_safe_on_its_own_cluster():
    plans = trimtab.load(EXAMPLES / "vms.yaml").maintenance(evacuate=True).plans
    assert len(plans) > 1 and all(plan.cluster.check_plan(plan) for plan in plans)


def test_a_plan_remembers_the_throttle_that_it_was_timed_for():
    plan = trimtab.load(GROW).plan(finish_within="20m", throttle="500Mi")
    assert plan.steps and plan.duration() <= timedelta(minutes=20) < plan.duration("50Mi")


def test_reprs_give_the_verdict():
    cluster = trimtab.load(GROW)
    assert repr(cluster) == "<Cluster: 6 hosts, 2 workloads, 18 placed replicas>"
    assert repr(cluster.what_if(drain="a1")).endswith("; what if --drain a1>")
    assert repr(cluster.plan()) == "<Plan: 6 moves in 3 waves>"
    assert repr(cluster.plan(scale={"disk": 3})).startswith("<Plan: partial, ")
    assert repr(cluster.fit("orders")) == "<Fit: 8 more partitions, limited by disk>"
    unchecked = {"policy.unchecked": {"racks": "the files have none"}}
    assert repr(cluster.plan(set=unchecked)).endswith("; not checked for racks>")
    assert repr(cluster.check(set=unchecked)).endswith("; not checked for racks>")


def test_clusters_plans_and_answers_can_be_pickled():
    cluster = trimtab.load(GROW).what_if(scale={"disk": 1.1})
    plan, answer = cluster.plan(), cluster.maintenance(evacuate=True)
    assert str(pickle.loads(pickle.dumps(plan))) == str(plan)
    assert pickle.loads(pickle.dumps(cluster)).plan() == plan
    assert pickle.loads(pickle.dumps(answer)) == answer


def test_the_schemas_and_the_version_are_the_commands():
    assert trimtab.schema() == json.loads(command("schema").stdout)
    assert trimtab.schema("plan") == json.loads(command("schema", "plan").stdout)
    assert command("--version").stdout == f"trimtab {trimtab.__version__}\n"
