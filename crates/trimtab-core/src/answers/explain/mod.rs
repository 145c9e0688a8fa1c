//! Why a replica is where the plan leaves it, or is nowhere, and what would change that.

mod choice;
mod explanation;
mod host_objections;
mod plan_end;
mod question;
mod remedies;
mod replica_explanations;
mod trials;

use itertools::Itertools;

pub use self::explanation::{
    Exclusion, Explanation, Fate, HostExplanation, HostSummary, PlacementReason, ReplicaExplanation, Topic, Verdict,
};
use self::plan_end::{PlanEnd, needs};
pub use self::question::Question;
use self::question::Scope;
use crate::model::{PartitionId, ReplicaId};
use crate::state::State;
use crate::{AnswerError, Options, PlanError, Planner, Status};

impl Planner {
    /// Plans, and says why some replicas end as they do. For those in trouble it tries changes, and offers what works.
    ///
    /// ```
    /// use trimtab_core::{Cluster, Host, Options, Planner, Question, WhatIf, Workload};
    ///
    /// let db = Workload::new("db").with_partitions(2).with_resource("memory", 40);
    /// let mut planner = Planner::new(Cluster::new([Host::new("a").with_capacity("memory", 64)], [db]))?;
    /// let explanation = planner.explain(&Question::about("db"), &Options::default())?;
    /// assert_eq!(explanation.fixes[0].to_string(), "lower the memory of db from 40 to 32");
    /// assert_eq!(explanation.fixes[0].edits(), [WhatIf::set(&["workloads", "db", "resources", "memory"], 32)]);
    /// assert_eq!(explanation.fixes[1].to_string(), "add 1 host like a");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn explain(&mut self, question: &Question, options: &Options) -> Result<Explanation, AnswerError> {
        let scope = question.resolve(self)?;
        Ok(options.with_threads(|| explain(self, scope, options))??)
    }
}

fn explain(planner: &mut Planner, mut scope: Scope, options: &Options) -> Result<Explanation, PlanError> {
    let plan_end = PlanEnd::of(planner, options)?;
    let end = plan_end.state();
    if !scope.narrow_to_trouble(&end) {
        return Ok(Explanation::default());
    }
    let partitions = scope.partitions(planner.layout(), &plan_end);
    let is_asked = |&replica: &ReplicaId| scope.host_alone().is_none_or(|host| end.spot(replica).host == host);
    let troubled = partitions.iter().flat_map(|&partition| needs(&end, partition)).filter(is_asked).collect_vec();

    let mut explainer = replica_explanations::Explainer::new(planner, &plan_end, &end);
    let replicas = explainer.replica_explanations(&partitions, scope.host_alone());
    let verdict = scope.verdict(&end, &replicas, &troubled);
    let mut explanation = Explanation { verdict, replicas, ..Default::default() };
    if let Some(&replica) = troubled.first() {
        let host_objections = host_objections::HostObjections::of(&end, replica);
        let (cluster, is_about_partition) = (planner.cluster(), scope.is_one_partition());
        let would_help =
            if plan_end.model.stays_put { planner.helpful_moves(plan_end.troubles, options) } else { Vec::new() };
        let (troubled, host_objections, would_help) = (&troubled[..], &host_objections, &would_help[..]);
        let case = remedies::Case { cluster, end: &end, troubled, host_objections, is_about_partition, would_help };
        explanation.status = Status::Partial;
        explanation.fixes = case.fixes(&trials::Trials::new(cluster, &plan_end, &end, troubled, options));
        host_objections.report(&end, scope.host_for_replica(), &mut explanation);
    } else if let Some(host) = scope.host_alone() {
        explanation.tally = Some(host_objections::load(&end, host));
    } else {
        explain_placed(&mut explainer.change, &partitions, &scope, &mut explanation);
    }
    explanation.cut_short = options.should_stop();
    Ok(explanation)
}

/// Where else a replica that is in no trouble could be, and why it is not on the host that was asked about.
fn explain_placed(change: &mut State, partitions: &[PartitionId], scope: &Scope, explanation: &mut Explanation) {
    let (placement, host) = (&change.placement, scope.host_for_replica());
    let replicas = partitions.iter().flat_map(|&partition| placement.replicas(partition));
    let example = replicas.filter(|&replica| change.spot(replica).active).min_by_key(|&replica| {
        let objectors = |host| change.rules.objectors(placement, replica, placement.spot_on(replica, host)).count();
        let spot = change.spot(replica);
        (host.map(|host| (spot.host != host, objectors(host))), !placement.is_arrival(replica, spot))
    });
    let Some(example) = example else { return };
    host_objections::HostObjections::of(change, example).report(change, host, explanation);
    if let Some(host) = host {
        let (name, partition) = (change.model().host_name(host), change.placement.partition_name(example));
        let objections = explanation.hosts.iter().flat_map(|host_objection| &host_objection.objections);
        let objections = objections.map(|(_, objection)| objection.clone()).collect_vec();
        explanation.verdict = if change.spot(example).host == host {
            Verdict::IsOn { partition, host: name }
        } else if objections.is_empty() {
            choice::against(change, example, host)
        } else {
            Verdict::CannotGo { partition, host: name, objections }
        };
    }
}
