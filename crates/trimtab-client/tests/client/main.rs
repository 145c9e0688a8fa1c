//! The client, against a manager that does as each test tells it.

mod agent;
mod connection;
mod host;
mod manager;
mod picker;
mod router;
mod state;
