//! `dependency`: each replica of a workload has one of another workload in its domain.

use rustc_hash::FxHashMap;

use crate::Cause;
use crate::check::breaches::{Aspect, Breaches, Subject};
use crate::check::definitions::{all_counted, tally};
use crate::model::{Layout, Model};

pub(super) fn judge(model: &Model, layout: &Layout, breaches: &mut Breaches) {
    let mut tallies = FxHashMap::default();
    for (dependent, row) in model.workloads.entries() {
        for (index, &(provider, label)) in row.depends_on.iter().enumerate() {
            for workload in [dependent, provider] {
                let hosts = || all_counted(model, layout, &model.workloads[workload]);
                tallies.entry((workload, label)).or_insert_with(|| tally(model, label, hosts()));
            }
            let is_served =
                |domain| tallies[&(provider, label)].binary_search_by_key(&domain, |&(known, _)| known).is_ok();
            for &(domain, count) in tallies[&(dependent, label)].iter().filter(|&&(domain, _)| !is_served(domain)) {
                breaches.report(
                    ("dependency", Subject::Workload(dependent), Aspect::Dependency(index, domain)),
                    count,
                    || Cause::LacksDependency {
                        workload: row.called(),
                        domain: model.domain_name(label, domain),
                        count: count as usize,
                        needs: model.workloads[provider].called(),
                    },
                );
            }
        }
    }
}
