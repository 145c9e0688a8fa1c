//! What `import` and `export` share. Each system in [`SYSTEMS`] brings its own subcommands.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{ArgMatches, Command};
use serde_json::{Value, json};
use trimtab_systems::{Note, Notes, SYSTEMS, System};

/// The system that a subcommand names, with that subcommand's arguments.
pub struct ChosenSystem {
    pub system: &'static System,
    pub matches: ArgMatches,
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
        let chosen = |system: &'static System| {
            Some(Self { system, matches: matches.subcommand_matches(system.name())?.clone() })
        };
        SYSTEMS.iter().find_map(chosen).ok_or_else(|| clap::Error::new(ErrorKind::MissingSubcommand))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|chosen| *self = chosen)
    }
}

/// What an import or an export has written, and its notes.
pub fn json(files: &[PathBuf], notes: &Notes) -> Value {
    let note = |note: &Note| {
        let facts = BTreeMap::from_iter(note.facts.iter().cloned());
        json!({"kind": note.kind.as_str(), "code": note.code, "message": note.message, "subjects": note.subjects, "facts": facts})
    };
    let files = Vec::from_iter(files.iter().map(|path| path.display().to_string()));
    json!({"files": files, "notes": Vec::from_iter(notes.iter().map(note))})
}
