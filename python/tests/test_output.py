"""Data frames, notebooks, imports, exports and files."""

import html
import json
import pickle
import re
import shutil
import subprocess
import sys
import warnings

import pandas as pd
import polars as pl
import pytest
from conftest import EXAMPLES, command

import trimtab

GROW = EXAMPLES / "grow.yaml"
TOPICS = "".join(f"Topic: t\tPartition: {n}\tLeader: 1\tReplicas: 1,2\tIsr: 1,2\n" for n in range(2))
TOPICS += "Topic: u\tPartition: 0\tLeader: 3\tReplicas: 3\tIsr: 3\n"
NODES = [{"type": "node", "node": name, "status": "online", "maxcpu": 8, "maxmem": 2**35} for name in "ab"]
GUEST = {"type": "qemu", "vmid": 100, "name": "web", "node": "a", "status": "running", "maxcpu": 2, "maxmem": 2**30}
NODE = {"kind": "Node", "metadata": {"name": "a"}, "status": {"allocatable": {"cpu": "4", "pods": "110"}}}
POD = {"kind": "Pod", "metadata": {"name": "p", "namespace": "n"}, "spec": {"nodeName": "a", "containers": []}}
IDEAL_STATE = {
    "id": "db",
    "simpleFields": {
        "REBALANCE_MODE": "SEMI_AUTO",
        "STATE_MODEL_DEF_REF": "MasterSlave",
        "NUM_PARTITIONS": "2",
        "REPLICAS": "1",
    },
    "listFields": {"db_0": ["a"], "db_1": ["b"]},
    "mapFields": {},
}
# Each system's files, the options of its import as keywords and as flags, and a host to drain.
SYSTEMS = {
    "table": (
        ["Host,CPU\na,8\nb,8\n", "VM,Host,CPU\nweb,a,2\n"],
        {"cpu_ratio": 2, "shared_storage": True, "add_missing_hosts": False},
        "--cpu-ratio 2 --shared-storage",
        "a",
    ),
    "kafka": (
        [TOPICS],
        {"rack": {1: "x", 2: "y", 3: "x"}, "capacity": {"disk": "2Ti"}},
        "--rack 1=x --rack 2=y --rack 3=x --capacity disk=2Ti",
        1,
    ),
    "proxmox": ([json.dumps([*NODES, GUEST])], {"shared_storage": True}, "--shared-storage", "a"),
    "kubernetes": ([json.dumps({"kind": "List", "items": [NODE, POD]})], {}, "", None),
    "helix": ([json.dumps(IDEAL_STATE)], {}, "", "a"),
    "roadef": (["1 0 1 2 0 0 10 8 0 1 0 0 10 8 1 0 1 1 0 1 0 9 1 0 1 1 1", "0"], {}, "", None),
}


def contents(folder):
    return {file.name: (file.read_bytes(), file.stat().st_mode) for file in folder.iterdir()}


@pytest.mark.parametrize("system", SYSTEMS)
def test_each_import_and_export_is_the_commands(system, folder):
    texts, options, flags, host = SYSTEMS[system]
    files = [folder / f"-{number}.txt" for number in range(len(texts))]
    for file, text in zip(files, texts, strict=True):
        file.write_text(text)
    printed = command("import", system, *files, *flags.split(), "-o", "cli.yaml", "--format", "json")
    assert printed.returncode == 0, printed.stderr
    notes = json.loads(printed.stdout)["notes"]
    with warnings.catch_warnings(record=True, action="always") as told:
        cluster = trimtab.import_cluster(system, files, **options)
    cluster.save("python.yaml")
    assert (folder / "python.yaml").read_text() == (folder / "cli.yaml").read_text()
    assert [vars(note) for note in cluster.notes] == notes == [vars(note) for note in trimtab.load(cluster, {}).notes]
    assert all(note["message"] in str(told[0].message) for note in notes if note["kind"] != "info")

    plan = cluster.plan(drain=host)
    plan.save("plan.json")
    accepted = [f"--accept-unchecked={fact}" for fact in plan.unchecked]
    printed = command("export", system, "cli.yaml", "plan.json", "-o", "out", "--format", "json", *accepted)
    if printed.returncode == 2:
        with pytest.raises(trimtab.InputError) as caught:
            plan.export(system, "out", accept_unchecked=plan.unchecked)
        assert system == "kubernetes" and caught.value.cause in printed.stderr
        return
    shutil.move("out", "cli")
    export = plan.export(system, "out", accept_unchecked=plan.unchecked)
    assert (export.to_json(), export.ok) == (printed.stdout, printed.returncode == 0)
    assert export.files and contents(folder / "out") == contents(folder / "cli")


def test_an_unknown_system_or_option_is_refused_with_the_known_ones():
    with pytest.raises(trimtab.InputError, match="one of table, "):
        trimtab.import_cluster("excel")
    with pytest.raises(trimtab.InputError, match="(?s)no option `shared`.*shared_storage"):
        trimtab.import_cluster("table", "vms.csv", shared=False)
    with pytest.raises(trimtab.InputError, match="invalid value 'many'"):
        trimtab.import_cluster("table", "vms.csv", cpu_ratio="many")


def test_a_plan_that_is_unsafe_or_unchecked_is_not_exported(folder):
    cluster = trimtab.load(GROW)
    unsafe = cluster.what_if(set={"hosts.a2.capacity.disk": 1}).load_plan(cluster.plan().to_dict())
    with pytest.raises(trimtab.UnsafePlanError, match="a2"):
        unsafe.export("table", "out")
    assert "not safe" in str(unsafe) and unsafe._repr_html_() is None
    with pytest.raises(trimtab.InputError, match="not checked for racks"):
        cluster.plan(set={"policy.unchecked": {"racks": "unknown"}}).export("table", "out")
    assert not (folder / "out").exists()


def test_nothing_overwrites_a_cluster_file_that_was_read(folder, monkeypatch):
    file = shutil.copy(GROW, folder / "cluster.yaml")
    cluster = trimtab.load("cluster.yaml")
    monkeypatch.chdir(folder.parent)
    with file.open() as opened:
        others = [trimtab.load(opened), pickle.loads(pickle.dumps(cluster)), cluster.plan().after()]
    for write in [cluster.save, cluster.plan().save, cluster.plan().report, *(it.plan().save for it in others)]:
        with pytest.raises(trimtab.InputError, match="overwrite"):
            write(file)
    assert file.read_text() == GROW.read_text()
    cluster.plan().save(folder / "plan.json")
    with pytest.raises(trimtab.InputError, match="overwrite"):
        cluster.load_plan(folder / "plan.json").report(folder / "plan.json")
    trimtab.load(file, folder / "plan.json").plan().save(folder / "plan.json")


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_records_make_data_frames_even_if_a_column_is_empty_at_first(frame):
    hosts = [{"name": name, "capacity": {"cpu": 1000}} for name in "abc"]
    workloads = [{"name": "new", "partitions": 150}, {"name": "old", "partitions": 9, "resources": {"cpu": 0.5}}]
    cluster = trimtab.load(
        {"hosts": hosts, "workloads": workloads, "assignment": {"old": {n: ["a"] for n in range(9)}}}
    )
    plan = cluster.plan(drain="a")
    steps = frame(sorted(plan.steps, key=lambda step: step.op))
    assert len(steps) == 159 and list(steps["from_host"])[-1] == "a"
    assert frame(cluster.usage("workload").records)["used"].sum() == 9 + 4.5
    short = trimtab.load(EXAMPLES / "lose-a-zone.yaml")
    why, fails = short.explain(), short.survive("zone")
    lists = [plan.placements, plan.utilization(), cluster.utilization(), short.check().violations, fails.failures]
    lists += [why.hosts, why.replicas, why.fixes, cluster.check().unplaced, cluster.check_plan(plan).steps]
    for records in [*lists, trimtab.diff(cluster, plan).replicas]:
        assert len(frame(records)) == len(records) > 0


def test_a_notebook_gets_the_report_with_names_as_text():
    name = '"></iframe><script>alert(1)</script>'
    shown = trimtab.load({"hosts": [{"name": name}], "workloads": [{"name": "web"}]}).plan()._repr_html_()
    (page,) = re.fullmatch(r'<div><iframe sandbox [^<>]* srcdoc="([^"<>]*)"></iframe></div>', shown).groups()
    page = html.unescape(page)
    assert "1 add in 1 wave" in page and "&lt;script&gt;" in page and "<script" not in page and "<a " not in page


def test_no_other_library_is_imported():
    script = f"import sys, trimtab; trimtab.load({str(GROW)!r}).plan().steps; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pandas", "polars", "numpy", "typing_extensions"} & set(modules)
