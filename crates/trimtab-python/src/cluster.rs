//! A loaded cluster, and the questions about it.

use std::ffi::OsString;
use std::path::{self, PathBuf};
use std::sync::Arc;

use pyo3::prelude::*;
use serde::de::DeserializeOwned;
use trimtab_api::question::Any;
use trimtab_api::{Import, Input, Request, WhatIf, destination, files_and_notes, write_with_notes};
use trimtab_core::{Assignment, Planner};
use trimtab_format::what_if::{flags, from_flags};
use trimtab_format::{Diagnostic, Source, Syntax, is_plan, write_cluster};
use trimtab_systems::Notes;

use crate::error::Failure;
use crate::source::{File, json_of, text_of};
use crate::systems::{self, Keywords};
use crate::worker::interruptible;

/// It never changes, so threads can share it.
#[pyclass(frozen, from_py_object, module = "trimtab._native")]
#[derive(Clone)]
pub struct Cluster {
    pub input: Input,
    what_if: Vec<WhatIf>,
    allow_delete: bool,
    notes: Arc<Notes>,
    /// The files that it came from, which nothing may overwrite. A plan file may be replaced by the next plan.
    #[pyo3(get)]
    pub files: Vec<PathBuf>,
}

#[derive(FromPyObject)]
enum Part {
    Cluster(Cluster),
    File(File),
}

/// A host, a resource, its use and its capacity.
pub type Use = (String, String, f64, Option<f64>);

#[pymethods]
impl Cluster {
    /// Merges the parts in order. A part that is a cluster brings its what-ifs, notes and files along. `files`
    /// are those that Python has read.
    #[staticmethod]
    fn load(
        py: Python,
        parts: Vec<Part>,
        what_if: Vec<String>,
        mut allow_delete: bool,
        files: Vec<PathBuf>,
    ) -> PyResult<Self> {
        interruptible(py, move |_| {
            let (mut sources, mut what_ifs, mut notes) = (Vec::new(), Vec::new(), Notes::default());
            let mut files = Vec::from_iter(files.iter().flat_map(path::absolute));
            for part in parts {
                sources.push(match part {
                    Part::Cluster(cluster) => {
                        let source = Source::new("<cluster>", cluster.json_with(&[])?)?;
                        what_ifs.extend(cluster.what_if);
                        notes.extend(&cluster.notes);
                        files.extend(cluster.files);
                        allow_delete |= cluster.allow_delete;
                        source
                    }
                    Part::File(File::Path(path)) => {
                        let source = Source::read(&path)?;
                        files.extend(path::absolute(path).ok().filter(|_| !is_plan(&source)));
                        source
                    }
                    Part::File(held) => held.read()?,
                });
            }
            what_ifs.extend(from_flags(&what_if)?);
            let input = Input::Files(sources);
            let planner = input.planner(&what_ifs, allow_delete)?;
            // A plan records what-ifs apart from its cluster, and without them these files may not be valid.
            let input = if what_ifs.is_empty() { Input::Planner(planner.into()) } else { input };
            Ok(Self { input, what_if: what_ifs, allow_delete, notes: notes.into(), files })
        })
    }

    #[staticmethod]
    fn import_from(py: Python, system: &str, files: Vec<OsString>, keywords: Keywords) -> PyResult<Self> {
        let system = systems::named(system)?;
        let arguments = systems::arguments(system.import_command(), keywords, files)?;
        interruptible(py, move |_| {
            let Import { planner, notes, inputs, .. } = Import::of(system, &arguments)?;
            let (input, files) = (Input::Planner(planner.into()), inputs.iter().flat_map(path::absolute).collect());
            Ok(Self { input, what_if: Vec::new(), allow_delete: false, notes: notes.into(), files })
        })
    }

    /// The same with these what-ifs in place of its own. They are not tried yet.
    fn with_what_if(&self, what_if: Vec<String>) -> Result<Self, Failure> {
        Ok(Self { what_if: from_flags(&what_if)?, ..self.clone() })
    }

    #[getter]
    fn what_if(&self) -> Vec<String> {
        flags(&self.what_if)
    }

    #[getter]
    fn allow_delete(&self) -> bool {
        self.allow_delete
    }

    fn notes(&self) -> String {
        files_and_notes(&[], &self.notes).to_string()
    }

    /// Its hosts, workloads and placed replicas. This fails if the what-ifs do.
    fn counts(&self, py: Python) -> PyResult<(usize, usize, usize)> {
        self.with_planner(py, |planner| {
            let cluster = planner.cluster();
            let replicas = cluster.assignment.iter().map(|(.., replicas)| replicas.len()).sum();
            (cluster.hosts.len(), cluster.workloads.len(), replicas)
        })
    }

    fn utilization(&self, py: Python) -> PyResult<Vec<Use>> {
        self.with_planner(py, |planner| utilization(planner, &planner.cluster().assignment))
    }

    /// `question` and `search` are those keys of a request, as JSON.
    fn ask(&self, py: Python, question: &str, search: &str) -> PyResult<(String, bool)> {
        let (input, mut request) = (self.input.clone(), self.request::<Any>(parse(question)?));
        request.search = parse(search)?;
        interruptible(py, move |options| json_of(&input.ask_with(&request, options)?))
    }

    /// The cluster file, with the what-ifs applied.
    fn to_json(&self, py: Python) -> Result<String, Failure> {
        py.detach(|| self.json_with(&self.what_if))
    }

    fn save(&self, py: Python, path: PathBuf) -> Result<(), Failure> {
        py.detach(|| {
            destination::check_writable_beside(&path, &self.files)?;
            let cluster = self.input.cluster(&self.what_if)?;
            Ok(destination::write(&path, |file| write_with_notes(&cluster, &self.notes, Syntax::of_file(&path), file))?)
        })
    }

    /// Writes a plan or a report of this cluster, over neither its files nor `plan_file`.
    fn write(&self, py: Python, path: PathBuf, text: &str, plan_file: Option<PathBuf>) -> Result<(), Failure> {
        py.detach(|| {
            destination::check_writable_beside(&path, &[&self.files, plan_file.as_slice()].concat())?;
            Ok(destination::write(&path, |file| file.write_all(text.as_bytes()))?)
        })
    }
}

impl Cluster {
    pub fn request<Q>(&self, question: Q) -> Request<Q> {
        let mut request = Request::new(question);
        (request.what_if, request.allow_delete) = (self.what_if.clone(), self.allow_delete);
        request
    }

    fn json_with(&self, what_if: &[WhatIf]) -> Result<String, Failure> {
        let cluster = self.input.cluster(what_if)?;
        text_of(|out| write_cluster(&cluster, Syntax::Json, out))
    }

    fn with_planner<T: Send + 'static>(&self, py: Python, read: fn(&Planner) -> T) -> PyResult<T> {
        let Self { input, what_if, allow_delete, .. } = self.clone();
        interruptible(py, move |_| Ok(read(&input.planner(&what_if, allow_delete)?)))
    }
}

pub fn utilization(planner: &Planner, assignment: &Assignment) -> Vec<Use> {
    let rows = planner.utilization(assignment).into_iter().flat_map(|host| {
        host.resources.into_iter().map(move |it| {
            (host.host.to_string(), it.resource.to_string(), it.used.to_f64(), it.capacity.map(|it| it.to_f64()))
        })
    });
    rows.collect()
}

/// By way of a value, whose errors have no line and column: the caller never saw this text.
fn parse<T: DeserializeOwned>(json: &str) -> Result<T, Failure> {
    let parsed = serde_json::from_str(json).and_then(serde_json::from_value);
    parsed.map_err(|cause| Diagnostic::new(cause.to_string()).into())
}
