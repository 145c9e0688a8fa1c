use super::Case;

const RVTOOLS: &str = "table --cpu-ratio 4 --shared-storage";
const LISTING: &str = "resources.json";

fn case(name: &str) -> Case {
    Case::new(&format!("vms/{name}"))
}

#[track_caller]
fn assert_drains(case: &Case) {
    case.plan("--drain pve1").exits(0).says("✓ Safe plan");
    case.export("proxmox").exits(0).says("run.sh");
}

#[test]
fn what_a_node_uses_beyond_its_guests_is_no_room() {
    let case = case("host-memory").import("proxmox");
    case.plan("--drain pve1").exits(1).says("pve2 has 6 GiB of memory free");
    case.export("proxmox").exits(1).says("Wrote nothing");
    assert_drains(&case.edit(LISTING, "62277025792", "21474836480").import("proxmox"));
}

#[test]
fn local_disks_need_local_room() {
    let case = case("local-disk").import("proxmox");
    case.plan("--drain pve1").exits(1).says("of disk/local-lvm free");
    assert!(case.waves().is_empty());
    let case = case.edit(LISTING, "107374182400", "2147483648000").import("proxmox");
    assert_drains(&case);
    assert!(case.folder.read("out/run.sh").contains("'101' 'pve2' --online --with-local-disks"));
}

#[test]
fn the_export_waits_if_the_listing_shows_no_storage() {
    let case = case("vcpus").edit(LISTING, r#""type": "storage""#, r#""type": "pool""#).import("proxmox");
    case.plan("--drain pve1").exits(0).says("Not checked for storage");
    case.export("proxmox").refuses_for(&["--shared-storage"]);
    assert_drains(&case.import("proxmox --shared-storage"));
}

#[test]
fn a_vm_goes_only_where_there_are_threads_for_its_vcpus() {
    let proxmox = case("vcpus").import("proxmox");
    assert_drains(&proxmox);
    assert_eq!(proxmox.steps("to"), ["pve3"]);

    let vsphere = case("wide-vm").import(RVTOOLS);
    vsphere.plan("--drain big").exits(1).says("no replica with more than 16 of cpu");
    vsphere.edit("vInfo.csv", ",48,", ",16,").import(RVTOOLS).plan("--drain big").exits(0);
}

#[test]
fn a_running_container_moves_for_a_drain_and_not_for_balance() {
    let case = case("container-restart").import("proxmox");
    case.plan("").exits(0).says("Nothing to do");
    assert_drains(&case);
}

#[test]
fn a_move_that_ha_would_undo_is_not_exported() {
    let case = case("failback").import("proxmox");
    case.plan("--drain pve1").says("HA would take qemu/100 from pve2 straight back to pve1");
    case.export("proxmox").refuses_for(&["straight back", "node-maintenance enable"]);
    let node = r#""type": "node", "node": "pve1","#;
    assert_drains(&case.edit(LISTING, node, &format!(r#"{node} "hastate": "maintenance","#)).import("proxmox"));
}

#[test]
fn the_guests_of_a_positive_rule_move_in_one_wave() {
    let case = case("together").import("proxmox");
    assert_drains(&case);
    assert_eq!(case.waves().iter().map(Vec::len).collect::<Vec<_>>(), [6]);
}

#[test]
fn a_guest_goes_to_its_rules_next_node() {
    let case = case("second-priority").import("proxmox");
    case.plan("--drain pb --repair-only").exits(0).says("g200 (qemu/200)");
    assert_eq!(case.steps("to"), ["pc"]);
}

#[test]
fn a_pin_tag_that_no_guest_has_is_refused() {
    let case = case("pin-typo");
    case.run("import proxmox resources.json --pin-tag passthru").refuses_for(&["no guest has that tag", "passthrough"]);
    case.import("proxmox --pin-tag passthrough").plan("--drain pve1").exits(1).says("pinned");
}

#[test]
fn clusters_of_one_name_in_two_vcenters_are_two() {
    let case = case("two-vcenters").import(RVTOOLS);
    case.plan("").exits(0).says("Nothing to do");
    let case = case.edit("vHost.csv", "vc-west", "vc-east").import(RVTOOLS);
    case.plan("").exits(0).says("2 moves");
    case.export("table").exits(0);
}

#[test]
fn a_host_whose_vms_are_all_disconnected_is_offline() {
    let case = case("disconnected").import(RVTOOLS);
    assert!(case.folder.read("cluster.yaml").lines().any(|line| line.contains("esx2") && line.contains("offline")));
    case.plan("").exits(0).says("Nothing to do");
    let case = case.edit("vInfo.csv", "gray,disconnected", "green,connected").edit("vHost.csv", "gray", "green");
    case.import(RVTOOLS).plan("").exits(0).says("2 moves");
}

#[test]
fn a_vm_of_unknown_size_is_pinned() {
    let case = case("blank-size").import(RVTOOLS);
    case.plan("--drain h1").exits(1).says("db/0 is pinned");
    case.export("table").exits(1);
    case.edit("vms.csv", "n/a", "8").import(RVTOOLS).plan("--drain h2").exits(0);
}

#[test]
fn a_host_of_unknown_size_keeps_its_vms_and_takes_no_more() {
    let case = case("blank-size").edit("vms.csv", "n/a", "8").edit("hosts.csv", "h2,64", "h2,").import(RVTOOLS);
    case.plan("--repair-only").exits(0).says("Nothing to do");
    case.plan("--drain h1").exits(1);
}

#[test]
fn the_export_waits_if_no_column_gives_the_vms_memory() {
    let case = case("blank-size").edit("vms.csv", "Memory", "Memroy").import(RVTOOLS);
    case.plan("--drain h1").exits(0).says("Not checked for memory");
    case.export("table").refuses_for(&["--resource HEADER=memory"]);
}

#[test]
fn a_heading_among_the_rows_is_no_vm() {
    let case = case("blank-size").edit("vms.csv", "db,h1,n/a", "Databases,,\ndb,h1,8\nWeb servers,,");
    case.run("import table hosts.csv vms.csv -o cluster.yaml").exits(0).says("2 workloads").says("headings");
}
