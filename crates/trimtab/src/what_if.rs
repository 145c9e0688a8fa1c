//! The what-if flags, which every command takes.

use clap::{Arg, ArgAction, ArgMatches, Command};
use itertools::Itertools;

/// Each flag, with its value and its help.
const FLAGS: [[&str; 3]; 6] = [
    ["drain", "SELECTOR", "These hosts are draining. A selector is a host's name, label=value, or HOST:DEVICE"],
    ["fail", "SELECTOR", "These hosts are down"],
    [
        "add-hosts",
        "N,like=HOST[,label=value...]",
        "N empty copies of a host arrive: new-1, new-2, ... cpu=64 sets a capacity",
    ],
    ["replace", "OLD=NEW", "OLD is draining and its replicas go to NEW where the rules allow; nothing else moves"],
    ["scale", "RESOURCE=FACTOR", "Every replica uses that many times as much, as in cpu=1.2"],
    ["set", "PATH=VALUE", "A field is otherwise, as in tenants.shop.max_hosts=7 or workloads.db.require=null"],
];

/// The flags and their values, in the order of the command line. Deriving would keep each flag's apart.
#[derive(Default)]
pub struct Flags(pub Vec<String>);

impl clap::Args for Flags {
    fn augment_args(command: Command) -> Command {
        command.args(FLAGS.map(|[name, value, help]| {
            let flag = Arg::new(name).long(name).value_name(value).help(help).action(ArgAction::Append);
            flag.help_heading("What if (repeatable, applied in order)")
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Flags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = FLAGS.iter().flat_map(|[name, ..]| {
            let values = matches.get_many::<String>(name).into_iter().flatten();
            let pairs = values.map(move |value| [format!("--{name}"), value.clone()]);
            matches.indices_of(name).into_iter().flatten().zip(pairs)
        });
        Ok(Self(given.sorted().flat_map(|(_, pair)| pair).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}
