//! What to add to a plan under `policy.stay_put`, where another scheduler picks the hosts, one replica at a time.

use itertools::Itertools;

use super::Planner;
use crate::model::Layout;
use crate::search::crowding;
use crate::state::State;
use crate::{Op, Options, Step};

impl Planner {
    /// The moves of replicas that stay put with which a plan would leave less undone than `troubles`.
    pub(crate) fn helpful_moves(&self, troubles: usize, options: &Options) -> Vec<Step> {
        let (mut cluster, mut options) = (self.cluster.clone(), options.clone().on_progress(|_| {}));
        (cluster.policy.stay_put, options.repair_only) = (false, true);
        let Some((waves, outcome)) = Self::new(cluster).ok().and_then(|mut free| free.dry_run(&options).ok()) else {
            return Vec::new();
        };
        let model = self.model();
        let violations = outcome.findings.violations.iter().filter(|it| !model.names_rule_for_arrivals(&it.rule));
        if outcome.findings.unplaced.len() + violations.count() >= troubles {
            return Vec::new();
        }
        let stays_put = |host: &str| model.host_id(host).is_some_and(|host| !model.state(host).is_being_emptied());
        let helps = |step: &Step| {
            matches!(&step.op, Op::Move { from, .. } if stays_put(from)) && !model.names_rule_for_arrivals(&step.why)
        };
        waves.into_iter().flatten().filter(helps).collect()
    }
}

/// Names a replica that arrives in the plan, and whose every host the other arrivals could fill before it.
pub(super) fn could_be_crowded_out(start: &State, end: &Layout) -> Option<String> {
    let (placement, model) = (&start.placement, start.model());
    let arrivals = model.partitions.ids().flat_map(|partition| {
        let stays = move |replica| end.of(partition).iter().any(|held| held.host == placement.origin(replica).host);
        let kept = placement.replicas(partition).filter(|&replica| stays(replica)).count();
        placement.replicas(partition).filter(move |&replica| !stays(replica)).take(end.of(partition).len() - kept)
    });
    crowding::could_be_crowded_out(start, &arrivals.collect_vec())
}
