use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, Serializer};
use trimtab_core::{Name, Resources, UsageBy};

use crate::error::Error;
use crate::json::AsInFile;
use crate::request::{Context, Question};
use crate::response::{Answer, Response, Unchecked};

/// Who uses what?
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Usage {
    /// `workload`, `tenant` or a label of hosts. By default, usage is summed by host.
    pub by: Option<Name>,
}

impl Question for Usage {
    type Answer = trimtab_core::Usage;

    fn answer(&self, context: Context) -> Result<Response<Self::Answer>, Error> {
        let by = self.by.as_deref().map(UsageBy::from).unwrap_or_default();
        // It is a sum, and vouches for nothing.
        Ok(Response { unchecked: Unchecked::new(), ..context.respond(|planner, _| planner.usage(&by))? })
    }
}

#[derive(Serialize)]
struct Json<'a> {
    usage: BTreeMap<&'a Name, AsInFile<'a, Resources>>,
    unattributed: Option<AsInFile<'a, Resources>>,
    average_partition_weight: &'a BTreeMap<Name, BTreeMap<Name, f64>>,
    imbalance: &'a BTreeMap<Name, f64>,
}

impl Answer for trimtab_core::Usage {
    fn is_yes(&self) -> bool {
        true
    }

    fn serialize_with<S: Serializer>(&self, _: &Unchecked, serializer: S) -> Result<S::Ok, S::Error> {
        let json = Json {
            usage: self.usage.iter().map(|(name, used)| (name, AsInFile(used))).collect(),
            unattributed: self.unattributed.as_ref().map(AsInFile),
            average_partition_weight: &self.average_partition_weight,
            imbalance: &self.imbalance,
        };
        json.serialize(serializer)
    }
}
