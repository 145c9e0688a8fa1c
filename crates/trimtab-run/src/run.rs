//! The runner: it looks, starts what is ready, and looks again.

use std::time::Duration;

use itertools::Itertools;
use trimtab_core::{CheckedPlan, Status};

use crate::estimate::simulate;
use crate::tracker::Tracker;
use crate::work::Work;
use crate::{Adapted, Change, Driver, Ending, Failure, Obstacle, Preview, Progress, Report};

const LEAST_PAUSE: Duration = Duration::from_millis(200);
/// One look may mix moments, so even a final obstacle must last this long.
const GRACE: Duration = Duration::from_secs(3);
/// How often it is tried to cancel, and to put settings back, a second apart.
const TRIES_TO_CANCEL: usize = 5;

/// Whoever a run is for.
pub trait Operator {
    /// The time since any fixed moment.
    fn now(&self) -> Duration;
    /// Lets time pass. It may return early if it is interrupted.
    fn wait(&mut self, time: Duration);
    /// Whether the run is to be cancelled.
    fn is_interrupted(&self) -> bool;
    /// It is called after each look.
    fn show(&mut self, progress: &Progress);
}

/// How to run a plan.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RunOptions {
    /// Undoes what of the plan has run.
    pub rollback: bool,
    /// Goes on although partitions that the plan leaves alone have moved.
    pub allow_drift: bool,
    /// Goes on although replicas that lag in the cluster file still do.
    pub allow_lagging: bool,
    /// How long to wait without progress.
    pub patience: Duration,
    /// No change starts that would take the bytes past this.
    pub most_bytes: Option<u64>,
    /// No change starts after so long.
    pub starts_for: Option<Duration>,
}

impl Default for RunOptions {
    fn default() -> Self {
        let (rollback, allow_drift, allow_lagging, most_bytes, starts_for) = Default::default();
        Self { rollback, allow_drift, allow_lagging, patience: Duration::from_secs(600), most_bytes, starts_for }
    }
}

/// One plan on one system.
pub struct Run<'a> {
    driver: &'a mut dyn Driver,
    options: RunOptions,
    tracker: Tracker,
    shortfalls: Vec<String>,
    warnings: Vec<String>,
    /// The changes that a rollback has no need to undo, and so doesn't count.
    uncounted: usize,
    progress: Progress,
    bytes_started: u64,
}

impl<'a> Run<'a> {
    /// Looks at the system, and changes nothing.
    pub fn new(checked: &CheckedPlan, driver: &'a mut dyn Driver, options: RunOptions) -> Result<Self, Failure> {
        refuse_unchecked(checked)?;
        let mut adapted = driver.adapt(checked)?;
        let unsafe_rest =
            |fault| Failure::Refused(format!("the plan is not safe as this system would run it: {fault}"));
        let mut work = Work::of(&checked.with_waves(&adapted.waves).map_err(unsafe_rest)?);
        if options.rollback {
            work.reverse();
            adapted.shortfalls.clear();
        } else if checked.findings().status != Status::Ok {
            adapted.shortfalls.push("the plan is partial: it leaves a replica unplaced, or a hard rule broken".into());
        }
        let mut tracker = Tracker::new(work);
        let planned_sizes = tracker.work.changes.iter().map(Change::bytes).collect_vec();
        let obstacle = tracker.update(driver.observe()?, &options);
        let obstacle = obstacle.or_else(|| Tracker::absent_target(&tracker.observation, tracker.left()));
        let obstacle = obstacle.or_else(|| first_objection(&tracker, driver));
        adapted.warnings.extend(tracker.observation.warnings.iter().cloned());
        adapted.warnings.extend(growth(&planned_sizes, &tracker.work.changes));
        let uncounted = if options.rollback { tracker.queue.done() } else { 0 };
        let time_left = driver.rate_limit().map(|rate| simulate(&tracker.work, tracker.queue.clone(), rate));
        let progress = Progress { bytes: tracker.bytes_left(), time_left, obstacle, ..Progress::default() };
        let Adapted { shortfalls, warnings, .. } = adapted;
        let mut run = Self { driver, options, tracker, shortfalls, warnings, uncounted, progress, bytes_started: 0 };
        run.count();
        Ok(run)
    }

    /// What [`execute`](Self::execute) would do.
    pub fn preview(&self) -> Preview {
        Preview {
            progress: self.progress.clone(),
            left: self.tracker.left().cloned().collect(),
            unsettled: self.tracker.settling().len(),
            closes: self.tracker.left_open(),
            has_leftovers: self.tracker.observation.has_leftovers,
            shortfalls: self.shortfalls(),
            warnings: self.warnings.clone(),
            rate_limit: self.driver.rate_limit(),
            acts: self.ending_at_once().is_none(),
        }
    }

    /// Carries the plan out. However it ends, what is still running is cancelled, and settings are put back. An error
    /// means that nothing was changed.
    pub fn execute(mut self, operator: &mut dyn Operator) -> Result<Report, Failure> {
        let mut failures = Vec::new();
        let ending = match self.ending_at_once() {
            Some(ending) => ending,
            None => {
                self.driver.claim()?;
                let ending = self.carry_on(operator);
                if let Ending::Stopped(obstacle) = &ending {
                    self.progress.obstacle = Some(obstacle.clone());
                }
                let mut shown = self.progress.clone();
                shown.news = self.driver.news();
                shown.news.extend(
                    matches!(ending, Ending::Interrupted).then(|| "Stopping, and putting settings back".into()),
                );
                operator.show(&shown);
                let running = self.tracker.queue.running(&self.tracker.work);
                if !running.is_empty() {
                    failures.extend(insist(operator, &mut shown, || self.driver.cancel(&running)).err());
                }
                failures.extend(insist(operator, &mut shown, || self.driver.release()).err());
                ending
            }
        };
        let Self { progress, bytes_started, tracker, .. } = self;
        Ok(Report { ending, progress, bytes_started, deleted: tracker.deleted.into_iter().collect(), failures })
    }

    /// The ending, if there is nothing to change on the way to it.
    fn ending_at_once(&self) -> Option<Ending> {
        if self.tracker.observation.has_idle_leftovers() || self.progress.running > 0 {
            return None;
        }
        match self.progress.obstacle.clone().filter(Obstacle::is_final) {
            Some(obstacle) => Some(Ending::Stopped(obstacle)),
            None => self.verdict().filter(|_| self.tracker.left_open().is_empty()),
        }
    }

    fn shortfalls(&self) -> Vec<String> {
        self.shortfalls
            .iter()
            .chain(&self.tracker.observation.shortfalls)
            .cloned()
            .chain(self.tracker.still_held())
            .collect()
    }

    /// Whether the goal is reached, once there is nothing left to do.
    fn verdict(&self) -> Option<Ending> {
        (self.tracker.is_done() && self.tracker.settling().is_empty() && !self.tracker.awaits_a_leader()).then(|| {
            let shortfalls = self.shortfalls();
            if shortfalls.is_empty() { Ending::Reached } else { Ending::FallsShort(shortfalls) }
        })
    }

    fn carry_on(&mut self, operator: &mut dyn Operator) -> Ending {
        let (start, estimate) = (operator.now(), self.progress.time_left);
        let (mut last_progress, mut final_since, mut least_left) = (start, None, u64::MAX);
        while !operator.is_interrupted() {
            let (now, counts) = (operator.now(), (self.progress.done, self.progress.running));
            let may_start = self.options.starts_for.is_none_or(|time| now - start < time);
            match self.take_turn(may_start) {
                Ok(Some(ending)) => return ending,
                Ok(None) => {}
                Err(failure @ Failure::Refused(_)) => return Ending::Stopped(Obstacle::Failure(failure)),
                Err(failure) => self.progress.obstacle = Some(Obstacle::Failure(failure)),
            }
            self.progress.time_left = self.time_left(now - start, estimate);
            operator.show(&Progress { news: self.driver.news(), ..self.progress.clone() });

            // The sizes of changes that wait may grow faster than others are copied.
            let left = self.tracker.bytes_in_flight();
            if (self.progress.done, self.progress.running) != counts || left < least_left {
                (last_progress, least_left) = (now, left);
            }
            let is_final = self.progress.obstacle.as_ref().is_some_and(Obstacle::is_final);
            final_since = final_since.or(Some(now)).filter(|_| is_final);
            if final_since.is_some_and(|since| now - since >= GRACE) || now - last_progress > self.options.patience {
                return Ending::Stopped(self.cause_of_stop());
            }
            // A large cluster is not kept busy with being looked at.
            operator.wait(LEAST_PAUSE.max((operator.now() - now).min(GRACE) * 2));
        }
        Ending::Interrupted
    }

    /// Looks at the system once, and acts on that. Gives the ending if it has come.
    fn take_turn(&mut self, may_start: bool) -> Result<Option<Ending>, Failure> {
        self.progress.obstacle = self.tracker.update(self.driver.observe()?, &self.options);
        self.count();
        if self.progress.obstacle.as_ref().is_some_and(Obstacle::is_final) {
            return Ok(None);
        }
        if let hosts @ [_, ..] = &self.tracker.left_open()[..] {
            self.driver.close(hosts)?;
        }
        if self.tracker.is_done() {
            let verdict = self.verdict();
            if verdict.is_none() {
                self.driver.advance(&self.tracker.settling().iter().collect_vec())?;
            }
            return Ok(verdict);
        }
        if may_start && self.progress.obstacle.is_none() {
            self.progress.obstacle = self.start_ready();
            self.count();
        }
        if self.progress.running == 0 && (self.progress.obstacle.is_none() || !may_start) {
            return Ok(Some(Ending::Paused));
        }
        self.driver.advance(&self.tracker.queue.running(&self.tracker.work)).map(|()| None)
    }

    /// Gives the first reason for which a change that was ready has not started.
    fn start_ready(&mut self) -> Option<Obstacle> {
        let (Tracker { work, queue, observation, .. }, mut first) = (&mut self.tracker, None);
        queue.start_ready(work, |changes, running| {
            let bytes = changes.iter().map(|change| change.bytes()).fold(self.bytes_started, u64::saturating_add);
            if self.options.most_bytes.is_some_and(|most| bytes > most) {
                return false;
            }
            let objection =
                || changes.iter().find_map(|it| self.driver.objection(it, running)).map(Obstacle::Objection);
            let obstacle = Tracker::absent_target(observation, changes.iter().copied()).or_else(objection);
            let starts = obstacle.is_none();
            self.bytes_started = if starts { bytes } else { self.bytes_started };
            first = first.take().or(obstacle);
            starts
        });
        first
    }

    fn count(&mut self) {
        let (Tracker { work, queue, .. }, progress) = (&self.tracker, &mut self.progress);
        progress.changes = work.changes.len() - self.uncounted;
        (progress.done, progress.running) = (queue.done().saturating_sub(self.uncounted), queue.running(work).len());
        progress.bytes_left = self.tracker.bytes_left();
        progress.bytes = progress.bytes.max(progress.bytes_left);
    }

    /// By the first estimate, until enough has been copied to go by the real pace.
    fn time_left(&self, elapsed: Duration, estimate: Option<Duration>) -> Option<Duration> {
        let share_left = self.progress.bytes_left as f64 / self.progress.bytes.max(1) as f64;
        let total = match estimate {
            _ if self.progress.bytes > 0 && share_left < 0.9 && elapsed > GRACE => {
                elapsed.as_secs_f64() / (1.0 - share_left)
            }
            estimate => estimate?.as_secs_f64(),
        };
        Duration::try_from_secs_f64(total * share_left).ok()
    }

    /// What a running change waits for comes before an objection to starting another, which it may well cause.
    fn cause_of_stop(&self) -> Obstacle {
        let (running, obstacle) = (self.tracker.queue.running(&self.tracker.work), self.progress.obstacle.clone());
        let awaited = || running.iter().find_map(|change| self.driver.awaited(change)).map(Obstacle::Objection);
        if let Some(cause) = obstacle.clone().filter(Obstacle::is_final).or_else(awaited).or(obstacle) {
            return cause;
        }
        let first = running.into_iter().cloned().chain(self.tracker.settling()).next();
        Obstacle::Stalled(first.expect("a turn with no ending and no obstacle has something running").partition)
    }
}

/// The driver's objection to a change that could otherwise start at once.
fn first_objection(Tracker { work, queue, .. }: &Tracker, driver: &dyn Driver) -> Option<Obstacle> {
    let mut first = None;
    queue.clone().start_ready(work, |changes, running| {
        first = first.take().or_else(|| changes.iter().find_map(|change| driver.objection(change, running)));
        false
    });
    first.map(Obstacle::Objection)
}

/// Says so if the partitions have grown so much that the plan's figures no longer hold.
fn growth(planned: &[u64], changes: &[Change]) -> Option<String> {
    let planned: f64 = planned.iter().map(|&bytes| bytes as f64).sum();
    let factor = changes.iter().map(|change| change.bytes() as f64).sum::<f64>() / planned;
    (planned > 0.0 && factor > 1.2)
        .then(|| format!("the partitions that move are {factor:.1} times as large as at the import"))
}

fn refuse_unchecked(checked: &CheckedPlan) -> Result<(), Failure> {
    if !checked.plan().unordered_steps.is_empty() {
        return Err(Failure::Refused(
            "the plan is only an end state, with no safe order. Plan again without --no-waves".into(),
        ));
    }
    let Some((fact, message)) = checked.unchecked().first_key_value().filter(|_| !checked.waves().is_empty()) else {
        return Ok(());
    };
    let facts = checked.unchecked().keys().format(",");
    Err(Failure::Refused(format!(
        "the plan is not checked for {fact}: {message}. Then plan again; or to take that risk, pass --accept-unchecked {facts}"
    )))
}

fn insist(
    operator: &mut dyn Operator,
    shown: &mut Progress,
    mut call: impl FnMut() -> Result<(), Failure>,
) -> Result<(), Failure> {
    for tries in 1..TRIES_TO_CANCEL {
        match call() {
            Err(Failure::Temporary(cause)) => {
                shown.news = Vec::from_iter((tries == 1).then(|| format!("Still trying: {cause}")));
                operator.show(shown);
                operator.wait(Duration::from_secs(1));
            }
            outcome => return outcome,
        }
    }
    call()
}
