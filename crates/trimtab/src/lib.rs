//! The command line: one file for each command, and rendering. The binary and the Python package both run it.
//!
//! To ask trimtab questions from Rust, use `trimtab-api`.

mod access_flags;
mod answer;
mod change;
mod commands;
mod etcd_flags;
mod failure;
#[cfg(test)]
mod help_tests;
#[cfg(unix)]
mod hook;
mod input;
mod logging;
mod operator;
mod output;
mod plan_files;
mod planning;
mod progress;
mod remote;
mod render;
mod server_flags;
mod stop;
mod systems;
mod watch_metrics;
mod what_if;

use std::ffi::OsString;
use std::time::Instant;

use clap::{CommandFactory, Parser};
use trimtab_core::{Plan, Planner};

use crate::answer::Answer;
use crate::commands::{
    accept_loss, apply, cancel, check, completions, diff, events, explain, export, headroom, hosts, import,
    maintenance, man, pause, plan, report, restore, route, run, schema, serve, snapshot, status, token, usage, watch,
};

/// Plans where replicas go, and the fewest safe moves to get them there.
#[derive(Parser)]
#[command(name = "trimtab", version, after_help = AFTER_HELP)]
enum Command {
    Plan(plan::Args),
    Explain(explain::Args),
    Check(check::Args),
    Headroom(headroom::Args),
    Maintenance(maintenance::Args),
    Usage(usage::Args),
    Diff(diff::Args),
    Report(report::Args),
    Import(import::Args),
    Export(export::Args),
    Run(run::Args),
    Watch(watch::Args),
    #[cfg(unix)]
    Agent(commands::agent::Args),
    Serve(serve::Args),
    Token(token::Args),
    Apply(apply::Args),
    Status(status::Args),
    Events(events::Args),
    Route(route::Args),
    #[command(flatten)]
    Hosts(hosts::Command),
    #[command(flatten)]
    Moves(pause::Command),
    Cancel(cancel::Args),
    AcceptLoss(accept_loss::Args),
    Snapshot(snapshot::Args),
    Restore(restore::Args),
    Schema(schema::Args),
    Completions(completions::Args),
    Man(man::Args),
}

const AFTER_HELP: &str = "\
Examples:
  trimtab plan cluster.yaml -o plan.json
  trimtab plan cluster.yaml --drain a1
  trimtab explain cluster.yaml --for orders
  trimtab check cluster.yaml --plan plan.json
  trimtab usage cluster.yaml --by zone
  trimtab serve --data ./state
  trimtab apply cluster.yaml --wait

Exit status:
  0  all is well
  1  the answer is no: a partial plan, a failed check, a partition that is not served
  2  bad input or usage; nothing is written
  3  a bug in trimtab; nothing is written";

/// Runs the command that the arguments name, and gives its exit status. The first argument is the program's name.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let start = Instant::now();
    let answer = match Command::parse_from(arguments) {
        Command::Plan(args) => args.run(start),
        Command::Explain(args) => args.run(start),
        Command::Check(args) => args.run(),
        Command::Headroom(args) => args.run(),
        Command::Maintenance(args) => args.run(),
        Command::Usage(args) => args.run(),
        Command::Diff(args) => args.run(),
        Command::Report(args) => args.run(start),
        Command::Import(args) => args.run(),
        Command::Export(args) => args.run(),
        Command::Run(args) => args.run(),
        Command::Watch(args) => args.run(),
        #[cfg(unix)]
        Command::Agent(args) => args.run(),
        Command::Serve(args) => args.run(),
        Command::Token(args) => args.run(),
        Command::Apply(args) => args.run(),
        Command::Status(args) => args.run(),
        Command::Events(args) => args.run(),
        Command::Route(args) => args.run(),
        Command::Hosts(args) => args.run(),
        Command::Moves(args) => args.run(),
        Command::Cancel(args) => args.run(),
        Command::AcceptLoss(args) => args.run(),
        Command::Snapshot(args) => args.run(),
        Command::Restore(args) => args.run(),
        Command::Schema(args) => args.run(),
        Command::Completions(args) => args.run(Command::command()),
        Command::Man(args) => args.run(Command::command()),
    };
    match answer {
        Ok(Answer::Yes) => 0,
        Ok(Answer::No) => 1,
        Err(failure) => failure.report(),
    }
}

/// The summary that `trimtab plan` prints, without colour.
pub fn plan_summary(planner: &Planner, plan: &Plan) -> String {
    render::plan(planner, plan, stop::cause()).without_colour()
}
