//! The runner's clock, signals and progress, in a real process.

use std::collections::HashSet;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use signal_hook::consts::TERM_SIGNALS;
use trimtab_run::{Operator, Progress};

use crate::failure::Failure;
use crate::render;

/// Where there is no terminal for a bar, progress is a line every ten seconds. This tells whether one is due.
pub fn line_timer() -> impl FnMut() -> bool {
    let mut last = None::<Instant>;
    move || {
        let is_due = last.is_none_or(|time| time.elapsed() >= Duration::from_secs(10));
        if is_due {
            last = Some(Instant::now());
        }
        is_due
    }
}

pub struct Process<F> {
    start: Instant,
    interrupted: Arc<AtomicBool>,
    show: F,
}

impl<F: FnMut(&Progress)> Process<F> {
    /// From now on, a signal that would end the process interrupts it instead, so that it can put things back.
    pub fn new(show: F) -> Result<Self, Failure> {
        let interrupted = Arc::<AtomicBool>::default();
        #[cfg(unix)]
        let signals = TERM_SIGNALS.iter().chain(&[signal_hook::consts::SIGHUP]);
        #[cfg(not(unix))]
        let signals = TERM_SIGNALS.iter();
        for &signal in signals {
            let registered = signal_hook::flag::register(signal, interrupted.clone());
            registered.map_err(|error| Failure::Usage(format!("can't handle signals: {error}")))?;
        }
        Ok(Self { start: Instant::now(), interrupted, show })
    }
}

impl<F: FnMut(&Progress)> Operator for Process<F> {
    fn now(&self) -> Duration {
        self.start.elapsed()
    }

    fn wait(&mut self, time: Duration) {
        let (start, was_interrupted) = (Instant::now(), self.is_interrupted());
        while start.elapsed() < time && self.is_interrupted() == was_interrupted {
            thread::sleep(Duration::from_millis(50).min(time));
        }
    }

    fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }

    fn show(&mut self, progress: &Progress) {
        (self.show)(progress);
    }
}

/// Shows a run's progress on standard error: as a bar on a terminal, and otherwise in lines.
pub fn progress_display() -> impl FnMut(&Progress) {
    let style = ProgressStyle::with_template("{bar:20} {wide_msg}").expect("the template is valid");
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    let (mut told, mut is_line_due) = (HashSet::new(), line_timer());
    move |progress| {
        let waiting = progress.obstacle.as_ref().filter(|it| !it.is_final()).map(|it| format!("Holding back: {it}"));
        for line in progress.news.iter().cloned().chain(waiting.filter(|line| told.insert(line.clone()))) {
            let _ = bar.suspend(|| writeln!(anstream::stderr(), "{}.", render::Text::plain(line)));
        }
        let (done, all) = match progress.bytes {
            0 => (progress.done as u64, progress.changes as u64),
            bytes => (bytes - progress.bytes_left, bytes),
        };
        bar.set_length(all);
        bar.set_position(done);
        bar.set_message(render::run_progress(progress));
        if bar.is_hidden() && is_line_due() {
            let _ = writeln!(anstream::stderr(), "{}", render::run_progress(progress));
        }
    }
}
