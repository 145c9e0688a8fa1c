use std::io::{self, Write};
use std::thread;
use std::time::Duration;

use trimtab_client::admin::call;
use trimtab_status::Event;

use crate::answer::Answer;
use crate::change::Notice;
use crate::failure::Failure;
use crate::output::{self, Format, Output};
use crate::remote::Remote;
use crate::render;
use crate::server_flags::ServerFlags;

const RETRY: Duration = Duration::from_millis(200);

/// Show what has happened lately, and who did it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Keep printing events as they happen. JSON is then one event a line
    #[arg(short, long)]
    follow: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    server: ServerFlags,
}

const EXAMPLES: &str = "\
Examples:
  trimtab events
  trimtab events --follow --format json | jq 'select(.kind == \"offline\")'";

impl Args {
    pub fn run(self) -> Result<Answer, Failure> {
        let mut remote = Remote::new(&self.server)?;
        let history = remote.send(&call::events(None))?;
        if self.follow {
            self.follow(&mut remote, history.events)?;
        } else if self.output.format == Format::Json {
            output::print_json(&history)?;
        } else {
            output::forgive_closed_pipe(self.print(&history.events))?;
        }
        Ok(Answer::Yes)
    }

    /// Outlasts a manager's restart, and ends when nothing reads it any more.
    fn follow(&self, remote: &mut Remote, mut events: Vec<Event>) -> Result<(), Failure> {
        let (mut since, mut notice) = (0, Notice::default());
        loop {
            if let unwritten @ Err(_) = self.print(&events) {
                return output::forgive_closed_pipe(unwritten);
            }
            since = events.last().map_or(since, |event| event.id);
            events.clear();
            match remote.send_once(&call::events(Some(since))) {
                Ok(answer) => {
                    notice.show(None);
                    events = answer.events;
                }
                Err(error) => {
                    notice.show_unreachable(error)?;
                    thread::sleep(RETRY);
                }
            }
        }
    }

    fn print(&self, events: &[Event]) -> io::Result<()> {
        let mut out = anstream::stdout().lock();
        events.iter().try_for_each(|event| match self.output.format {
            Format::Text => out.write_all(render::event(event).as_str().as_bytes()),
            Format::Json => writeln!(out, "{}", serde_json::to_string(event)?),
        })
    }
}
