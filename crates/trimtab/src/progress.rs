//! A progress bar for long searches. It draws on standard error, and only if that is a terminal.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use trimtab_core::Progress;

/// A run that ends sooner shows no bar, which would only flicker.
const QUIET_START: Duration = Duration::from_millis(700);

pub struct Bar {
    bar: ProgressBar,
    start: Instant,
}

impl Bar {
    /// `hint` stands after the bar.
    pub fn new(start: Instant, hint: &str) -> Self {
        let style = ProgressStyle::with_template(&format!("{{msg:12}} {{bar:30}} {{percent:>3}}%  {hint}"));
        Self { bar: ProgressBar::no_length().with_style(style.expect("the template is valid")), start }
    }

    pub fn reporter(&self) -> impl Fn(Progress) + use<> {
        let (bar, start) = (self.bar.clone(), self.start);
        move |progress| {
            if !bar.is_hidden() && start.elapsed() > QUIET_START {
                bar.update(|state| {
                    state.set_len(progress.total as u64);
                    state.set_pos(progress.done as u64);
                });
                bar.set_message(progress.stage);
            }
        }
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
