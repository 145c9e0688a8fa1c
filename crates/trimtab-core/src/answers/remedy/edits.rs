//! A remedy as the what-ifs that a caller can ask with. They do what `apply.rs` does.

use super::Remedy;
use crate::{Name, WhatIf};

impl Remedy {
    /// The what-ifs that apply it.
    pub fn edits(&self) -> Vec<WhatIf> {
        use Remedy::*;
        fn of_workload(workload: &str, keys: &[&str], value: impl ToString) -> WhatIf {
            WhatIf::set(&[&["workloads", workload], keys].concat(), value)
        }
        let edit = match self {
            RaiseMaxHosts { tenant, to, .. } => WhatIf::set(&["tenants", tenant, "max_hosts"], to),
            RaiseQuota { tenant, resource, to, .. } => {
                WhatIf::set(&["tenants", tenant, "quota", resource], to.with_unit())
            }
            RaiseMaxUtilization { resource, to, .. } => WhatIf::set(&["policy", "max_utilization", resource], to),
            RaiseGroupMax { group, to, .. } => WhatIf::set(&["groups", group, "max"], to),
            RaiseSpreadMax { workload, index, to, .. } => {
                of_workload(&workload.name, &["spread", &index.to_string(), "max"], to)
            }
            EaseRule { rule, limit, to, .. } => WhatIf::set(&["rules", rule, limit.as_str()], to),
            SoftenRule { rule } => WhatIf::set(&["rules", rule, "soft"], true),
            AllowDisruption { budget } => WhatIf::set(&["policy", "budgets", budget], 1),
            LowerSpareHosts { to, .. } => WhatIf::set(&["policy", "spare_hosts"], to),
            AllowMoves { .. } => WhatIf::set(&["policy", "stay_put"], false),
            UnpinWorkload { workload } => of_workload(&workload.name, &["pinned"], false),
            UnpinPartition { partition } => {
                of_workload(&partition.workload, &["overrides", &partition.partition, "pinned"], false)
            }
            Tolerate { workload, all, .. } => WhatIf::set_list(&["workloads", &workload.name, "tolerate"], all),
            DropRequire { workload, label } => of_workload(&workload.name, &["require", label], "null"),
            DropAvoid { workload, label } => of_workload(&workload.name, &["avoid", label], "null"),
            SoftenSpread { workload, index, .. } => {
                of_workload(&workload.name, &["spread", &index.to_string(), "soft"], true)
            }
            SoftenGroup { group } => WhatIf::set(&["groups", group, "soft"], true),
            EndReservation { host } => WhatIf::set(&["hosts", host, "reserved_for"], "null"),
            Reopen { host, .. } => WhatIf::set(&["hosts", host, "state"], "active"),
            ShareHosts { workload } => of_workload(&workload.name, &["isolated_hosts"], "null"),
            LowerResource { workload, places, resource, to, .. } => {
                let edit = |place: &Option<Name>| match place {
                    Some(partition) => {
                        of_workload(workload, &["overrides", partition, "resources", resource], to.with_unit())
                    }
                    None => of_workload(workload, &["resources", resource], to.with_unit()),
                };
                return places.iter().map(edit).collect();
            }
            LowerIsolatedHosts { workload, to, .. } => of_workload(&workload.name, &["isolated_hosts"], to),
            LowerReplicas { workload, to, .. } => of_workload(&workload.name, &["replicas"], to),
            LowerPartitionReplicas { partition, to, .. } => {
                of_workload(&partition.workload, &["overrides", &partition.partition, "replicas"], to)
            }
            LowerPartitions { workload, to, .. } => of_workload(&workload.name, &["partitions"], to),
            AddHosts { count, like, labels, .. } => {
                WhatIf::AddHosts { count: *count, like: like.clone(), labels: labels.clone() }
            }
            Survive { labels, .. } => WhatIf::set_list(&["policy", "survive"], labels),
        };
        vec![edit]
    }
}
