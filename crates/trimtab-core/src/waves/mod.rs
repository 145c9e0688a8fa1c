//! From the assignment that was found to a better one, in waves that are each safe.
//!
//! The scheduler acts the plan out on the [`State`]. A step under way holds its room at once and frees its old
//! room only when the wave ends, and the rules say which steps must wait.

mod affinities;
mod at_once;
mod detour;
mod pairing;
mod precedence;
mod queues;

use affinities::BusyAffinities;
use precedence::Precedence;
use queues::Queues;

use crate::model::{Amount, DeviceSet, HostId, PartitionId, ReplicaId, Table};
use crate::placement::{Placement, Score, Spot};
use crate::state::{Mark, State};
use crate::{HostState, ReplicaState};

/// A step, by id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ScheduledStep {
    pub partition: PartitionId,
    pub action: Action,
    /// The host that it acts on; for a move, the target.
    pub host: HostId,
    /// The replica's devices before the step, and after it.
    pub devices: [DeviceSet; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Add,
    Move { from: HostId },
    Drop,
    Lead,
    Resize,
    Activate,
}

impl ScheduledStep {
    pub fn is_move(&self) -> bool {
        matches!(self.action, Action::Move { .. })
    }

    /// The host whose replica it changes.
    pub fn source(&self) -> HostId {
        if let Action::Move { from } = self.action { from } else { self.host }
    }
}

pub(crate) type Waves = Vec<Vec<ScheduledStep>>;

#[derive(Default)]
pub(crate) struct Schedule {
    pub waves: Waves,
    /// The replicas for which there is no safe order.
    pub stuck: Vec<ReplicaId>,
    /// The replicas that go by way of a third host, once for each time.
    pub detoured: Vec<ReplicaId>,
    pub detour_cost: Amount,
    /// The most that the detours add under the goal `cost`.
    pub detour_price: Amount,
}

impl Schedule {
    /// A score with the detours added.
    pub fn charged_to(&self, score: Score) -> Score {
        let detours = self.detoured.len() as i64;
        let (move_cost, goal) = (self.detour_cost, self.detour_price);
        score + Score { moves: detours, steps: detours, move_cost, goal, ..Score::default() }
    }
}

/// Schedules all that has changed. The state is left where the waves lead, which is short of where it was if any
/// replica is stuck.
pub(crate) fn schedule(state: &mut State) -> Schedule {
    affinities::keep_in_own_domains(state);
    let changed: Vec<_> = state.changes_since(Mark::START).into_iter().map(|(replica, _)| replica).collect();
    if let Some(wave) = births(&state.placement, &changed) {
        return Schedule { waves: [wave].into_iter().filter(|wave| !wave.is_empty()).collect(), ..Schedule::default() };
    }
    let target = state.spots().clone();
    if changed.len() > SHORT_PLAN || target.len() > SHORT_PLAN * SHORT_PLAN {
        return act_out(state, target, &changed, None);
    }
    // Which replica steps aside first, and where to, decides how many more must. A short plan can try them all.
    let mut best = act_out(state, target.clone(), &changed, None);
    let mut reached = state.outcome_since(Mark::START);
    for passed_over in 0..SHORT_PLAN {
        if best.stuck.is_empty() && best.detoured.len() <= usize::from(passed_over > 2) {
            break;
        }
        let other = act_out(state, target.clone(), &changed, Some(passed_over));
        let is_exhausted = other.detoured.is_empty();
        if (other.stuck.len(), other.detour_cost) < (best.stuck.len(), best.detour_cost) {
            (best, reached) = (other, state.outcome_since(Mark::START));
        }
        if is_exhausted {
            break;
        }
    }
    if state.outcome_since(Mark::START) != reached {
        state.rollback(Mark::START);
        state.set_all(&reached);
    }
    best
}

const SHORT_PLAN: usize = 12;

/// One try. A retry keeps the room of adds free for detours, and passes over so many of the first that it finds.
fn act_out(
    state: &mut State,
    mut target: Table<ReplicaId, Spot>,
    changed: &[ReplicaId],
    retry: Option<usize>,
) -> Schedule {
    state.rollback(Mark::START);
    pairing::pair_up(state, &mut target, changed);
    let queues = Queues::new(&state.placement, &target, changed);
    let precedence = Precedence::new(&state.placement, &target, changed, retry.is_some());
    let (passed_over, wave, schedule) = (retry.unwrap_or(0), Wave::default(), Schedule::default());
    let mut scheduler = Scheduler { state, target, queues, precedence, passed_over, wave, schedule };
    while scheduler.run_wave() {}
    scheduler.schedule.stuck = scheduler.queues.pending();
    scheduler.schedule
}

/// The one wave of a plan that only starts new partitions. It frees nothing and copies nothing, so what is safe at
/// its end is safe throughout.
fn births(placement: &Placement, changed: &[ReplicaId]) -> Option<Vec<ScheduledStep>> {
    let is_new = |&replica: &ReplicaId| !placement.origins_of(placement.partition(replica))[0].is_placed();
    changed.iter().all(is_new).then(|| {
        let mut leaders_first = changed.to_vec();
        leaders_first.sort_by_key(|&replica| (placement.partition(replica), !placement.spots[replica].leads));
        let add = |replica| ScheduledStep {
            partition: placement.partition(replica),
            action: Action::Add,
            host: placement.spots[replica].host,
            devices: [DeviceSet::NONE, placement.spots[replica].devices],
        };
        leaders_first.into_iter().map(add).collect()
    })
}

/// A replica's next step toward `target`, and its spot after it.
fn next_step(placement: &Placement, replica: ReplicaId, target: Spot) -> Option<(Action, Spot)> {
    let now = placement.spots[replica];
    let renewed = || Spot { devices: target.devices, ..placement.spot_on(replica, target.host) };
    match (now.is_placed(), target.is_placed()) {
        (false, false) => None,
        (false, true) => Some((Action::Add, renewed())),
        (true, false) => Some((Action::Drop, target)),
        _ if !target.is_at(now) => Some((Action::Move { from: now.host }, renewed())),
        _ if now.active != target.active => Some((Action::Activate, renewed())),
        _ if now.size != target.size => Some((Action::Resize, renewed())),
        _ => (target.leads && !now.leads).then_some((Action::Lead, target)),
    }
}

/// The hosts that a step counts against in the throttle: none unless it copies.
fn copying_hosts(placement: &Placement, replica: ReplicaId, action: Action, to: HostId) -> [Option<HostId>; 2] {
    match action {
        Action::Move { from } => {
            [Some(to), Some(from).filter(|&from| from != to && placement.model.state(from) != HostState::Down)]
        }
        Action::Add if placement.origins_of(placement.partition(replica)).iter().any(|origin| origin.active) => {
            [Some(to), None]
        }
        _ => [None; 2],
    }
}

struct Scheduler<'a> {
    state: &'a mut State,
    target: Table<ReplicaId, Spot>,
    queues: Queues,
    precedence: Precedence,
    /// How many more detours to pass over.
    passed_over: usize,
    wave: Wave,
    schedule: Schedule,
}

/// The wave being filled.
#[derive(Default)]
struct Wave {
    scheduled_steps: Vec<ScheduledStep>,
    /// The steps that take effect when it ends. Adds free nothing, and take effect at once.
    under_way: Vec<(ReplicaId, Action, Spot)>,
    added: Vec<ReplicaId>,
    /// Whether each partition that has a step has only adds.
    busy: rustc_hash::FxHashMap<PartitionId, bool>,
    busy_affinities: BusyAffinities,
    copies_by_host: rustc_hash::FxHashMap<HostId, u32>,
    copies: u32,
}

impl Scheduler<'_> {
    /// Whether there was anything that could be done.
    fn run_wave(&mut self) -> bool {
        self.start_what_can();
        if self.wave.scheduled_steps.is_empty() && !self.precedence.is_empty() {
            // Those that were let go first wait for more than room, so perhaps for the very steps that yielded.
            self.take_detours();
            if self.wave.scheduled_steps.is_empty() {
                self.precedence = Precedence::default();
                self.start_what_can();
            }
        }
        if self.wave.scheduled_steps.is_empty() {
            self.take_detours();
        }
        let Wave { mut scheduled_steps, under_way, added, .. } = std::mem::take(&mut self.wave);
        for &(replica, _, to) in &under_way {
            self.state.hold_room(replica, to, -1);
        }
        for &(replica, action, to) in &under_way {
            if action == Action::Lead { self.state.lead(replica) } else { self.state.set(replica, to) }
        }
        for replica in under_way.iter().map(|&(replica, ..)| replica).chain(added) {
            self.queues.enqueue(&self.state.placement, replica, self.target[replica]);
        }
        scheduled_steps.sort_by_key(|scheduled| scheduled.partition);
        let is_any = !scheduled_steps.is_empty();
        self.schedule.waves.extend(is_any.then_some(scheduled_steps));
        is_any
    }

    fn start_what_can(&mut self) {
        let mut queues = std::mem::take(&mut self.queues);
        queues.offer(self);
        self.queues = queues;
    }

    fn is_saturated(&self, host: HostId) -> bool {
        let throttle = self.state.model().policy.throttle;
        let is_full = throttle.per_wave.is_some_and(|most| self.wave.copies >= most)
            || self.wave.copies_by_host.get(&host).is_some_and(|&copies| copies >= throttle.per_host);
        is_full && !self.state.rules.end_state_only
    }

    /// Starts a replica's next step if that is safe. Returns whether it need wait no longer.
    fn advance(&mut self, replica: ReplicaId) -> bool {
        let step = next_step(&self.state.placement, replica, self.target[replica]);
        step.is_none_or(|(action, to)| match (action, self.state.placement.workload(replica).moves_with) {
            (Action::Move { .. }, Some(group)) => self.start_at_once(group),
            _ => !self.precedence.must_yield(replica, action, to.host) && self.start(replica, action, to),
        })
    }

    fn may_start(&self, replica: ReplicaId, action: Action, to: Spot) -> bool {
        let mut copying = copying_hosts(&self.state.placement, replica, action, to.host).into_iter().flatten();
        !copying.any(|host| self.is_saturated(host)) && self.is_safe(replica, action, to)
    }

    fn is_safe(&self, replica: ReplicaId, action: Action, to: Spot) -> bool {
        let placement = &self.state.placement;
        let is_busy = |&only_adds: &bool| !only_adds || action != Action::Add;
        if self.wave.busy.get(&placement.partition(replica)).is_some_and(is_busy)
            || !self.wave.busy_affinities.allow(placement, replica, action, to)
        {
            return false;
        }
        // The first to start leads, so the others wait for the one that should, unless it needs their data.
        let leads_too_early = to.leads && !placement.spots[replica].active && !self.target[replica].leads;
        let is_unfit = match action {
            Action::Lead => !placement.is_live(replica, placement.spots[replica]),
            _ => leads_too_early && placement.found(replica).state != ReplicaState::Inactive,
        };
        !is_unfit && self.state.rules.blockers(placement, replica, to, &self.target).next().is_none()
    }

    fn start(&mut self, replica: ReplicaId, action: Action, to: Spot) -> bool {
        self.may_start(replica, action, to).then(|| self.add_to_wave(replica, action, to)).is_some()
    }

    fn add_to_wave(&mut self, replica: ReplicaId, action: Action, to: Spot) {
        let placement = &self.state.placement;
        let (partition, copying) = (placement.partition(replica), copying_hosts(placement, replica, action, to.host));
        let host = if action == Action::Drop { placement.spots[replica].host } else { to.host };
        let devices = [placement.spots[replica].devices, to.devices];
        self.wave.scheduled_steps.push(ScheduledStep { partition, action, host, devices });
        self.precedence.release(replica, self.target[replica].host);
        self.wave.busy.insert(partition, action == Action::Add);
        self.wave.busy_affinities.add(placement, replica, action, to);
        self.wave.copies += u32::from(copying[0].is_some());
        copying.into_iter().flatten().for_each(|host| *self.wave.copies_by_host.entry(host).or_default() += 1);
        if action == Action::Add {
            self.state.set(replica, to);
            self.wave.added.push(replica);
        } else {
            self.state.hold_room(replica, to, 1);
            self.wave.under_way.push((replica, action, to));
        }
    }
}
