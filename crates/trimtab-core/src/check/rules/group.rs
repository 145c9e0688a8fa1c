//! `group`: a group's replicas keep apart, or together.

use crate::check::breaches::{Aspect, Breaches, Subject};
use crate::check::definitions::{all_counted, tally};
use crate::model::{Layout, Model};
use crate::{Cause, ReplicaSet};

pub(super) fn judge(model: &Model, layout: &Layout, breaches: &mut Breaches) {
    for (id, group) in model.groups.entries().filter(|(_, group)| !group.spec.soft) {
        let (spec, subject) = (&group.spec, Subject::Group(id));
        let mut hosts = group.members.iter().flat_map(|&member| all_counted(model, layout, &model.workloads[member]));
        let counts = tally(model, group.label, hosts.clone());
        if spec.together {
            // Hosts without the label aren't known to be with the rest.
            let domains = counts.len() as u32 + u32::from(hosts.any(|host| model.domain(group.label, host).is_none()));
            breaches.report(("group", subject, Aspect::Whole), domains.saturating_sub(1), || Cause::Apart {
                group: spec.name.clone(),
                label: spec.by.clone(),
                domains: domains as usize,
            });
            continue;
        }
        for (domain, count) in counts {
            breaches.report(("group", subject, Aspect::Domain(domain)), count.saturating_sub(spec.max), || {
                Cause::OverMax {
                    set: ReplicaSet::Group(spec.name.clone()),
                    domain: model.domain_name(group.label, domain),
                    count: count as usize,
                    max: spec.max as usize,
                }
            });
        }
    }
}
