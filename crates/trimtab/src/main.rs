//! The `trimtab` binary.

use std::process::ExitCode;

/// A cluster is many small allocations, and reading one is faster with this than with the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    trimtab::run(std::env::args_os()).into()
}
