//! Whether one manager's logic keeps up with a very large cluster that loses a zone.
//!
//! The real state machines run in one thread, with no network and no store. Simulated time passes no faster than the
//! manager works, so one that fell behind would lose its hosts' leases.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Args;
use trimtab_control::agent::{self, Agent};
use trimtab_control::manager::{Command, Config, Manager, Now, Planned, Purpose, Request, TICK};
use trimtab_control::wire::Session;
use trimtab_control::{Key, Moment};
use trimtab_format::Source;

const ZONES: usize = 5;
const COPY_TIME: Duration = Duration::from_secs(2);
const HEADER: &str = "\
| Phase | Simulated | Manager busy | Share of a core | Longest turn | Planning | Writes |
|---|--:|--:|--:|--:|--:|--:|";

#[derive(Args)]
pub struct ZoneLoss {
    /// The hosts of the cluster. It has a hundred replicas for each.
    #[arg(long, default_value_t = 10_000, value_name = "N", value_parser = clap::value_parser!(u32).range(15..=50_000))]
    hosts: u32,
}

struct Fleet {
    manager: Manager,
    /// `None` once its zone is lost.
    agents: Vec<Option<Agent>>,
    now: Moment,
    copies: VecDeque<(Moment, usize, Key)>,
    planned: Option<(Moment, Planned)>,
    /// The hosts that were judged offline though they ran.
    misjudged: usize,
    spent: Spent,
}

#[derive(Default)]
struct Spent {
    busy: Duration,
    longest: Duration,
    planning: Duration,
    writes: usize,
}

impl ZoneLoss {
    pub fn run(&self) -> Result<()> {
        let hosts = self.hosts as usize;
        let mut fleet = Fleet::new(hosts)?;
        writeln!(io::stdout(), "{hosts} hosts in {ZONES} zones, and {} replicas.\n\n{HEADER}", hosts * 100 / 3 * 3)?;
        let has_converged = |fleet: &Fleet| fleet.manager.progress().converged;
        let count =
            |fleet: &Fleet, state: &str| fleet.manager.progress().hosts_by_state.get(state).copied().unwrap_or(0);
        fleet.phase("Agents join", |fleet| count(fleet, "active") == hosts && has_converged(fleet))?;
        fleet.apply(hosts * 100 / 3)?;
        fleet.phase("From cold", has_converged)?;
        let rested = fleet.now + Duration::from_secs(10);
        fleet.phase("At rest", |fleet| fleet.now >= rested)?;

        fleet.agents.iter_mut().step_by(ZONES).for_each(|agent| *agent = None);
        let lost = hosts.div_ceil(ZONES);
        fleet.phase("Zone lost, until leaders have moved", |fleet| {
            count(fleet, "offline") == lost && has_converged(fleet)
        })?;
        fleet.command(Command::Down("zone=0".into()))?;
        fleet.phase("Zone down, until replicas are made anew", has_converged)?;
        ensure!(!fleet.manager.progress().partial, "some replicas were not made anew");
        Ok(writeln!(io::stdout(), "\nRunning hosts that lost their lease: {}.", fleet.misjudged)?)
    }
}

impl Fleet {
    fn new(hosts: usize) -> Result<Self> {
        let agent = |index: usize| {
            let mut config = agent::Config::new(index.to_string());
            config.registration.capacity.insert("disk".into(), "2000".into());
            config.registration.labels.insert("zone".into(), (index % ZONES).to_string());
            config.registration.endpoint = Some(format!("host-{index}.example:7000"));
            Some(Agent::new(config, Session::new(index as u64, 1, 1), []))
        };
        let (now, copies, planned, misjudged, spent) = Default::default();
        let manager = Manager::start(Config::default(), [], Now::default())?;
        Ok(Self { manager, agents: (0..hosts).map(agent).collect(), now, copies, planned, misjudged, spent })
    }

    fn apply(&mut self, partitions: usize) -> Result<()> {
        let workload =
            format!("name: kv, partitions: {partitions}, replicas: 3, leader: true, resources: {{disk: 10}}");
        let file = Source::new("kv.yaml", format!("workloads: [{{{workload}, spread: [{{by: zone}}]}}]"))?;
        let review = self
            .manager
            .state_copy(self.time())
            .review(&[file], Purpose::Apply { allow_delete: false, allow_repartition: false })?;
        self.command(Command::Apply(Box::new(review)))
    }

    fn command(&mut self, command: Command) -> Result<()> {
        self.timed(|manager, now| manager.command(Request::new("bench", None, command), now))?;
        Ok(())
    }

    fn time(&self) -> Now {
        Now::new(self.now, self.now)
    }

    fn timed<T>(&mut self, work: impl FnOnce(&mut Manager, Now) -> T) -> T {
        let (start, now) = (Instant::now(), self.time());
        let result = work(&mut self.manager, now);
        let took = start.elapsed();
        self.now += took;
        self.spent.busy += took;
        self.spent.longest = self.spent.longest.max(took);
        result
    }

    fn phase(&mut self, name: &str, is_over: impl Fn(&Self) -> bool) -> Result<()> {
        let start = self.now;
        while !is_over(self) {
            ensure!(self.now - start < Duration::from_secs(1200), "{name} never ended: {:?}", self.manager.progress());
            let next = self.now + TICK / 2;
            if !self.turn() {
                self.now = self.now.max(next);
            }
        }
        let (Spent { busy, longest, planning, writes }, took) = (std::mem::take(&mut self.spent), self.now - start);
        let [took_s, busy_s, planning_s] = [took, busy, planning].map(|time| format!("{:.1} s", time.as_secs_f64()));
        let (share, longest) = (100.0 * busy.div_duration_f64(took), longest.as_millis());
        Ok(writeln!(
            io::stdout(),
            "| {name} | {took_s} | {busy_s} | {share:.0}% | {longest} ms | {planning_s} | {writes} |"
        )?)
    }

    /// Lets every agent speak, and then the manager. Returns whether that has more to do at once.
    fn turn(&mut self) -> bool {
        let heartbeats = self.run_agents();
        let planned = self.planned.take_if(|(ready, _)| *ready <= self.now);
        let effects = self.timed(|manager, now| {
            heartbeats.into_iter().for_each(|(index, heartbeat)| manager.heard(index as u64, heartbeat, now));
            planned.into_iter().for_each(|(_, planned)| manager.planned(planned));
            manager.effects(now)
        });
        self.spent.writes += effects.writes.len();
        let offline = effects.events.iter().filter(|event| event.kind == "offline");
        let offline = offline.filter_map(|event| event.host.as_ref()?.parse::<usize>().ok());
        self.misjudged += offline.filter(|&index| self.agents[index].is_some()).count();
        for (index, answer) in effects.answers {
            self.agents[index as usize].iter_mut().for_each(|agent| agent.answered(answer.clone()));
        }
        if let Some(job) = effects.job {
            let start = Instant::now();
            let planned = job.run();
            self.spent.planning += start.elapsed();
            self.planned = Some((self.now + start.elapsed(), planned));
        }
        effects.has_more
    }

    /// A copy takes a while, and every other verb no time.
    fn run_agents(&mut self) -> Vec<(usize, trimtab_control::wire::Heartbeat)> {
        let now = self.now;
        while let Some((_, index, key)) = self.copies.front().filter(|(ends, ..)| *ends <= now).cloned() {
            self.copies.pop_front();
            self.agents[index].iter_mut().for_each(|agent| agent.finished(&key, Ok(()), now));
        }
        let mut heartbeats = Vec::new();
        for (index, agent) in self.agents.iter_mut().enumerate().filter_map(|(index, it)| Some((index, it.as_mut()?))) {
            let effects = agent.effects(now);
            for call in effects.calls {
                match call.verb.copies() {
                    true => self.copies.push_back((now + COPY_TIME, index, call.key)),
                    false => agent.finished(&call.key, Ok(()), now),
                }
            }
            heartbeats.extend(effects.heartbeat.map(|heartbeat| (index, heartbeat)));
        }
        heartbeats
    }
}
