//! No step puts a replica where a written rule's `require` or `avoid` refuses it, be it by a move or by a new role.

use super::guard::Guard;
use super::wave::{Change, Wave};
use crate::Fault;
use crate::check::order::Constraints;
use crate::check::rules::admission::label_refusal;
use crate::check::sets::chosen;
use crate::model::{Bound, Model};

pub(super) struct ChosenHosts<'a>(pub &'a Model);

impl Guard for ChosenHosts<'_> {
    fn wave(&mut self, wave: &Wave, _: &mut Constraints) -> Result<(), Fault> {
        let model = self.0;
        for &Change { at, partition, .. } in wave.first_changes() {
            for (_, rule) in model.hard_rules_of(partition) {
                let Bound::Hosts { require, avoid, .. } = &rule.bound else { continue };
                let hosts = |list| chosen(model, rule, partition, list).map(|(host, _)| host);
                for host in
                    hosts(wave.after(partition)).filter(|&host| hosts(wave.before(partition)).all(|it| it != host))
                {
                    let Some(refusal) = label_refusal(&model.hosts[host], require, avoid) else { continue };
                    let verb =
                        if rule.selection.roles_in(partition).followers { "has a replica on" } else { "is led from" };
                    let (title, host) = (model.partition_name(partition), &model.hosts[host].name);
                    let message = format!("after this wave, {title} {verb} host {host}, which {refusal}");
                    return at.blame(|| Err(Fault::new(model.rule_name(rule.name), message)));
                }
            }
        }
        Ok(())
    }
}
