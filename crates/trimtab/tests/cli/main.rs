//! The binary, run as a user would run it.

#[cfg(unix)]
mod access;
#[cfg(unix)]
mod agent;
mod answers;
mod browser;
mod costs;
mod dashboard;
#[cfg(unix)]
mod etcd;
mod examples;
mod explain;
mod headroom;
#[cfg(unix)]
mod helix;
mod kafka;
mod kubernetes;
mod live;
mod manager;
mod manuals;
mod outsiders;
mod plan;
mod process;
#[cfg(unix)]
mod proxmox;
mod readme;
mod report;
mod rules;
mod safety;
mod support;
mod table;
mod takeover;
mod what_if;
