//! `capacity`: no host uses more than it may.

use crate::check::breaches::{Aspect, Breaches, Subject};
use crate::measures::load;
use crate::model::{Layout, Model};
use crate::{Cause, HostState, Quantity};

pub(super) fn judge(model: &Model, layout: &Layout, breaches: &mut Breaches) {
    let load = load(model, layout);
    for (id, host) in model.hosts.entries().filter(|(_, host)| host.state != HostState::Down) {
        for (index, resource) in model.resources.iter().enumerate() {
            let (used, limit) = (load[id][index], model.limit[id][index]);
            breaches.report(("capacity", Subject::Host(id), Aspect::Resource(index)), used - limit, || {
                Cause::OverCapacity {
                    host: host.name.clone(),
                    resource: resource.clone(),
                    used: Quantity(used),
                    limit: Quantity(limit),
                }
            });
        }
    }
}
