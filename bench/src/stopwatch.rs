//! The time and peak memory of a whole process.
//!
//! Linux starts a child's peak at its parent's, and the benchmark holds whole clusters. So a fresh, small copy of
//! this program stands in between.

use std::env;
use std::ffi::OsString;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use wait4::Wait4;

/// What one run took.
#[derive(Clone, Copy)]
pub struct Reading {
    pub time: Duration,
    pub peak_bytes: u64,
}

/// Runs a command to its end, by way of [`run_and_print`].
pub fn measure(command: &Command) -> Result<Reading> {
    let mut stopwatch = Command::new(env::current_exe()?);
    stopwatch.args(["stopwatch", "--"]).arg(command.get_program()).args(command.get_args());
    let output = stopwatch.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "{command:?} failed");
    let printed = String::from_utf8(output.stdout)?;
    let (micros, bytes) = printed.split_whitespace().collect_tuple().context("the stopwatch printed no reading")?;
    Ok(Reading { time: Duration::from_micros(micros.parse()?), peak_bytes: bytes.parse()? })
}

/// Runs a program, and prints its microseconds and peak bytes. Exit status 1, a partial plan, is a result too.
pub fn run_and_print(program: OsString, arguments: Vec<OsString>) -> Result<()> {
    let start = Instant::now();
    let end = Command::new(program).args(arguments).stdout(Stdio::null()).spawn()?.wait4()?;
    let time = start.elapsed();
    ensure!(matches!(end.status.code(), Some(0 | 1)), "it ended with {}", end.status);
    println!("{} {}", time.as_micros(), end.rusage.maxrss);
    Ok(())
}
