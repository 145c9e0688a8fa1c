//! The core's tests, in one program, since each program is optimised and linked on its own.

mod at_scale;
mod checker;
mod common;
mod fixes;
mod headroom;
mod measures;
mod optimum;
mod prerequisites;
mod properties;
mod survival;
mod written_rules;
