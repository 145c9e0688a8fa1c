//! `group`, apart: at most `max` replicas of a group's workloads in a domain.

use super::counting::{Cap, tier};
use super::{Draft, Kind, Tier};

pub(super) fn add(draft: &mut Draft) {
    for group in draft.placement.model.groups.iter().filter(|group| !group.spec.together) {
        let members = Some((group.spec.name.clone(), group.members.clone()));
        let rule = Cap::new(group.label, group.spec.max, group.spec.soft, members);
        draft.add(Kind::new("group", tier(group.spec.soft, Tier::Shared)), rule, group.members.clone());
    }
}
