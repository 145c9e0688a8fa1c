//! Three managers on an etcd of three members.
//!
//! These tests mostly wait for leases, so they gain from more threads than there are cores: `-- --test-threads 4`.

mod alerts;
mod clients;
mod faults;
mod history;
mod managers;
mod operator;
mod promises;
mod relay;
mod scene;
