//! What a manager says of commands, events and routes.

use trimtab_control::routes::{Member, Route};
use trimtab_status::{Event, Outcome};

use super::page::{BAD, FAINT, GOOD, Page, STRONG, Text, WARNING};
use super::words::{counted, number, timestamp};

const MOST_CHANGES: usize = 40;

pub fn outcome(outcome: &Outcome) -> Page {
    let mut page = headline(outcome);
    page.capped_table(&outcome.changes, MOST_CHANGES, |change| [Text::plain(change)]);
    page
}

pub fn headline(outcome: &Outcome) -> Page {
    Page::new(Text::styled(STRONG, sentence(&outcome.message)))
}

/// What `accept-loss` would give up. No partition is left out, however many there are.
pub fn loss(preview: &Outcome) -> Page {
    let mut page = Page::new(Text::styled(WARNING, sentence(&preview.message)));
    page.table(preview.changes.iter().map(|change| [Text::plain(change)]));
    page
}

pub fn event(event: &Event) -> Page {
    let style = match event.kind.as_str() {
        "lost" | "failure" | "refused" | "outdated" | "accept-loss" => BAD,
        "offline" => WARNING,
        "joined" | "online" => GOOD,
        _ => STRONG,
    };
    let mut lines = event.message.lines();
    let actor = event.actor.as_ref().map(|actor| format!("  by {actor}")).unwrap_or_default();
    let mut page = Page::new(
        Text::styled(FAINT, timestamp(event))
            + Text::styled(style, format!("  {:8}  ", event.kind))
            + lines.next().unwrap_or_default()
            + Text::styled(FAINT, actor),
    );
    lines.for_each(|line| page.line(Text::styled(FAINT, format!("{:32}{line}", ""))));
    page
}

pub fn routes(workload: &str, routes: &[Route]) -> Page {
    let partitions = counted(routes.len(), "partition");
    let is_led = routes.iter().any(|route| route.epoch > 0);
    let leaderless = routes.iter().filter(|route| is_led && route.leader.is_none()).count();
    let mut page = Page::new(match routes.iter().filter(|route| route.replicas.is_empty()).count() {
        0 if leaderless > 0 => {
            Text::styled(WARNING, format!("! {workload}"))
                + format!(": {} of {partitions} without a leader.", number(leaderless))
        }
        0 => Text::styled(GOOD, format!("✓ {workload}")) + format!(": {partitions} served."),
        dark => Text::styled(BAD, format!("✗ {workload}")) + format!(": {} of {partitions} not served.", number(dark)),
    });
    page.gap();
    let titles: &[&str] =
        if is_led { &["partition", "epoch", "leader", "followers"] } else { &["partition", "replicas"] };
    let titles = titles.iter().map(|title| Text::styled(FAINT, title)).collect();
    page.table([titles].into_iter().chain(routes.iter().map(|route| row(route, is_led))));
    page
}

fn row(route: &Route, is_led: bool) -> Vec<Text> {
    let (leader, others): (Vec<_>, _) = route.replicas.iter().partition(|it| Some(&it.host) == route.leader.as_ref());
    let mut row = vec![Text::plain(route.key.partition())];
    if is_led {
        row.extend([Text::plain(route.epoch), leader.first().map_or(Text::styled(WARNING, "none"), |it| member(it))]);
    }
    row.extend(others.into_iter().map(member).reduce(|list, next| list + ", " + next));
    row
}

fn member(member: &Member) -> Text {
    let places = member.endpoint.iter().chain(&member.address);
    places.fold(Text::plain(&member.host), |text, place| text + Text::styled(FAINT, format!(" {place}")))
}

fn sentence(message: &str) -> String {
    let (first, rest) = message.split_at_checked(1).unwrap_or(("", message));
    format!("{}{rest}.", first.to_ascii_uppercase())
}
