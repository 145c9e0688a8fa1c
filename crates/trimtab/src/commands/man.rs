use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Command;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};
use itertools::Itertools;
use trimtab_api::destination;

use crate::answer::Answer;
use crate::failure::Failure;
use crate::output;

/// Print a man page, or write them all
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The command whose page to print [default: trimtab itself]
    #[arg(value_name = "COMMAND", conflicts_with = "folder")]
    words: Vec<String>,
    /// Write a page for every command into this folder, which is made if need be
    #[arg(short = 'o', long = "output", value_name = "DIR")]
    folder: Option<PathBuf>,
}

const EXAMPLES: &str = "\
Examples:
  trimtab man plan | man -l -              Read one page
  trimtab man -o ~/.local/share/man/man1   Install them all, for `man trimtab-plan`";

impl Args {
    pub fn run(self, root: Command) -> Result<Answer, Failure> {
        let mut root = root.disable_help_subcommand(true);
        root.build();
        if let Some(folder) = &self.folder {
            fs::create_dir_all(folder).map_err(|error| destination::cannot_write(folder, &error))?;
            write_all(&root, folder)?;
        } else {
            let command = self.words.iter().try_fold(&root, |command, word| command.find_subcommand(word));
            let unknown = || Failure::Usage(format!("there is no command `{}`", self.words.join(" ")));
            let command = command.ok_or_else(unknown)?;
            output::print_with(|out| write_page(command, out))?;
        }
        Ok(Answer::Yes)
    }
}

fn write_all(command: &Command, folder: &Path) -> Result<(), Failure> {
    destination::write(&folder.join(Man::new(command.clone()).get_filename()), |file| write_page(command, file))?;
    command
        .get_subcommands()
        .filter(|command| !command.is_hide_set())
        .try_for_each(|command| write_all(command, folder))
}

fn write_page(command: &Command, out: &mut dyn Write) -> io::Result<()> {
    // Left to itself, the generator would set the examples as running text.
    let man = Man::new(command.clone().after_help(None::<&str>).version(None::<&str>));
    man.source(concat!("trimtab ", env!("CARGO_PKG_VERSION"))).date("\"\"").render(out)?;
    let mut roff = Roff::new();
    for paragraph in command.get_after_help().map(ToString::to_string).iter().flat_map(|text| text.split("\n\n")) {
        let heading = paragraph.split_once(":\n").filter(|(heading, _)| heading.split(' ').count() <= 2);
        match heading {
            Some((heading, _)) => roff.control("SH", [heading.to_uppercase().as_str()]),
            None => roff.control("PP", []),
        };
        let lines = heading.map_or(paragraph, |(_, rest)| rest).lines();
        for (is_indented, lines) in &lines.chunk_by(|line| line.starts_with("  ")) {
            roff.control(if is_indented { "nf" } else { "fi" }, []);
            lines.for_each(|line| _ = roff.text([roman(line.strip_prefix("  ").unwrap_or(line))]));
        }
        roff.control("fi", []);
    }
    roff.to_writer(out)
}
