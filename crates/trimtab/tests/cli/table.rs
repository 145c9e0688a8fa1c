use crate::support::Folder;

fn folder() -> Folder {
    let folder = Folder::with_cluster("");
    folder.write("hosts.csv", "Host;CPU;Memory (GiB);State\na1;8;64;draining\na2;8;64;active\n");
    folder.write("vms.csv", "VM;Host;CPU;Memory (GiB)\n=büro;a1;1,5;16\n");
    folder
}

#[test]
fn tables_become_a_plan_and_the_plan_a_table() {
    let folder = folder();
    folder.run("import table vms.csv hosts.csv -o cluster.yaml").exits(0).says("`Memory (GiB)` is memory, in GiB");
    folder.run("plan cluster.yaml -o plan.json").exits(0);
    folder.run("export table cluster.yaml plan.json -o steps").exits(0).says("plan.csv");
    assert_eq!(folder.read("steps/plan.csv").lines().nth(1), Some("1,move,'=büro,0,a1,a2,state"));
}

#[test]
fn an_end_state_with_no_safe_order_is_not_exported() {
    let folder = folder();
    folder.run("import table vms.csv hosts.csv -o cluster.yaml").exits(0);
    folder.run("plan cluster.yaml --no-waves -o plan.json").exits(0);
    folder.run("export table cluster.yaml plan.json -o steps").refuses_for(&["--no-waves"]);
}

#[test]
fn a_number_in_doubt_writes_nothing_until_the_flag_that_the_error_names_is_given() {
    let folder = folder();
    folder.write("vms.csv", "VM;Host;Memory (MiB)\nweb;a1;1.024\n");
    let import = "import table --hosts hosts.csv --replicas vms.csv -o new.yaml";
    folder.run(import).refuses_for(&["vms.csv, row 2, column C (Memory (MiB))", "`1.024`", "--decimal comma"]);
    assert!(!folder.path("new.yaml").exists());
    folder.run(&format!("{import} --decimal comma")).exits(0);
    assert!(folder.read("new.yaml").contains("memory: 1Gi"));
}
