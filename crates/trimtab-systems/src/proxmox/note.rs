//! Every note that this system's import and export can make.

crate::common::notes! {
    Info node_in_maintenance() = "a node in maintenance is draining";
    Info wave(wave, count, gibibytes) = "wave {wave}: {count} to migrate, with {gibibytes} GiB of memory";
    Info no_migrations() = "no guest migrates";

    Assumed no_ha_rules() =
        "HA has no placement rules. If it has, import rules.cfg, or groups.cfg and resources.cfg, too";
    Assumed stopped_guest() = "a stopped guest stays stopped, and needs no memory";
    Assumed guest_without_cpu() = "a guest with no figure for cpu uses none";
    Assumed offline_node() = "without --down, an offline node will be back";
    Assumed doubtful_node(reason) = "{reason}";
    Assumed shared_storage_nodes() = "guests stay on the nodes that have their own node's shared storage";
    Assumed local_disks() =
        "without --shared-storage, a guest may have its disks on its node's local storage, and needs that room";

    LeftOut disabled_rule() = "a rule that is disabled";
    LeftOut unlisted_node() = "a node that HA's files name, and the listing lacks";
    LeftOut unlisted_guest() = "a guest that HA's files name, and the listing lacks";
    LeftOut unknown_row_type() = "rows of an unknown type";

    Pinned pinned_guest(reason) = "{reason}";

    Warning passthrough_devices() =
        "the listing doesn't show passed-through devices. Proxmox refuses to migrate such a guest, so tag it, and \
         pass --pin-tag";
    Warning overcommitted_memory() =
        "guests have more memory than their node. To allow that, set policy.max_utilization.memory";
    Warning container_restart() = "a running container is stopped while it moves";
}
