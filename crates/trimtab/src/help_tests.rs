//! What `--help` promises.

use clap::CommandFactory;
use clap::error::ErrorKind;
use itertools::Itertools;

use crate::Command;

/// Every command that help lists, with the words that call it.
fn commands(command: &clap::Command, called: &str) -> Vec<(String, clap::Command)> {
    let listed = command.get_subcommands().filter(|below| !below.is_hide_set());
    let below = listed.flat_map(|below| commands(below, &format!("{called} {}", below.get_name())));
    [(called.to_owned(), command.clone())].into_iter().chain(below).collect()
}

/// The calls of trimtab among a command's examples, up to their remark, pipe or redirection.
fn examples(command: &clap::Command) -> Vec<String> {
    let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let help = help.split("\\\n").map(str::trim_start).join("");
    let lines = help.lines().filter_map(|line| line.strip_prefix("  ")?.split("  ").next());
    let calls = lines.flat_map(|line| line.split(['|', '&', '>', '<'])).map(str::trim);
    calls.filter(|call| call.starts_with("trimtab ")).map(String::from).collect()
}

/// As a shell splits it.
fn words(call: &str) -> Vec<&str> {
    let pieces = call.split(['\'', '"']).zip([false, true].into_iter().cycle());
    pieces
        .flat_map(|(piece, is_quoted)| if is_quoted { vec![piece] } else { piece.split_whitespace().collect() })
        .collect()
}

#[test]
fn every_command_has_examples_of_itself() {
    let commands = commands(&Command::command(), "trimtab").into_iter();
    let bare = commands.filter(|(called, command)| !examples(command).iter().any(|call| call.starts_with(called)));
    assert_eq!(Vec::from_iter(bare.map(|(called, _)| called)), [""; 0]);
}

#[test]
fn every_example_is_a_call_that_trimtab_takes() {
    for call in commands(&Command::command(), "trimtab").iter().flat_map(|(_, command)| examples(command)) {
        let error = Command::command().try_get_matches_from(words(&call)).err();
        let error = error.filter(|error| error.kind() != ErrorKind::DisplayHelp);
        assert_eq!(error.map(|error| error.to_string()), None, "{call}");
    }
}
