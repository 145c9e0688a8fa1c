//! Dumps of Kubernetes, and a real API server, scheduler and controller manager.

mod api;
mod control_plane;
mod differential;
mod drains;
mod dump;
mod faults;
mod generate;
mod import;
mod kubelet;
mod objects;
mod runs;
