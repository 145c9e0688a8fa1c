//! Why a replica is where the plan leaves it, or is nowhere, and what would change that.

mod accounts;
mod choice;
mod ending;
mod prospects;
mod question;
mod remedies;
mod trials;

use itertools::Itertools;

use self::ending::{Ending, needs};
pub use self::question::Question;
use self::question::Scope;
use crate::model::{PartitionId, ReplicaId};
use crate::state::State;
use crate::{AnswerError, Fix, Name, Options, PlanError, Planner, Status};

/// The answer to a [`Question`]. It speaks of the plan that the same options give.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Explanation {
    /// Partial if a replica that was asked about stays missing, or in breach of a hard rule.
    pub status: Status,
    /// The answer in a sentence.
    pub verdict: String,
    /// The partition, as `workload/partition`, for one of whose replicas `tally` and `hosts` speak.
    pub example: Option<String>,
    /// How many hosts fit that replica, and what is wrong with the rest. For a host alone, what it carries.
    pub tally: String,
    /// Each host, the nearest miss first, or only the host that was asked about.
    pub hosts: Vec<Prospect>,
    /// The replicas that were asked about: those in trouble first, and those that stay last.
    pub replicas: Vec<Account>,
    /// Changes that would end the trouble and make nothing else worse: the cheapest first, and one of a kind.
    pub fixes: Vec<Fix>,
    /// Whether the caller stopped the search early, so that fixes may be lacking.
    pub cut_short: bool,
}

/// What keeps a replica off one host.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Prospect {
    /// The host.
    pub host: Name,
    /// The hard rules in the way; none if it fits.
    pub rules: Vec<Name>,
    /// What each of them objects to.
    pub messages: Vec<String>,
}

/// What the plan does with one replica, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Account {
    /// Its workload.
    pub workload: Name,
    /// Its partition.
    pub partition: Name,
    /// What becomes of it.
    pub fate: Fate,
    /// The host that it leaves.
    pub from: Option<Name>,
    /// The host that it ends on.
    pub host: Option<Name>,
    /// Why, a sentence at a time.
    pub reasons: Vec<String>,
}

/// What becomes of a replica.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Fate {
    /// It has no host. One account stands for all that a partition lacks.
    Unplaced,
    /// It stays in breach of a hard rule.
    Stuck,
    /// It changes host.
    Moved,
    /// It is new, or a dormant copy that is started.
    Added,
    /// It is removed.
    Dropped,
    /// It is already there.
    Stays,
}

impl Fate {
    /// The word for it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Unplaced => "unplaced",
            Self::Stuck => "stuck",
            Self::Moved => "moved",
            Self::Added => "added",
            Self::Dropped => "dropped",
            Self::Stays => "stays",
        }
    }
}

impl Planner {
    /// Plans, and says why some replicas end as they do. For those in trouble it tries changes, and offers what works.
    ///
    /// ```
    /// use trimtab_core::{Cluster, Host, Options, Planner, Question, Workload};
    ///
    /// let db = Workload::new("db").with_partitions(2).with_resource("memory", 40);
    /// let mut planner = Planner::new(Cluster::new([Host::new("a").with_capacity("memory", 64)], [db]))?;
    /// let explanation = planner.explain(&Question::about("db"), &Options::default())?;
    /// assert_eq!(explanation.tally, "0 of 1 hosts fit: 1 lacks memory");
    /// assert_eq!(explanation.fixes[0].flags, ["--set", "workloads.db.resources.memory=32"]);
    /// assert_eq!(explanation.fixes[1].flags, ["--add-hosts", "1,like=a"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn explain(&mut self, question: &Question, options: &Options) -> Result<Explanation, AnswerError> {
        let scope = question.resolve(self)?;
        Ok(options.with_threads(|| explain(self, scope, options))??)
    }
}

fn explain(planner: &mut Planner, mut scope: Scope, options: &Options) -> Result<Explanation, PlanError> {
    let ending = Ending::of(planner, options)?;
    let end = ending.state();
    if !scope.narrow_to_trouble(&end) {
        return Ok(Explanation { verdict: "The plan leaves nothing unplaced or broken".into(), ..Default::default() });
    }
    let partitions = scope.partitions(planner.layout(), &ending);
    let is_asked = |&replica: &ReplicaId| scope.host_alone().is_none_or(|host| end.spot(replica).host == host);
    let troubled = partitions.iter().flat_map(|&partition| needs(&end, partition)).filter(is_asked).collect_vec();

    let mut narrator = accounts::Narrator::new(planner, &ending, &end);
    let replicas = narrator.accounts(&partitions, scope.host_alone());
    let verdict = scope.verdict(&end, &replicas, &troubled);
    let mut explanation = Explanation { verdict, replicas, ..Default::default() };
    if let Some(&replica) = troubled.first() {
        let prospects = prospects::Prospects::of(&end, replica);
        let (cluster, is_about_partition) = (planner.cluster(), scope.is_one_partition());
        let would_help =
            if ending.model.stays_put { planner.helpful_moves(ending.troubles, options) } else { Vec::new() };
        let (troubled, prospects, would_help) = (&troubled[..], &prospects, &would_help[..]);
        let case = remedies::Case { cluster, end: &end, troubled, prospects, is_about_partition, would_help };
        explanation.status = Status::Partial;
        explanation.fixes = case.fixes(&trials::Trials::new(cluster, &ending, &end, troubled, options));
        prospects.report(&end, scope.host_for_replica(), &mut explanation);
    } else if let Some(host) = scope.host_alone() {
        explanation.tally = prospects::load(&end, host);
    } else {
        explain_placed(&mut narrator.change, &partitions, &scope, &mut explanation);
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
    prospects::Prospects::of(change, example).report(change, host, explanation);
    if let Some(host) = host {
        let (name, title) =
            (change.model().hosts[host].name.clone(), change.model().title(change.placement.partition(example)));
        explanation.verdict = match explanation.hosts.first().map(|prospect| prospect.messages.join("; ")) {
            _ if change.spot(example).host == host => format!("{title} is on {name}"),
            Some(objections) if !objections.is_empty() => format!("{title} can't go to {name}: {objections}"),
            _ => format!("{title} could go to {name}, but {}", choice::against(change, example, host)),
        };
    }
}
