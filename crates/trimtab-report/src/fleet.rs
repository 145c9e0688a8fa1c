//! Each host's load before and after the plan, as the pictures need it.

use itertools::{Itertools, izip};
use trimtab_core::{Assignment, Goal, Host, Name, Planner, Policy, Quantity, ResourceUtilization};

use crate::condition::Condition;
use crate::wording::{number, whole_percent};

/// Indexes a pair of before and after.
pub type Side = usize;
pub const BEFORE: Side = 0;
pub const AFTER: Side = 1;
pub const SIDES: [Side; 2] = [BEFORE, AFTER];
pub const SIDE_NAMES: [&str; 2] = ["Before", "After"];

const MOST_GAUGES: usize = 6;

pub struct Fleet<'a> {
    pub policy: &'a Policy,
    /// In order of name.
    pub members: Vec<Member<'a>>,
    /// The resources that are drawn.
    pub gauges: Vec<Gauge>,
    /// How many there would be without a cap.
    pub telling_resources: usize,
}

pub struct Member<'a> {
    pub host: &'a Host,
    pub loads: [Vec<ResourceUtilization>; 2],
    pub conditions: [Condition; 2],
}

impl<'a> Fleet<'a> {
    pub fn new(planner: &'a Planner, outcome: &Assignment) -> Self {
        let cluster = planner.cluster();
        let policy = &cluster.policy;
        let hosts = cluster.hosts.iter().sorted_by_key(|host| &host.name);
        let sides = izip!(hosts, planner.utilization(&cluster.assignment), planner.utilization(outcome));
        let members = sides.map(|(host, old, new)| Member::new(host, [old.resources, new.resources], policy.goal));
        let members = members.collect_vec();

        let resources = members.first().map_or(0, |member| member.loads[AFTER].len());
        let mut gauges = (0..resources).filter_map(|index| Gauge::new(index, &members, policy)).collect_vec();
        if gauges.iter().any(Gauge::is_telling) {
            gauges.retain(Gauge::is_telling);
        }
        let telling_resources = gauges.len();
        // Under the cap, a resource in trouble is kept first.
        let worst = |gauge: &Gauge| members.iter().map(|member| gauge.condition(member, AFTER)).min();
        gauges.sort_by_cached_key(|gauge| (worst(gauge), !gauge.is_balanced));
        gauges.truncate(MOST_GAUGES);
        gauges.sort_by_key(|gauge| (gauge.highest_count.is_some(), gauge.index));
        Self { policy, members, gauges, telling_resources }
    }

    pub fn is_balanced(&self) -> bool {
        self.gauges.iter().any(|gauge| gauge.is_balanced)
    }

    /// How many hosts pass a test, before and after.
    pub fn count(&self, test: impl Fn(&Member<'a>, Side) -> bool) -> [usize; 2] {
        SIDES.map(|side| self.members.iter().filter(|member| test(member, side)).count())
    }
}

impl<'a> Member<'a> {
    fn new(host: &'a Host, loads: [Vec<ResourceUtilization>; 2], goal: Goal) -> Self {
        let conditions = loads.each_ref().map(|loads| Condition::worst(host, loads, goal == Goal::Balance));
        Self { host, loads, conditions }
    }

    pub fn is_in_use(&self, side: Side) -> bool {
        self.loads[side].iter().any(|load| load.used > Quantity::ZERO)
    }

    pub fn is_out_of_tolerance(&self, side: Side) -> bool {
        self.loads[side].iter().any(|load| !load.within_tolerance)
    }

    /// Its distance from the mean on the resource where that is greatest.
    pub fn imbalance(&self, side: Side) -> f64 {
        self.loads[side].iter().map(|load| load.imbalance).fold(0.0, f64::max)
    }
}

impl Condition {
    fn of(host: &Host, load: &ResourceUtilization, seeks_balance: bool) -> Self {
        let is_used = load.used > Quantity::ZERO;
        if is_used && host.state.must_empty() {
            Self::Stranded
        } else if load.over_limit {
            Self::OverLimit
        } else if seeks_balance && !load.within_tolerance {
            if load.share_of_mean > Some(1.0) { Self::Above } else { Self::Below }
        } else if is_used {
            Self::InUse
        } else if host.state.is_open() {
            Self::Empty
        } else {
            Self::Closed
        }
    }

    /// A host that is above the band on one resource and below it on another goes by the further.
    fn worst(host: &Host, loads: &[ResourceUtilization], seeks_balance: bool) -> Self {
        let of = |load| Self::of(host, load, seeks_balance);
        match loads.iter().map(of).min().unwrap_or(Self::Empty) {
            Self::Above => loads.iter().max_by(|a, b| a.imbalance.total_cmp(&b.imbalance)).map_or(Self::Above, of),
            worst => worst,
        }
    }
}

/// How one resource is measured. A level of 1 is a full host.
pub struct Gauge {
    pub name: Name,
    pub is_balanced: bool,
    /// The level that no host may pass.
    pub limit: Option<f64>,
    /// The level at the end of the scale.
    pub top: f64,
    index: usize,
    tolerance: f64,
    /// For a count that some host has no limit on: the highest, which stands for full.
    highest_count: Option<f64>,
}

impl Gauge {
    /// One wildly overfull host mustn't squeeze the rest into a sliver.
    const LONGEST_SCALE: f64 = 2.0;

    /// `None` if nothing uses the resource.
    fn new(index: usize, members: &[Member], policy: &Policy) -> Option<Self> {
        let loads = || members.iter().flat_map(|member| &member.loads).map(|loads| &loads[index]);
        let name = loads().find(|load| load.used > Quantity::ZERO)?.resource.clone();
        let highest = || loads().map(|load| load.used.to_f64()).fold(1.0, f64::max);
        let highest_count = loads().any(|load| load.capacity.is_none()).then(highest);
        let limit = highest_count.is_none().then(|| policy.max_utilization.get(&name).copied().unwrap_or(1.0));
        let is_balanced = policy.goal == Goal::Balance && loads().any(|load| load.fair_share.is_some());
        let gauge = Self { name, is_balanced, limit, top: 1.0, index, tolerance: policy.tolerance, highest_count };

        let levels = members.iter().cartesian_product(SIDES).filter_map(|(member, side)| gauge.level(member, side));
        let least = limit.unwrap_or(1.0).max(1.0);
        Some(Self { top: levels.fold(least, f64::max).min(least * Self::LONGEST_SCALE), ..gauge })
    }

    /// A count that is neither limited nor balanced says little.
    fn is_telling(&self) -> bool {
        self.is_balanced || self.limit.is_some()
    }

    pub fn load<'a>(&self, member: &'a Member, side: Side) -> &'a ResourceUtilization {
        &member.loads[side][self.index]
    }

    /// The amount that fills a host; `None` if it has none of the resource.
    fn full(&self, member: &Member) -> Option<f64> {
        self.highest_count.or(self.load(member, AFTER).capacity.map(Quantity::to_f64)).filter(|&full| full > 0.0)
    }

    pub fn level(&self, member: &Member, side: Side) -> Option<f64> {
        Some(self.load(member, side).used.to_f64() / self.full(member)?)
    }

    /// The level of several hosts taken as one.
    pub fn joint_level(&self, members: &[&Member], side: Side) -> Option<f64> {
        let sizes = members.iter().filter_map(|it| Some((self.load(it, side).used.to_f64(), self.full(it)?)));
        sizes.reduce(|sum, size| (sum.0 + size.0, sum.1 + size.1)).map(|(used, full)| used / full)
    }

    /// The levels between which a host is within tolerance.
    pub fn band(&self, member: &Member, side: Side) -> Option<[f64; 2]> {
        let load = self.load(member, side);
        let (share, full) = (load.fair_share.filter(|_| self.is_balanced)?, self.full(member)?);
        let (mut low, mut high) = (share * (1.0 - self.tolerance), share * (1.0 + self.tolerance));
        if self.name == "replicas" || self.name == "leaders" {
            (low, high) = (low.min(share.floor()), high.max(share.ceil()));
        }
        Some([low.max(0.0) / full, high / full])
    }

    pub fn condition(&self, member: &Member, side: Side) -> Condition {
        Condition::of(member.host, self.load(member, side), self.is_balanced)
    }

    /// A level as a share of capacity, or as a count.
    pub fn label(&self, level: f64) -> String {
        match self.highest_count {
            Some(highest) => number((level * highest).round() as usize),
            None => whole_percent(level),
        }
    }

    /// The levels to mark on the scale: round shares, or whole counts.
    pub fn ticks(&self) -> impl Iterator<Item = f64> {
        let step = match self.highest_count {
            Some(highest) => (highest / 4.0).ceil() / highest,
            None => (self.top - 0.25).ceil() / 4.0,
        };
        (0..).map(move |tick| f64::from(tick) * step).take_while(|&level| level <= self.top + 1e-9)
    }
}
