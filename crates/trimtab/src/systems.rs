//! What `import`, `export`, `run` and `watch` share. Each system in [`SYSTEMS`] brings its own subcommands.

use clap::error::ErrorKind;
use clap::{ArgMatches, Command};
use trimtab_systems::{Live, LiveCommand, SYSTEMS, System};

use crate::failure::Failure;

/// The system that a subcommand names, with that subcommand's arguments.
pub struct ChosenSystem {
    pub system: &'static System,
    pub matches: ArgMatches,
}

impl ChosenSystem {
    /// The arguments that the command gives every system.
    pub fn shared<A: clap::FromArgMatches>(&self) -> Result<A, Failure> {
        A::from_arg_matches(&self.matches).map_err(|error| Failure::Usage(error.to_string()))
    }

    pub fn live(&self) -> &'static Live {
        self.system.live().expect("only a system with a driver has such a subcommand")
    }
}

/// A subcommand for each system that has a driver, with its own flags and then the shared ones.
pub fn live_commands<Shared: clap::Args>(part: fn(&Live) -> LiveCommand) -> impl Iterator<Item = Command> {
    SYSTEMS.iter().filter_map(move |system| {
        Some(Shared::augment_args((part(system.live()?).add_args)(Command::new(system.name()))))
    })
}

impl clap::Args for ChosenSystem {
    fn augment_args(command: Command) -> Command {
        command.subcommand_required(true).arg_required_else_help(true).disable_help_subcommand(true)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for ChosenSystem {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let chosen = matches.subcommand().and_then(|(name, matches)| {
            Some(Self { system: SYSTEMS.iter().find(|system| system.name() == name)?, matches: matches.clone() })
        });
        chosen.ok_or_else(|| clap::Error::new(ErrorKind::MissingSubcommand))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|chosen| *self = chosen)
    }
}
