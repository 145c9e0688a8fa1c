//! What can be done with a plan once it has passed the checker on its cluster.

use std::num::NonZeroU64;
use std::path::PathBuf;

use itertools::Itertools;
use pyo3::prelude::*;
use trimtab_api::question::CheckPlan;
use trimtab_api::{Export, Request, Response, files_and_notes};
use trimtab_core::{CheckedPlan, Planner};
use trimtab_format::what_if::{flags, shell_words};
use trimtab_format::{Diagnostic, Source, read_plan};
use trimtab_report::Report;

use crate::cluster::{Cluster, Use, utilization};
use crate::error::Failure;
use crate::source::json_of;
use crate::systems::{self, Keywords};
use crate::worker::interruptible;

/// A plan file and a cluster. It holds no planner, since a sweep may keep thousands of plans.
#[pyclass(frozen, module = "trimtab._native")]
#[derive(Clone)]
pub struct Plan {
    cluster: Cluster,
    json: String,
}

/// A plan that is safe on its cluster.
struct Safe<'a> {
    planner: &'a Planner,
    checked: CheckedPlan<'a>,
    /// The what-ifs of the plan and of the cluster, as flags.
    what_if: Vec<String>,
    is_stale: bool,
}

#[pymethods]
impl Plan {
    #[new]
    fn new(cluster: Cluster, json: String) -> Self {
        Self { cluster, json }
    }

    fn check(&self, py: Python) -> PyResult<(String, bool)> {
        let this = self.clone();
        interruptible(py, move |_| {
            let request = this.request()?;
            json_of(&this.cluster.input.ask(&request)?)
        })
    }

    fn summary(&self, py: Python) -> PyResult<String> {
        self.read(py, |safe| Ok(trimtab::plan_summary(safe.planner, safe.checked.plan())))
    }

    /// The what-ifs that hold for it, as flags.
    fn what_if(&self, py: Python) -> PyResult<Vec<String>> {
        self.read(py, |safe| Ok(safe.what_if))
    }

    /// Before and after.
    fn utilization(&self, py: Python) -> PyResult<(Vec<Use>, Vec<Use>)> {
        self.read(py, |Safe { planner, checked, .. }| {
            Ok((utilization(planner, &planner.cluster().assignment), utilization(planner, &checked.plan().assignment)))
        })
    }

    fn seconds(&self, py: Python, rate_limit: NonZeroU64) -> PyResult<f64> {
        self.read(py, move |safe| {
            if safe.planner.cluster().policy.move_cost == "replicas" {
                let refusal = Diagnostic::new("a duration needs the sizes of replicas, and moves are only counted");
                return Err(refusal
                    .help("set `policy.move_cost` to the resource with their bytes, such as disk")
                    .into());
            }
            safe.require_waves()?;
            Ok(trimtab_run::duration(&safe.checked, rate_limit).as_secs_f64())
        })
    }

    fn report(&self, py: Python, title: Option<String>, is_embedded: bool) -> PyResult<String> {
        let names = || self.cluster.files.iter().filter_map(|file| file.file_name()).map(|it| it.display()).join(" + ");
        let title = title.or_else(|| Some(names()).filter(|names| !names.is_empty()));
        self.read(py, move |safe| {
            safe.require_waves()?;
            let mut report = title.into_iter().fold(Report::new(safe.planner, safe.checked.plan()), Report::with_title);
            report = report.with_what_if(&shell_words(safe.what_if)).with_staleness(safe.is_stale);
            Ok(if is_embedded { report.without_navigation() } else { report }.to_html())
        })
    }

    /// It writes files, so Ctrl-C waits for it.
    fn export(
        &self,
        py: Python,
        system: &str,
        folder: PathBuf,
        accept_unchecked: Vec<String>,
        keywords: Keywords,
    ) -> Result<(String, bool), Failure> {
        let system = systems::named(system)?;
        let arguments = systems::arguments(system.export_command().map_err(Diagnostic::new)?, keywords, Vec::new())?;
        py.detach(|| {
            self.with_checked(|Safe { mut checked, .. }| {
                let accepted = accept_unchecked.iter().filter(|fact| checked.accept_unchecked(fact)).collect_vec();
                let export = Export::write(system, &arguments, &checked, &accepted, &folder, &self.cluster.files)?;
                Ok((format!("{:#}\n", files_and_notes(&export.paths, &export.notes)), export.reaches_goal))
            })
        })
    }
}

impl Plan {
    fn request(&self) -> Result<Request<CheckPlan>, Failure> {
        Ok(self.cluster.request(CheckPlan { plan: read_plan(&Source::new("<plan>", self.json.as_str())?)? }))
    }

    fn with_checked<T>(&self, act: impl FnOnce(Safe) -> Result<T, Failure>) -> Result<T, Failure> {
        let request = self.request()?;
        let Response { planner, answer, what_if, .. } = self.cluster.input.clone().ask(&request)?;
        let checked = planner.check_plan(&request.question.plan).map_err(Failure::UnsafePlan)?;
        act(Safe { planner: &planner, checked, what_if: flags(&what_if), is_stale: answer.is_stale })
    }

    fn read<T: Send + 'static>(
        &self,
        py: Python,
        read: impl FnOnce(Safe) -> Result<T, Failure> + Send + 'static,
    ) -> PyResult<T> {
        let this = self.clone();
        interruptible(py, move |_| this.with_checked(read))
    }
}

impl Safe<'_> {
    fn require_waves(&self) -> Result<(), Diagnostic> {
        if self.checked.plan().unordered_steps.is_empty() {
            return Ok(());
        }
        Err(Diagnostic::new("the plan is only an end state, with no waves").help("plan again without no_waves"))
    }
}
