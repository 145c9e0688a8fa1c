//! What the runner asks of a system: that one partition's replicas be elsewhere.

use std::fmt;

use itertools::Itertools;
use trimtab_core::{Name, Op, Replica, Step};

/// A partition of a workload.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Partition {
    /// The workload.
    pub workload: Name,
    /// Its name within the workload.
    pub name: Name,
}

impl Partition {
    /// The partition of a workload that has a name.
    pub fn new(workload: impl Into<Name>, name: impl Into<Name>) -> Self {
        Self { workload: workload.into(), name: name.into() }
    }
}

impl fmt::Display for Partition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.workload, self.name)
    }
}

/// Where one replica is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// Its host.
    pub host: Name,
    /// Its devices there. None if they are not known, or don't matter.
    pub devices: Vec<Name>,
}

impl Place {
    pub(crate) fn of(replica: &Replica) -> Self {
        Self { host: replica.host.clone(), devices: replica.devices.clone() }
    }

    /// Whether nothing that is known tells the two apart.
    pub(crate) fn agrees_with(&self, other: &Self) -> bool {
        self.host == other.host
            && (self.devices.is_empty() || other.devices.is_empty() || self.devices == other.devices)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.devices[..] {
            [] => f.write_str(&self.host),
            _ => write!(f, "{}:{}", self.host, self.devices.iter().format("+")),
        }
    }
}

pub(crate) fn on_host<'a>(places: &'a [Place], host: &str) -> Option<&'a Place> {
    places.iter().find(|place| place.host == *host)
}

/// The steps of one partition that start together.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// The partition.
    pub partition: Partition,
    /// Its replicas at the start, the leader first.
    pub before: Vec<Place>,
    /// Its replicas at the end.
    pub after: Vec<Place>,
    /// The size of one replica, or 0 if that is not known.
    pub size: u64,
}

impl Change {
    /// One that changes nothing yet.
    pub(crate) fn at(partition: Partition, places: Vec<Place>, size: u64) -> Self {
        Self { partition, before: places.clone(), after: places, size }
    }

    pub(crate) fn add_step(&mut self, step: &Step) {
        let place = Place { host: step.op.host().clone(), devices: step.devices.clone() };
        match &step.op {
            Op::Add(_) | Op::Activate(_) => self.after.push(place),
            Op::Move { from, .. } => {
                self.after.iter_mut().filter(|it| it.host == *from).for_each(|it| *it = place.clone())
            }
            Op::Drop(host) => self.after.retain(|it| it.host != *host),
            Op::Lead(host) => self.after.sort_by_key(|it| it.host != *host),
            _ => {}
        }
    }

    /// The places that get a copy: on a new host, or on other devices of an old one.
    pub fn copies(&self) -> impl Iterator<Item = &Place> {
        self.after.iter().filter(|place| !self.before.iter().any(|old| old.agrees_with(place)))
    }

    /// Whether a host gets a replica that it doesn't have.
    pub fn arrives_on(&self, host: &str) -> bool {
        on_host(&self.after, host).is_some() && on_host(&self.before, host).is_none()
    }

    /// The bytes of all its copies.
    pub fn bytes(&self) -> u64 {
        self.size.saturating_mul(self.copies().count() as u64)
    }

    /// The hosts that `policy.throttle` counts it against: those that get a copy, and those that lose one for it.
    pub(crate) fn busy_hosts(&self) -> impl Iterator<Item = &Name> {
        let leaving = self.before.iter().filter(|place| on_host(&self.after, &place.host).is_none());
        self.copies().chain(leaving.take(self.copies().count())).map(|place| &place.host)
    }

    /// Whether a partition could look so after the change has begun, and before it is over.
    pub(crate) fn passes_through(&self, places: &[Place]) -> bool {
        let is_expected = |place: &Place| {
            self.arrives_on(&place.host) || self.before.iter().chain(&self.after).any(|it| it.agrees_with(place))
        };
        let mut staying = self.before.iter().filter(|place| on_host(&self.after, &place.host).is_some());
        places.iter().all(is_expected) && staying.all(|place| on_host(places, &place.host).is_some())
    }

    /// Whether each of its copies is there. One on a new host may still have to change devices.
    pub(crate) fn is_copied(&self, places: &[Place]) -> bool {
        self.copies().all(|copy| {
            on_host(places, &copy.host).is_some_and(|place| self.arrives_on(&copy.host) || place.agrees_with(copy))
        })
    }
}

/// As in `orders/3 from 1,2 to 4,2`. It names a device only where a replica goes to another.
impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |places: &[Place]| {
            let is_copy = |place: &Place| self.copies().any(|copy| copy.host == place.host);
            places.iter().map(|place| if is_copy(place) { place.to_string() } else { place.host.to_string() }).join(",")
        };
        let [before, after] =
            [&self.before, &self.after].map(|it| if it.is_empty() { "nowhere".into() } else { list(it) });
        write!(f, "{} from {before} to {after}", self.partition)
    }
}
