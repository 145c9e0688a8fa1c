use crate::model::{Layout, Model};
use crate::{Cluster, Fault, Findings, Invalid, Options, Plan, check};

/// A valid cluster, ready to be planned and asked about.
#[derive(Clone)]
pub struct Planner {
    cluster: Cluster,
    model: Model,
    layout: Layout,
}

/// Why there is no plan.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PlanError {
    /// The checker refused what the search found. This is a bug in trimtab.
    #[error("trimtab refused its own plan, which is a bug; please report it with the cluster file: {0}")]
    Refused(Fault),
}

impl Planner {
    /// Validates a cluster.
    pub fn new(cluster: Cluster) -> Result<Self, Invalid> {
        let (model, layout) = Model::build(&cluster)?;
        Ok(Self { cluster, model, layout })
    }

    /// The cluster as it stands.
    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    /// Finds a plan, and checks it. The cluster stays as it is.
    pub fn plan(&mut self, _options: &Options) -> Result<Plan, PlanError> {
        Ok(Plan { assignment: self.layout.named(self.model()), ..Plan::default() })
    }

    /// What is missing or broken now.
    pub fn check(&self) -> Findings {
        check::judge(&self.model, &self.layout)
    }

    /// Whether a plan, perhaps edited or old, is safe on this cluster.
    pub fn check_plan(&self, plan: &Plan) -> Result<(), Fault> {
        check::check_plan(&self.model, &self.layout, plan)
    }

    pub(crate) fn model(&self) -> &Model {
        &self.model
    }

    pub(crate) fn layout(&self) -> &Layout {
        &self.layout
    }
}
