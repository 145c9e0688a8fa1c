//! How much a caller may send, and how long anything may take. The manual states each of these.

use std::time::Duration;

/// The time to send the body of a request.
pub const UPLOAD: Duration = Duration::from_secs(60);
/// How long the rest of a refused body is read and thrown away.
pub const LINGER: Duration = Duration::from_secs(10);
/// The time to finish a TLS handshake.
pub const HANDSHAKE: Duration = Duration::from_secs(10);
/// An `Idempotency-Key`, which is stored.
pub const KEY_BYTES: usize = 128;
/// A long poll that names no timeout.
pub const POLL: Duration = Duration::from_secs(30);
/// The longest timeout that it may name.
pub const LONGEST_POLL: Duration = Duration::from_secs(300);
/// The time for the manager to take up a command or a question, and to store what it must.
pub const REPLY: Duration = Duration::from_secs(30);
/// A connection that sends no request for so long is closed. With HTTP/2, it is pinged first.
pub const SILENCE: Duration = Duration::from_secs(30);
/// What requests under way are given at shutdown.
pub const SHUTDOWN: Duration = Duration::from_secs(1);
/// Heartbeats, commands and questions that wait for the manager. Beyond that, their senders wait.
pub const INBOX: usize = 4096;
/// Answers that are being worked out from a copy of the whole cluster. Each takes a core and memory.
pub const STATE_COPIES: usize = 2;
/// Questions to `/v1/ask` that are answered at once. Each may plan.
pub const QUESTIONS: usize = 1;
/// How long one may search, before the best answer so far is given.
pub const SEARCH: Duration = Duration::from_secs(60);
/// How long a link stays open after its caller's last heartbeat is followed by the end of its stream.
pub const LAST_ANSWER: Duration = Duration::from_millis(500);
/// How long a standby keeps a call while it knows of no leader that works. An agent gives up after a second.
pub const ELECTION: Duration = Duration::from_millis(500);
/// A heartbeat with no answer after so long is told that the manager is busy.
pub const PROMPT_ANSWER: Duration = Duration::from_millis(300);
/// But only so many in a row, which is a lease's worth: the manager may be stuck.
pub const BUSY_REPLIES: u32 = 10;
