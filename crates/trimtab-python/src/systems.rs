//! From Python's keyword arguments to a system's own arguments of `import` and `export`.

use std::ffi::OsString;

use clap::{ArgMatches, Command};
use itertools::Itertools;
use trimtab_format::Diagnostic;
use trimtab_systems::{SYSTEMS, System};

use crate::error::Failure;

/// Each keyword, with one entry for each time that its flag is given. A switch has no value.
pub type Keywords = Vec<(String, Vec<Option<OsString>>)>;

pub fn named(name: &str) -> Result<&'static System, Failure> {
    SYSTEMS.iter().find(|system| system.name() == name).ok_or_else(|| {
        let help = format!("use one of {}", SYSTEMS.iter().map(System::name).format(", "));
        Diagnostic::new(format!("there is no system `{name}`")).help(&help).into()
    })
}

pub fn arguments(command: Command, keywords: Keywords, files: Vec<OsString>) -> Result<ArgMatches, Failure> {
    let known = command.get_arguments().filter_map(|it| it.get_long()).map(|it| it.replace('-', "_")).collect_vec();
    let mut words = Vec::new();
    for (keyword, values) in keywords {
        if !known.contains(&keyword) {
            let help = if known.is_empty() { "it has none".into() } else { format!("it has {}", known.join(", ")) };
            return Err(Diagnostic::new(format!("{} has no option `{keyword}`", command.get_name()))
                .help(&help)
                .into());
        }
        let flag = OsString::from(format!("--{}", keyword.replace('_', "-")));
        // With `=`, no value can be taken for a flag.
        words.extend(
            values.iter().map(|value| {
                [&flag].into_iter().chain(value).map(OsString::as_os_str).collect_vec().join("=".as_ref())
            }),
        );
    }
    let words = words.into_iter().chain(["--".into()]).chain(files);
    command.no_binary_name(true).try_get_matches_from(words).map_err(|error| {
        // The usage that follows the first paragraph is the command line's.
        let text = error.to_string();
        let cause = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
        Diagnostic::new(cause.split_whitespace().join(" ")).into()
    })
}
