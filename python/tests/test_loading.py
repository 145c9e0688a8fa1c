import io
import pickle
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from conftest import EXAMPLES, assert_same

import trimtab

GROW = EXAMPLES / "grow.yaml"
HOSTS = [
    {"name": "a", "cpu": 8, "gpu": 2, "rack": 1},
    {"name": "b", "cpu": 8, "gpu": 0, "rack": 2, "state": "cordoned"},
]
WORKLOADS = [{"name": "x", "cpu": 0.5, "gpu": 1, "host": "a"}, {"name": "y", "cpu": 2, "gpu": 0, "partitions": 3}]
FILE = {
    "version": 1,
    "hosts": [
        {"name": "a", "capacity": {"cpu": 8, "gpu": 2}, "labels": {"rack": "1"}},
        {"name": "b", "capacity": {"cpu": 8, "gpu": 0}, "labels": {"rack": "2"}, "state": "cordoned"},
    ],
    "workloads": [
        {"name": "x", "resources": {"cpu": 0.5, "gpu": 1}},
        {"name": "y", "partitions": 3, "resources": {"cpu": 2, "gpu": 0}},
    ],
    "assignment": {"x": {"0": ["a"]}},
}


def refusal(*sources, **keywords):
    with pytest.raises(trimtab.InputError) as caught:
        trimtab.load(*sources, **keywords)
    return caught.value


def test_every_kind_of_source_gives_the_same_cluster():
    cluster, text = trimtab.load(GROW), GROW.read_text()
    saved_by_windows = io.BytesIO(text.replace("\n", "\r\n").encode("utf-16"))
    for source in [str(GROW), [GROW], io.StringIO(text), saved_by_windows, cluster, cluster.to_dict()]:
        assert trimtab.load(source).plan() == cluster.plan()


def test_later_sources_amend_earlier_ones(folder):
    (folder / "policy.json").write_text('{"policy": {"goal": "pack"}}')
    assert_same(trimtab.load(GROW, {"policy": {"goal": "pack"}}).plan(), "plan", GROW, "policy.json")
    assert not trimtab.load(GROW, trimtab.load(GROW).plan()).plan().steps


def test_a_dict_may_hold_numpy_values_decimals_and_sets():
    host = {"name": "東京😀", "capacity": {"cpu": np.int64(8), "disk": Decimal("0.5")}, "taints": {"gpu"}}
    expected = {"name": "東京😀", "capacity": {"cpu": 8, "disk": 0.5}, "taints": ["gpu"]}
    assert trimtab.load({"hosts": (host,)}).to_dict()["hosts"] == [expected]
    with pytest.raises(TypeError, match="can't hold"):
        trimtab.load({"hosts": [object()]})


@pytest.mark.parametrize(
    "table", [list, iter, pd.DataFrame, pl.DataFrame, lambda it: pd.DataFrame(it).convert_dtypes()]
)
def test_rows_give_the_cluster_that_the_file_would(table):
    assert trimtab.load(hosts=table(HOSTS), workloads=table(WORKLOADS)).to_dict() == FILE


@pytest.mark.parametrize("table", [list, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("name", ["grow", "vms", "lose-a-zone"])
def test_a_cluster_survives_a_round_trip_through_rows(table, name):
    cluster = trimtab.load(EXAMPLES / f"{name}.yaml")
    file = cluster.to_dict()
    rest = {key: file[key] for key in file.keys() - {"hosts", "workloads", "assignment"}}
    again = trimtab.load(
        rest, hosts=table(file["hosts"]), workloads=table(file["workloads"]), assignment=table(cluster.placements[::-1])
    )
    assert [again.to_dict()[key] for key in ("hosts", "workloads")] == [file["hosts"], file["workloads"]]
    assert trimtab.diff(cluster, again).divergence == 0


def test_rows_amend_other_sources_even_by_way_of_a_csv_file_and_an_index():
    cluster = trimtab.load(GROW)
    plan = cluster.plan()
    saved = pd.read_csv(io.StringIO(pd.DataFrame(plan.placements[::-1]).to_csv(index=False)))
    again = trimtab.load(cluster, assignment=saved.set_index(["workload", "partition"]))
    assert trimtab.diff(plan, again).divergence == 0
    larger = trimtab.load(cluster, hosts=[{"name": "a1", "disk": "4Ti"}])
    assert larger.to_dict()["hosts"][0]["capacity"] == {"disk": 4 * 2**40}


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv, pl.scan_csv])
def test_rows_may_be_as_people_save_them(read, folder):
    (folder / "hosts.csv").write_text('Host,CPU,taints,\na,3,"gpu, arm",\nb,3,,\n,,,\n')
    workloads = [{"name": "x", "cpu": 0.1 * 3, "host": "a,b", "labels.since": date(2020, 1, 2)}]
    file = trimtab.load(hosts=read(folder / "hosts.csv"), workloads=workloads).to_dict()
    assert file["hosts"] == [
        {"name": "a", "capacity": {"cpu": 3}, "taints": ["gpu", "arm"]},
        {"name": "b", "capacity": {"cpu": 3}},
    ]
    assert (file["workloads"][0]["resources"], file["workloads"][0]["replicas"]) == ({"cpu": 0.3}, 2)


@pytest.mark.parametrize(
    ("tables", "file", "line", "words"),
    [
        ({"hosts": [{"name": "a"}, {"name": "b", "state": "gone"}]}, "<hosts>", 2, "gone"),
        ({"hosts": [{"name": "a", "taint": "gpu"}]}, "<hosts>", 1, "did you mean `taints`"),
        ({"hosts": [{"name": "a", "cpu": 4}, {}, {"name": "b", "cpu": "x"}]}, "<hosts>", 3, "cpu"),
        ({"hosts": [{"name": "a", "cpu": 4}, {"name": "b"}]}, "<hosts>", 2, "size of b is unknown"),
        ({"hosts": [{"name": "a"}, {"name": "Total"}]}, "<hosts>", 2, "totals"),
        ({"hosts": HOSTS, "workloads": [{"name": "x", "rack": 1}]}, "<workloads>", 1, "unknown column `rack`"),
        (
            {"hosts": [{"name": "a", "memory": "8Gi"}], "workloads": [{"name": "x", "memory": 4}]},
            "<workloads>",
            1,
            "unit",
        ),
        ({"workloads": [{"name": "x", "cpu": 1}, {"name": "y"}]}, "<workloads>", 2, "size of y is unknown"),
        (
            {"assignment": [{"workload": "x", "host": "a"}, {"workload": "x", "host": "b"}]},
            "<assignment>",
            2,
            "partition",
        ),
        ({"assignment": [{"workload": "x", "host": "a", "leader": "maybe"}]}, "<assignment>", 1, "true or false"),
        (
            {"assignment": [{"workload": "x", "partition": 0, "host": it, "leader": 1} for it in "ab"]},
            "<assignment>",
            2,
            "second",
        ),
        ({"hosts": [{"name": "a", "cpu": 1, "capacity": {"cpu": 2}}]}, "<hosts>", 1, "twice"),
        ({"hosts": ["a"]}, "<hosts>", 1, "a row is a dict"),
        ({"workloads": [{"name": "x"}, {"name": "y", "replica": 2}]}, "<workloads>", 1, "replicas"),
        (
            {"workloads": pd.DataFrame([{"name": "x", "cpu": 1}, {"name": "y"}])},
            "<workloads>",
            2,
            "size of y is unknown",
        ),
        ({"workloads": [{"name": "x", "partitions": 2, "host": "a"}]}, "<workloads>", 1, "one partition"),
        (
            {"hosts": HOSTS, "workloads": [{"name": "x"}, {"name": "y", "host": "c"}]},
            "<workloads>",
            2,
            "unknown host `c`",
        ),
    ],
)
def test_a_bad_row_is_named(tables, file, line, words):
    error = refusal(**tables)
    assert (error.file, error.line) == (file, line) and words in str(error)


def test_a_bad_file_raises_with_each_place_and_cause(folder):
    (folder / "bad.yaml").write_text("hosts:\n  - {name: a, capcity: {cpu: 1}}\n  - {name: b, state: gone}\n")
    error = pickle.loads(pickle.dumps(refusal("bad.yaml")))
    assert isinstance(error, ValueError)
    assert (error.file, error.line, error.column) == ("bad.yaml", 2, 15)
    assert "capcity" in error.cause and "capacity" in error.help and "bad.yaml:2:15" in str(error)
    assert [mistake.line for mistake in error.mistakes] == [2, 3]
    assert "can't read missing.yaml" in refusal("missing.yaml").cause


def test_deleting_data_must_be_asked_for():
    fewer = {"workloads": [{"name": "payments", "partitions": 1}]}
    assert "allow-delete" in str(refusal(GROW, fewer))
    assert trimtab.load(GROW, fewer, allow_delete=True).plan().summary.drops == 3


@pytest.mark.parametrize(
    ("ask", "kind", "words"),
    [
        (lambda it: it.plan(drian="a1"), TypeError, "drian"),
        (lambda it: it.check(effort="quick"), TypeError, "effort"),
        (lambda it: it.plan(scale=1.2), TypeError, "mapping"),
        (lambda it: it.plan(add_hosts=2), TypeError, "mapping"),
        (lambda it: it.plan(add_hosts={"count": 1, "like": "a1", "zone": None}), TypeError, "zone"),
        (lambda it: it.plan(throttle="9Mi"), TypeError, "finish_within"),
        (lambda it: trimtab.load(pd.DataFrame(HOSTS)), TypeError, "keyword"),
        (lambda it: trimtab.load(hosts="hosts.csv"), trimtab.InputError, "import_cluster"),
        (lambda it: trimtab.load({"hosts": [{"name": float("nan")}]}), trimtab.InputError, "NaN"),
        (lambda it: it.what_if(drain="a9"), trimtab.InputError, "no host a9"),
        (lambda it: it.plan(scale={"disk": float("nan")}), trimtab.InputError, "factor"),
        (lambda it: it.plan(effort="fast"), trimtab.InputError, "effort"),
        (lambda it: it.plan(threads=0), trimtab.InputError, "threads"),
        (lambda it: it.plan(time_limit=-1), trimtab.InputError, "time_limit"),
        (lambda it: it.plan(max_bytes="much"), trimtab.InputError, "max_bytes"),
        (lambda it: it.fit("order"), trimtab.InputError, "orders"),
        (lambda it: it.maintenance([]), trimtab.InputError, "empty"),
        (lambda it: it.load_plan(GROW), trimtab.InputError, "not a plan"),
    ],
)
def test_a_bad_argument_is_named(ask, kind, words):
    with pytest.raises(kind, match=words):
        ask(trimtab.load(GROW))
