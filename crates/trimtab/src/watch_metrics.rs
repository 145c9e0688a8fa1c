//! What `watch` tells Prometheus.

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use prometheus_client::encoding::prometheus_text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use trimtab_run::{Progress, Round, Verdict};

use crate::failure::Failure;

type Labelled<M> = Family<[(&'static str, String); 1], M>;
type Level = Gauge<f64, AtomicU64>;

/// The verdict of a round that has none.
const FAILED: &str = "failed";

#[derive(Clone, Default)]
pub struct Metrics {
    rounds: Labelled<Counter>,
    runs: Labelled<Counter>,
    last_round: Level,
    imbalance: Labelled<Level>,
    planned_imbalance: Labelled<Level>,
    planned_steps: Level,
    planned_bytes: Level,
    copied_bytes: Level,
    bytes_left: Level,
    held_back: Level,
}

impl Metrics {
    pub fn new() -> Self {
        let metrics = Self::default();
        // A counter must be there at 0 for its first rise to show.
        Verdict::CODES
            .iter()
            .chain(&[FAILED])
            .for_each(|&code| _ = metrics.rounds.get_or_create(&[("verdict", code.into())]));
        metrics
    }

    fn registry(&self) -> Registry {
        let (mut registry, all) = (Registry::with_prefix("trimtab_watch"), self.clone());
        registry.register("rounds", "Rounds, by what they decided", all.rounds);
        registry.register("runs", "Plans that were run, by how they ended", all.runs);
        registry.register(
            "last_round_timestamp_seconds",
            "When the last round ended that did not fail",
            all.last_round,
        );
        registry.register(
            "imbalance_ratio",
            "How far the worst host is from the mean, on smoothed load",
            all.imbalance,
        );
        registry.register("planned_imbalance_ratio", "The same after the latest plan", all.planned_imbalance);
        registry.register("planned_steps", "The steps of the latest plan", all.planned_steps);
        registry.register("planned_bytes", "The move cost of the latest plan", all.planned_bytes);
        registry.register("copied_bytes", "What anyone has copied in the last 24 hours", all.copied_bytes);
        registry.register("left_bytes", "What the plan that is running has yet to copy", all.bytes_left);
        registry.register("held_back", "1 while something keeps the plan that is running from going on", all.held_back);
        registry
    }

    /// Serves them from another thread, until the process ends.
    pub fn serve(&self, address: SocketAddr) -> Result<(), Failure> {
        let failure = |error| Failure::Usage(format!("can't serve metrics at {address}: {error}"));
        let listener =
            TcpListener::bind(address).and_then(|it| it.set_nonblocking(true).map(|()| it)).map_err(failure)?;
        tracing::info!("serving metrics at http://{}/metrics", listener.local_addr().map_err(failure)?);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failure)?;
        let registry = Arc::new(self.registry());
        let page = async move || {
            let mut text = String::new();
            prometheus_text::encode(&mut text, &registry).expect("writing to a string can't fail");
            ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text)
        };
        let router = axum::Router::new().route("/metrics", get(page));
        std::thread::spawn(move || {
            runtime.block_on(async { axum::serve(tokio::net::TcpListener::from_std(listener)?, router).await })
        });
        Ok(())
    }

    pub fn show(&self, progress: &Progress) {
        self.bytes_left.set(progress.bytes_left as f64);
        self.held_back.set(progress.obstacle.is_some().into());
    }

    pub fn count(&self, round: &Round) {
        let summary = &round.plan.summary;
        self.rounds.get_or_create(&[("verdict", round.verdict.code().into())]).inc();
        if let Verdict::Ran(report) = &round.verdict {
            self.runs.get_or_create(&[("ending", report.ending.code().into())]).inc();
        }
        for (family, values) in
            [(&self.imbalance, &summary.imbalance_before), (&self.planned_imbalance, &summary.imbalance_after)]
        {
            family.clear();
            values.iter().for_each(|(resource, &value)| {
                _ = family.get_or_create(&[("resource", resource.to_string())]).set(value)
            });
        }
        self.last_round.set(jiff::Timestamp::now().as_second() as f64);
        self.planned_steps.set(round.plan.steps().count() as f64);
        self.planned_bytes.set(summary.move_cost.to_f64());
        self.copied_bytes.set(round.bytes_copied as f64);
        self.show(&Progress::default());
    }

    pub fn count_failure(&self) {
        self.rounds.get_or_create(&[("verdict", FAILED.into())]).inc();
    }
}
