//! Rebalance modes, and what a state model calls a replica that serves.

use std::collections::BTreeSet;

use itertools::Itertools;
use trimtab_core::{Name, Workload};

use super::record::Record;
use super::{CUSTOMIZED, SEMI_AUTO};

pub(super) const OFFLINE: &str = "OFFLINE";
pub(super) const DROPPED: &str = "DROPPED";

const LEADER_STATE: &str = "leader_state";
const REPLICA_STATE: &str = "replica_state";

/// Helix's own models, each with the state of its leader and that of the rest.
const MODELS: [(&str, Option<&str>, &str); 4] = [
    ("MasterSlave", Some("MASTER"), "SLAVE"),
    ("LeaderStandby", Some("LEADER"), "STANDBY"),
    ("OnlineOffline", None, "ONLINE"),
    ("OnlineOfflineWithBootstrap", None, "ONLINE"),
];

/// The states in which a replica that doesn't lead is known to serve. Any other may be one on the way there.
const SERVING: [&str; 4] = ["SLAVE", "STANDBY", "ONLINE", "FOLLOWER"];

/// Whether a replica in this state serves nothing, whatever its model.
pub(super) fn is_idle(state: &str) -> bool {
    matches!(state, OFFLINE | DROPPED | "ERROR")
}

/// Old records have only the field that `REBALANCE_MODE` replaced.
pub(super) fn mode<'a>(record: &'a Record) -> &'a str {
    match (record.text("REBALANCE_MODE").filter(|&mode| mode != "NONE"), record.text("IDEAL_STATE_MODE")) {
        (Some(mode), _) => mode,
        (None, Some("AUTO_REBALANCE")) => "FULL_AUTO",
        (None, Some(CUSTOMIZED)) => CUSTOMIZED,
        (None, None) if record.has_any(&["REBALANCER_CLASS_NAME"]) => "USER_DEFINED",
        (None, _) => SEMI_AUTO,
    }
}

/// The states in which a resource's replicas serve.
#[derive(Clone, Copy)]
pub(super) struct States<'a> {
    pub leader: Option<&'a str>,
    /// `None` if the model is the user's own, and its records don't settle it.
    pub replica: Option<&'a str>,
}

impl<'a> States<'a> {
    /// `are_wished` says that the IdealState itself asks for the states that are seen.
    pub fn of_model(model: Option<&str>, seen: impl Iterator<Item = &'a Name>, are_wished: bool) -> Self {
        if let Some(&(_, leader, replica)) = MODELS.iter().find(|(name, ..)| Some(*name) == model) {
            return Self { leader, replica: Some(replica) };
        }
        let mut seen: BTreeSet<&str> = seen.map(Name::as_str).filter(|state| !is_idle(state)).collect();
        let leader = ["MASTER", "LEADER"].into_iter().find(|state| seen.remove(state));
        Self {
            leader,
            replica: seen.into_iter().exactly_one().ok().filter(|state| are_wished || SERVING.contains(state)),
        }
    }

    pub fn of_workload(workload: &'a Workload) -> Self {
        let annotation = |key: &str| workload.annotations.get(key).map(String::as_str);
        Self { leader: annotation(LEADER_STATE), replica: annotation(REPLICA_STATE) }
    }

    pub fn annotate(self, workload: &mut Workload) {
        workload.leader = self.leader.is_some();
        let known = [(LEADER_STATE, self.leader), (REPLICA_STATE, self.replica)];
        workload.annotations.extend(known.into_iter().filter_map(|(key, state)| Some((key.into(), state?.into()))));
    }

    pub fn leads(self, state: &str) -> bool {
        self.leader == Some(state)
    }

    pub fn serves(self, state: &str) -> bool {
        self.leads(state) || self.replica.map_or(!is_idle(state), |serving| serving == state)
    }
}
