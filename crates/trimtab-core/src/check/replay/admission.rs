//! A replica arrives only on an open host that `selector`, `taint`, `reservation`, `largest_replica` and `spare` allow.

use super::guard::Guard;
use super::wave::Action;
use super::wave::Wave;
use crate::check::definitions::is_counted;
use crate::check::order::Constraints;
use crate::check::rules::admission::refusal;
use crate::measures::spares;
use crate::model::{HostId, Layout, Model};
use crate::{Fault, Quantity};

pub(super) struct Admission<'a> {
    model: &'a Model,
    spares: Vec<HostId>,
}

impl<'a> Admission<'a> {
    pub fn new(model: &'a Model, start: &Layout) -> Self {
        Self { model, spares: spares(model, start) }
    }
}

impl Guard for Admission<'_> {
    fn wave(&mut self, wave: &Wave, _: &mut Constraints) -> Result<(), Fault> {
        let model = self.model;
        wave.check_each(|change| {
            let host = match change.action {
                // What replaces a replica that was lost with its device is new to the host.
                Action::MoveWithin { old, .. } if !is_counted(model, &old) => Some(old.host),
                _ => change.arrival(),
            };
            let Some(host) = host else { return Ok(()) };
            let state = model.state(host);
            let arrives =
                || format!("{} arrives on host {}", model.partition_name(change.partition), model.hosts[host].name);
            ensure!(state.is_open(), "state", "{}, which is {}", arrives(), state.as_str());
            if let Some(refusal) = refusal(model, model.workload_of(change.partition), host) {
                return Err(Fault::new(refusal.rule(), format!("{}, which {refusal}", arrives())));
            }
            if let Some((resource, most)) = model.oversize(model.partitions[change.partition].size, host) {
                let (most, resource) = (Quantity(most).rounded(), &model.resources[resource]);
                let message = format!("{}, which takes no replica with more than {most} of {resource}", arrives());
                return Err(Fault::new("largest_replica", message));
            }
            let is_displaced = change.removed().is_some_and(|old| model.state_of(&old).must_empty());
            ensure!(
                is_displaced || self.spares.binary_search(&host).is_err(),
                "spare",
                "{}, which is a spare for replicas that leave a down or draining host",
                arrives()
            );
            Ok(())
        })
    }
}
