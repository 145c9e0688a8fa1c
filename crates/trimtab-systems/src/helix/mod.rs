//! Apache Helix: REST replies or `helix-admin.sh`'s output in, and IdealState records out.
//!
//! An instance becomes a host, and a resource a workload. Both keep their names, as partitions do.

mod command;
mod instances;
mod note;
mod record;
mod replies;
mod resources;
mod stages;
mod states;
mod weights;

use trimtab_core::{Cluster, Name};
use trimtab_format::{Error, Source};

use self::replies::Replies;
pub use self::stages::export;
use crate::common::{HostOptions, Imported, Notes};

pub(crate) const SYSTEM: crate::System = crate::System::new::<command::Import, command::Export>("helix")
    .with_objection("rebalancer", stages::placed_by_helix);

/// The annotation that says who places a resource's replicas, and two of its values.
const MODE: &str = "rebalance_mode";
const SEMI_AUTO: &str = "SEMI_AUTO";
const CUSTOMIZED: &str = "CUSTOMIZED";

/// What the replies don't tell.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ImportOptions {
    /// Its capacity lies under the cluster's default, and each instance's own.
    pub hosts: HostOptions,
}

/// Reads any number of replies, in any order, from one file or many.
pub fn import(sources: &[Source], options: &ImportOptions) -> Result<Imported, Error> {
    let (mut cluster, mut notes) = (Cluster::default(), Notes::default());
    let replies = Replies::read(sources, &mut notes)?;
    cluster.policy.spread.extend(instances::fault_zone(&replies)?);
    cluster.hosts = instances::hosts(&replies, &options.hosts, &mut notes)?;
    for resource in replies.resources.values() {
        resources::add(resource, &replies, &mut cluster, &mut notes)?;
    }
    instances::check_zones(&cluster, &replies)?;
    cluster.policy.optional_labels = cluster.absent_labels();
    let mut imported = Imported { cluster, notes };
    weights::reconcile(&mut imported)?;
    note_what_is_lacking(&replies, &mut imported);
    Ok(imported)
}

fn note_what_is_lacking(replies: &Replies, imported: &mut Imported) {
    let names_a_place = |label: &Name| !label.starts_with("tag/");
    if replies.cluster.is_none() && imported.cluster.hosts.iter().flat_map(|host| host.labels.keys()).any(names_a_place)
    {
        let message = "instances name their zones, but no reply says whether replicas must spread over them. Import \
                       the reply for the cluster's /configs too";
        imported.lacks("zones", message);
    }
    if let Some(first) = replies.resources_without_records.first() {
        let count = replies.resources_without_records.len();
        let message = format!("no IdealState or ExternalView says where {count} of the resources are, such as {first}");
        imported.lacks("resources", message + ". Import the reply for each /resources/NAME");
    }
}
