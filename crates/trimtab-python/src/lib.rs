//! `trimtab._native`, which the Python package in `python/trimtab` calls. Answers cross as the command line's JSON.

mod cluster;
mod error;
mod plan;
mod source;
mod systems;
mod worker;

use pyo3::prelude::*;

/// As in the binary. Python's own objects are not affected.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;
    use trimtab_api::question::Diff;
    use trimtab_api::{Input, Request};

    #[pymodule_export]
    use crate::cluster::Cluster;
    use crate::error::Failure;
    #[pymodule_export]
    use crate::plan::Plan;
    use crate::source::{File, json_of, text_of};
    use crate::worker::interruptible;
    #[pymodule_export]
    use crate::worker::{Sweep, cores};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the command line, and gives its exit status.
    #[pyfunction]
    fn run(py: Python, arguments: Vec<OsString>) -> u8 {
        py.detach(|| trimtab::run(arguments))
    }

    #[pyfunction]
    fn diff(py: Python, baseline: File, other: File) -> PyResult<(String, bool)> {
        interruptible(py, move |_| {
            let request = Request::new(Diff { other: (&other.read()?).into() });
            json_of(&Input::Files(vec![baseline.read()?]).ask(&request)?)
        })
    }

    /// Reads a plan file, and gives it as trimtab would have written it, and whether it is whole.
    #[pyfunction]
    fn read_plan(py: Python, file: File) -> PyResult<(String, bool)> {
        interruptible(py, move |_| {
            let plan = trimtab_format::read_plan(&file.read()?)?;
            Ok((text_of(|out| trimtab_format::write_plan(&plan, out))?, trimtab_api::Answer::is_yes(&plan)))
        })
    }

    #[pyfunction]
    fn cluster_schema() -> Result<String, Failure> {
        text_of(|out| trimtab_format::write_cluster_schema(out))
    }

    #[pyfunction]
    fn plan_schema() -> Result<String, Failure> {
        text_of(|out| trimtab_format::write_plan_schema(out))
    }

    #[pyfunction]
    fn parse_bytes(argument: &str, text: &str) -> Result<u64, Failure> {
        trimtab_api::parse_bytes(text).map_err(|cause| Failure::in_argument(argument, cause))
    }

    #[pyfunction]
    fn parse_rate(argument: &str, text: &str) -> Result<u64, Failure> {
        trimtab_systems::parse_rate(text).map(u64::from).map_err(|cause| Failure::in_argument(argument, cause))
    }

    #[pyfunction]
    fn parse_seconds(argument: &str, text: &str) -> Result<f64, Failure> {
        let time = humantime::parse_duration(text).map_err(|cause| Failure::in_argument(argument, cause))?;
        Ok(time.as_secs_f64())
    }
}
