//! What planted clusters differ in.

use crate::random::Random;

/// What the replicas are like, and which rules bind them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Shape {
    /// Pareto sizes, three replicas over four zones.
    Heavy,
    /// The same with two replicas, and zones of very different sizes.
    Uneven,
    /// Pareto sizes, one replica.
    Vm,
    /// One replica, heavy on one resource and light on the other.
    Anti,
    /// One replica, in many small groups that keep apart or together.
    Groups,
    /// Most workloads require a generation of host, or some racks.
    Select,
    /// A pool of eight hosts for each ten hosts.
    Pools,
    /// 24 resources.
    Wide,
}

/// How the cluster is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Start {
    /// Nothing is placed.
    Cold,
    /// Further hosts are draining. They hold a sixth of the replicas that belong to no pool, as far as those fit.
    Drain,
    /// Half of the hosts have passed half of their replicas to the others.
    Skew,
    /// One host in fifteen has passed all of its replicas to the others.
    Grow,
    /// Nothing is placed, there are two of each host, and the goal is `pack`.
    Pack,
}

impl Start {
    /// How full the planted assignment makes every host, in every resource.
    pub fn fill(self) -> f64 {
        match self {
            Self::Cold => 0.95,
            Self::Drain => 0.92,
            Self::Skew => 0.7,
            Self::Grow => 0.75,
            Self::Pack => 0.97,
        }
    }
}

impl Shape {
    pub fn resources(self) -> usize {
        match self {
            Self::Wide => 24,
            Self::Anti | Self::Vm => 2,
            _ => 3,
        }
    }

    pub fn replicas(self) -> usize {
        match self {
            Self::Vm | Self::Anti | Self::Groups => 1,
            Self::Uneven => 2,
            _ => 3,
        }
    }

    pub fn zone_of(self, host: usize) -> usize {
        let pattern: &[usize] =
            if self == Self::Uneven { &[0, 0, 0, 0, 0, 0, 1, 1, 1, 2, 2, 3] } else { &[0, 1, 2, 3] };
        pattern[host % pattern.len()]
    }

    /// A replica's size in each resource, in average replicas. A Pareto size is at most `largest`.
    pub fn draw_size(self, random: &mut Random, largest: f64) -> Vec<f64> {
        let (scale, spread) = match self {
            Self::Anti => {
                // The arcsine distribution, which is most often near 0 or 1.
                let lean = (1.0 - libm::cos(std::f64::consts::PI * random.unit())) / 2.0;
                let scale = 2.0 * random.log_normal(-0.12, 0.5);
                return vec![scale * (0.05 + 0.9 * lean), scale * (0.95 - 0.9 * lean)];
            }
            Self::Heavy | Self::Uneven | Self::Vm => ((random.pareto(1.3) / 3.2).min(largest), 0.4),
            _ => (random.log_normal(-0.18, 0.6), 0.3),
        };
        (0..self.resources()).map(|_| scale * random.log_normal(-spread * spread / 2.0, spread)).collect()
    }
}
