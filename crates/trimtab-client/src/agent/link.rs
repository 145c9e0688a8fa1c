//! The stream to a manager: sends the latest heartbeat, and calls again when the answers stop.

use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::time::timeout;
use tokio_stream::wrappers::{ReceiverStream, WatchStream};
use tokio_stream::{Stream, StreamExt};
use tonic::{Code, Status};
use trimtab_control::wire::{Answer, Heartbeat};
use trimtab_proto::v1;

use crate::connection::Line;
use crate::{Connection, Error};

const LONGEST_SILENCE: Duration = Duration::from_secs(1);
/// What the pace is set by until a manager has said how long a lease is.
const ASSUMED_LEASE: Duration = Duration::from_secs(5);
/// However long managers have been away, each is tried so many times in a lease, or more.
const TRIES_PER_LEASE: u32 = 20;

pub(super) enum LinkEvent {
    Connected,
    Answered(Answer),
    /// There will be no more.
    Ended(Error),
}

pub(super) struct Link {
    heartbeats: watch::Receiver<Option<Heartbeat>>,
    news: mpsc::Sender<LinkEvent>,
    lease: Option<Duration>,
}

impl Link {
    pub fn new(heartbeats: watch::Receiver<Option<Heartbeat>>, news: mpsc::Sender<LinkEvent>) -> Self {
        Self { heartbeats, news, lease: None }
    }

    pub async fn keep(mut self, connection: Connection) {
        let error = loop {
            let line = match connection.dial(self.lease() / TRIES_PER_LEASE).await {
                Ok(line) => line,
                Err(error) => break error,
            };
            match line.hold(self.converse(&line)).await {
                // Once it has served, a token that stops working is an outage, for an operator to mend.
                Err(status) if is_denial(&status) && self.lease.is_none() => {
                    break Error::Refused(status.message().into());
                }
                _ => {}
            }
        };
        self.tell(LinkEvent::Ended(error)).await;
    }

    async fn converse(&mut self, line: &Line) -> Result<(), Status> {
        self.tell(LinkEvent::Connected).await;
        let (_conversation, outbound) = self.outbound();
        let mut client = line.client();
        let mut answers = self.unless_silent(client.link(line.request(outbound))).await?.into_inner();
        loop {
            let answer = self.unless_silent(answers.message()).await?;
            let mut answer = answer.ok_or_else(|| Status::unavailable("it ended the link"))?;
            if answer.is_busy {
                self.heartbeats.mark_unchanged();
                continue;
            }
            let (standbys, answer) = (answer.standbys.take(), Answer::try_from(answer)?);
            self.heartbeats.mark_unchanged();
            self.lease = answer.renews.map(|_| answer.lease).or(self.lease);
            line.answered(standbys.as_ref());
            self.tell(LinkEvent::Answered(answer)).await;
        }
    }

    /// The heartbeats, until the first value is dropped. The transport goes on sending a stream whose answers nobody
    /// reads, and a manager answers where it last heard, so one that was left running would steal the next one's answers.
    fn outbound(&self) -> (impl Sized + use<>, impl Stream<Item = v1::Heartbeat> + use<>) {
        let (conversation, end) = mpsc::channel(1);
        let heartbeats = WatchStream::new(self.heartbeats.clone()).filter(Option::is_some);
        let end = ReceiverStream::new(end).chain(tokio_stream::once(None));
        (conversation, heartbeats.merge(end).map_while(|heartbeat| heartbeat.map(Into::into)))
    }

    /// Waits for a reply, but not for long after a heartbeat has gone out.
    async fn unless_silent<T>(&mut self, reply: impl Future<Output = Result<T, Status>>) -> Result<T, Status> {
        let (patience, mut reply) = (LONGEST_SILENCE.min(self.lease() / 2), std::pin::pin!(reply));
        tokio::select! {
            biased;
            reply = &mut reply => return reply,
            _ = self.heartbeats.changed() => {}
        }
        let silence = |_| Err(Status::deadline_exceeded(format!("a heartbeat had no answer within {patience:?}")));
        timeout(patience, reply).await.unwrap_or_else(silence)
    }

    fn lease(&self) -> Duration {
        self.lease.unwrap_or(ASSUMED_LEASE)
    }

    async fn tell(&self, news: LinkEvent) {
        // The shell ends this task when it stops listening.
        let _ = self.news.send(news).await;
    }
}

fn is_denial(status: &Status) -> bool {
    matches!(status.code(), Code::Unauthenticated | Code::PermissionDenied)
}
