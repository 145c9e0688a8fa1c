//! The parts of the page. One that has nothing to say is left out.

pub mod domains;
pub mod hosts;
pub mod tenants;
pub mod trouble;
pub mod utilization;
pub mod verdict;
pub mod waves;
