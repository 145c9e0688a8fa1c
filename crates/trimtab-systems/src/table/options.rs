//! What the user says where the files leave doubt.

use trimtab_format::{Diagnostic, Error};

use super::numbers::Unit;
use super::vocabulary::{Kind, Role, key};
use crate::common::HostOptions;

/// Settles what the files don't. Errors call each field by its flag in `trimtab import table`.
///
/// A `HEADER` that starts with `hosts.` or `replicas.` applies to that table alone.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ImportOptions {
    /// The files or sheets that list hosts. If there are none, headers and names tell.
    pub host_tables: Vec<String>,
    /// The same for replicas.
    pub replica_tables: Vec<String>,
    /// Each is `HEADER=ROLE`.
    pub columns: Vec<String>,
    /// Each is `HEADER` or `HEADER=NAME`: a column that holds a resource.
    pub resources: Vec<String>,
    /// Each is `HEADER=UNIT` or `RESOURCE=UNIT`.
    pub units: Vec<String>,
    /// What `1,024` and `1.024` mean.
    pub decimal: Option<DecimalMark>,
    /// That of text with no byte-order mark, such as `shift_jis`.
    pub encoding: Option<String>,
    /// What the tables don't tell of the hosts.
    pub hosts: HostOptions,
    /// How many virtual CPUs a core may carry.
    pub cpu_ratio: Option<f64>,
    /// Whether a replica restarts elsewhere when its host is down.
    pub shared_storage: bool,
    /// Whether a host that only a replica names is taken to be offline, and not a mistake.
    pub add_missing_hosts: bool,
}

/// What stands before a number's fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DecimalMark {
    /// `1,024.5`
    Point,
    /// `1.024,5`
    Comma,
}

/// The options, with their text parsed.
pub(super) struct Choices<'a> {
    pub options: &'a ImportOptions,
    pub roles: Vec<Choice<Role>>,
    pub units: Vec<Choice<Unit>>,
}

/// What one flag says of a column.
pub(super) struct Choice<T> {
    /// As it was typed.
    pub flag: String,
    kind: Option<Kind>,
    key: String,
    pub value: T,
}

impl<'a> Choices<'a> {
    pub fn new(options: &'a ImportOptions) -> Result<Self, Error> {
        if let Some(ratio) = options.cpu_ratio.filter(|ratio| !(0.001..=1000.0).contains(ratio)) {
            return Err(Diagnostic::new(format!("--cpu-ratio {ratio}: expected a number from 0.001 to 1000")).into());
        }
        let roles_help = format!("write HEADER=ROLE, where the role is one of {}", Role::words());
        let columns = options.columns.iter().map(|text| Choice::new("--column", text, &roles_help, Role::named));
        let resources = options.resources.iter().map(|text| {
            let (header, name) = text.rsplit_once('=').unwrap_or((text, ""));
            Ok(Choice::of(format!("--resource {text}"), header, Role::Resource(name.trim().into())))
        });
        let units_help = "write HEADER=UNIT, with a unit such as B, MB, MiB, GB, GiB, TiB or milli";
        let units = options.units.iter().map(|text| Choice::new("--unit", text, units_help, Unit::named));
        let roles = columns.chain(resources).collect::<Result<_, _>>()?;
        Ok(Self { options, roles, units: units.collect::<Result<_, _>>()? })
    }

    pub fn tables(&self, kind: Kind) -> &[String] {
        match kind {
            Kind::Hosts => &self.options.host_tables,
            Kind::Replicas => &self.options.replica_tables,
        }
    }

    pub fn role(&self, kind: Kind, key: &str) -> Option<&Role> {
        last(&self.roles, kind, key)
    }

    pub fn unit(&self, kind: Kind, key: &str) -> Option<Unit> {
        last(&self.units, kind, key).copied()
    }
}

fn last<'a, T>(choices: &'a [Choice<T>], kind: Kind, key: &str) -> Option<&'a T> {
    choices.iter().rfind(|choice| choice.is_about(kind, key)).map(|choice| &choice.value)
}

impl<T> Choice<T> {
    fn new(flag: &str, text: &str, help: &str, parse: fn(&str) -> Option<T>) -> Result<Self, Error> {
        let flag = format!("{flag} {text}");
        match text.rsplit_once('=').and_then(|(header, value)| Some((header, parse(value.trim())?))) {
            Some((header, value)) => Ok(Self::of(flag, header, value)),
            None => Err(Diagnostic::new(format!("can't make sense of {flag}")).help(help).into()),
        }
    }

    fn of(flag: String, header: &str, value: T) -> Self {
        let scoped = |kind: Kind| Some((Some(kind), header.strip_prefix(kind.as_str())?.strip_prefix('.')?));
        let (kind, header) = Kind::ALL.into_iter().find_map(scoped).unwrap_or((None, header));
        Self { flag, kind, key: key(header), value }
    }

    pub fn is_about(&self, kind: Kind, key: &str) -> bool {
        self.key == key && self.kind.is_none_or(|own| own == kind)
    }
}
