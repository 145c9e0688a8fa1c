use trimtab_control::Moment;

/// The monotonic clock that goes on while the machine is suspended, as the manager's does.
#[cfg(unix)]
pub(crate) fn now() -> Moment {
    use rustix::time::{ClockId, clock_gettime};

    #[cfg(target_os = "linux")]
    let reading = clock_gettime(ClockId::Boottime);
    #[cfg(not(target_os = "linux"))]
    let reading = clock_gettime(ClockId::Monotonic);
    Moment::try_from(reading).unwrap_or_default()
}

#[cfg(not(unix))]
pub(crate) fn now() -> Moment {
    use std::sync::LazyLock;
    use std::time::Instant;

    static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
    ORIGIN.elapsed()
}
