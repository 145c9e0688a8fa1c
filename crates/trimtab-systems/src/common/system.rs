//! How a system's folder offers itself to the command line, which knows none by name.

use clap::{ArgMatches, Args, Command};
use trimtab_core::{CheckedPlan, Cluster, Name, Plan};
use trimtab_format::{Diagnostic, Error};
use trimtab_run::Driver;

use super::export::Exported;
use super::import::{Imported, Inputs};

/// The arguments of `trimtab import SYSTEM`.
pub(crate) trait Importer: Args {
    fn import(&self, inputs: &mut Inputs) -> Result<Imported, Error>;
}

/// A system's own arguments of `trimtab export SYSTEM`.
pub(crate) trait Exporter: Args {
    /// What the names of its files start with, where one export may leave some that the next doesn't replace.
    const FILE_PREFIXES: &[&str] = &[];

    fn export(&self, checked: &CheckedPlan) -> Result<Exported, Error>;
}

/// A system's own arguments of `trimtab run SYSTEM`.
pub(crate) trait Connector: Args {
    fn driver(&self) -> Result<Box<dyn Driver>, Error>;
}

/// A system's own arguments of `trimtab watch SYSTEM`.
pub(crate) trait Watched: Importer + Connector {
    /// The resources that its import measures, and that vary from moment to moment.
    const LOAD: &[&str];
}

/// Says where the system would not follow a plan.
type Objector = fn(&Cluster, &Plan) -> Option<String>;

/// One system that trimtab imports from, and perhaps exports to.
#[derive(Clone, Copy)]
pub struct System {
    name: &'static str,
    add_import_args: fn(Command) -> Command,
    import: fn(&ArgMatches, &mut Inputs) -> Result<Imported, Error>,
    /// Or why it has none.
    export: Result<Export, &'static str>,
    objector: Option<(&'static str, Objector)>,
    live: Option<Live>,
}

/// What a system that has a [`Driver`] adds to `trimtab run` and `trimtab watch`.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Live {
    /// Its part of `run`.
    pub run: LiveCommand,
    /// Its part of `watch`.
    pub watch: LiveCommand,
    /// Reads the running system, with the arguments of `watch`.
    pub read: fn(&ArgMatches, &mut Inputs) -> Result<Imported, Error>,
    /// The resources that a watch smooths.
    pub load: &'static [&'static str],
}

/// A system's part of one command.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct LiveCommand {
    /// Adds its flags and its help.
    pub add_args: fn(Command) -> Command,
    /// Makes the driver that those flags describe.
    pub driver: fn(&ArgMatches) -> Result<Box<dyn Driver>, Error>,
}

impl LiveCommand {
    const fn of<C: Connector>() -> Self {
        Self { add_args: C::augment_args, driver: |matches| parse::<C>(matches)?.driver() }
    }
}

#[derive(Clone, Copy)]
struct Export {
    add_args: fn(Command) -> Command,
    run: fn(&ArgMatches, &CheckedPlan) -> Result<Exported, Error>,
    file_prefixes: &'static [&'static str],
}

fn parse<A: Args>(matches: &ArgMatches) -> Result<A, Error> {
    A::from_arg_matches(matches).map_err(|error| Diagnostic::new(error.to_string()).into())
}

impl System {
    pub(crate) const fn new<I: Importer, E: Exporter>(name: &'static str) -> Self {
        let export = Export {
            add_args: E::augment_args,
            run: |matches, checked| parse::<E>(matches)?.export(checked),
            file_prefixes: E::FILE_PREFIXES,
        };
        Self { export: Ok(export), ..Self::without_export::<I>(name, "") }
    }

    pub(crate) const fn without_export<I: Importer>(name: &'static str, reason: &'static str) -> Self {
        Self {
            name,
            add_import_args: I::augment_args,
            import: |matches, inputs| parse::<I>(matches)?.import(inputs),
            export: Err(reason),
            objector: None,
            live: None,
        }
    }

    pub(crate) const fn with_driver<R: Connector, W: Watched>(self) -> Self {
        let read = |matches: &ArgMatches, inputs: &mut Inputs| parse::<W>(matches)?.import(inputs);
        Self {
            live: Some(Live { run: LiveCommand::of::<R>(), watch: LiveCommand::of::<W>(), read, load: W::LOAD }),
            ..self
        }
    }

    /// What it adds to `run` and `watch`, if it has a driver.
    pub fn live(&self) -> Option<&Live> {
        self.live.as_ref()
    }

    pub(crate) const fn with_objection(self, name: &'static str, objector: Objector) -> Self {
        Self { objector: Some((name, objector)), ..self }
    }

    /// Its name on the command line.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Its subcommand of `trimtab import`.
    pub fn import_command(&self) -> Command {
        (self.add_import_args)(Command::new(self.name))
    }

    /// Runs [that subcommand](Self::import_command).
    pub fn import(&self, matches: &ArgMatches, inputs: &mut Inputs) -> Result<Imported, Error> {
        (self.import)(matches, inputs)
    }

    /// Its subcommand of `trimtab export`, with only its own flags; or why it has none.
    pub fn export_command(&self) -> Result<Command, &'static str> {
        self.export.map(|export| (export.add_args)(Command::new(self.name)))
    }

    /// Runs [that subcommand](Self::export_command).
    pub fn export(&self, matches: &ArgMatches, checked: &CheckedPlan) -> Result<Exported, Error> {
        (self.export.map_err(Diagnostic::new)?.run)(matches, checked)
    }

    /// Whether a file is named like one that its export writes for some plans.
    pub fn may_have_written(&self, file: &str) -> bool {
        self.export.is_ok_and(|export| export.file_prefixes.iter().any(|prefix| file.starts_with(prefix)))
    }

    pub(crate) fn objection(&self, cluster: &Cluster, plan: &Plan) -> Option<(Name, String)> {
        self.objector.and_then(|(name, objector)| Some((name.into(), objector(cluster, plan)?)))
    }
}
