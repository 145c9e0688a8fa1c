use std::io::Write;

use clap_complete::Shell;

use crate::answer::Answer;
use crate::failure::Failure;
use crate::output;

/// Print the script with which a shell completes commands and flags
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The shell to write it for
    shell: Shell,
}

const EXAMPLES: &str = "\
Examples:
  trimtab completions bash > ~/.local/share/bash-completion/completions/trimtab
  trimtab completions zsh > ~/.zfunc/_trimtab
  trimtab completions fish > ~/.config/fish/completions/trimtab.fish
  trimtab completions powershell >> $PROFILE";

impl Args {
    pub fn run(self, mut root: clap::Command) -> Result<Answer, Failure> {
        // The generator panics if a write fails, so it gets no pipe to write to.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut root, "trimtab", &mut script);
        output::print_with(|out| out.write_all(&script))?;
        Ok(Answer::Yes)
    }
}
