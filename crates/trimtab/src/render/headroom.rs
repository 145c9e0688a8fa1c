//! The answers of `headroom`.

use itertools::Itertools;
use trimtab_core::{Buy, Fit, Loss, Offer, Quantity, Repairs, Shrink, Status, Survival, WhatIf};
use trimtab_format::what_if::{flags, shell_words};

use super::page::{BAD, FAINT, GOOD, Page, Text, WARNING};
use super::steps;
use super::words::{amount, counted, number};

const MOST_LOSSES: usize = 12;
const MOST_NAMES: usize = 24;

pub fn survival(survival: &Survival, label: &str) -> Page {
    let (failures, all) = (&survival.failures, number(survival.domains));
    if survival.survives() {
        let verdict = Text::styled(GOOD, format!("✓ Survives the loss of any {label}"));
        let mut page = Page::new(verdict + format!(": all {all} tried, and every replica finds a new place."));
        repairs(&mut page, survival.repairs);
        return page;
    }
    let verdict = if survival.proven() { "✗ Would not survive" } else { "✗ May not survive" };
    let first = failures.first().map_or("", |loss| &loss.domain);
    let first = if label == "host" { first.into() } else { format!("{label} {first}") };
    let others = match failures.len() {
        ..=1 => String::new(),
        count => format!(", or of {}", counted(count - 1, &format!("other {label}"))),
    };
    let verdict = Text::styled(BAD, format!("{verdict} the loss of {first}{others}"));
    let mut page = Page::new(verdict + format!(": {} of {all} can't be lost.", number(failures.len())));
    repairs(&mut page, survival.repairs);
    page.heading("If lost");
    page.capped_table(failures, MOST_LOSSES, |loss: &Loss| {
        let outcome = match loss.served {
            true => Text::styled(WARNING, "served, not rebuilt"),
            false => Text::styled(BAD, "outage"),
        };
        let doubt = Text::styled(FAINT, if loss.proven { "" } else { " (not proven)" });
        [loss.domain.as_str().into(), outcome, Text::plain(&loss.reason) + doubt]
    });
    if survival.fixes.is_empty() {
        page.gap();
        page.line(Text::styled(FAINT, "No moves and no added hosts were found that mend them all."));
    } else {
        page.heading("Fixes, each tried");
        let rows = survival.fixes.iter().map(|fix| [Text::plain(fix), shell_words(flags(&fix.edits())).into()]);
        page.table(rows);
        page.line(Text::styled(FAINT, "  Give a fix's flags to `trimtab plan`, and carry that plan out."));
    }
    page
}

pub fn fit(fit: &Fit, workload: &str) -> Page {
    let verdict = match fit.more {
        None => Text::styled(GOOD, format!("✓ Any number of partitions of {workload} fit")) + ": nothing limits them.",
        Some(more) => {
            let headline = match more {
                0 => Text::styled(BAD, format!("✗ No more partitions of {workload} fit")),
                1 => Text::styled(GOOD, format!("✓ 1 more partition of {workload} fits")),
                _ => Text::styled(GOOD, format!("✓ {} more partitions of {workload} fit", number(more as usize))),
            };
            headline + fit.limited_by.as_ref().map_or(".".into(), |limit| format!(": the limit is {limit}."))
        }
    };
    let mut page = Page::new(verdict);
    if !fit.size.is_empty() {
        let size = fit.size.iter().map(|(resource, each)| format!("{} of {resource}", amount(each))).join(", ");
        page.line(format!("Each new replica is taken to use {size}, like the workload's own."));
    }
    repairs(&mut page, fit.repairs);
    let bound = match fit.bound {
        _ if fit.proven() => "proven, with nothing else moving".into(),
        Some(bound) => format!("at most {} could, with nothing else moving", number(bound as usize)),
        None => "none is known".into(),
    };
    if let Some(reason) = &fit.reason {
        page.gap();
        page.table(
            [("The next", reason.to_string()), ("Bound", bound)]
                .map(|(name, it)| [Text::styled(FAINT, name), it.into()]),
        );
    }
    page
}

pub fn shrink(shrink: &Shrink, hosts: usize, survive: Option<&str>) -> Page {
    let condition = survive.map(|label| format!(", and leave a cluster that survives the loss of any {label}"));
    let headline = match shrink.removable.len() {
        0 => Text::styled(BAD, "✗ No host could go"),
        count => Text::styled(GOOD, format!("✓ {} of {} could go", number(count), counted(hosts, "host"))),
    };
    let mut page = Page::new(headline + condition.unwrap_or_default() + ".");
    if shrink.bound == 0 {
        page.line("No host may leave, or the others have too little room between them to do without one.");
    } else if !shrink.proven() {
        let doubt = format!("That is the best found; summed room would allow {} at most.", number(shrink.bound));
        page.line(Text::styled(FAINT, doubt));
    }
    let Some(plan) = &shrink.plan else { return page };
    warn_if_partial(&mut page, plan.status);
    let mut facts = vec![("Hosts", some_of(&shrink.removable)), ("It takes", steps::overview(plan))];
    if shrink.removable.len() <= MOST_NAMES {
        let drains = shrink.removable.iter().flat_map(|host| ["--drain".to_owned(), host.to_string()]);
        let moves_to_survive = survive.filter(|_| plan.steps().any(|step| step.why == "survive"));
        let rest = match moves_to_survive {
            Some(label) => vec!["--set".into(), format!("policy.survive=[{label}]")],
            None => vec!["--repair-only".into()],
        };
        facts.push(("Plan it with", shell_words(drains.chain(rest))));
    }
    page.gap();
    page.table(facts.into_iter().map(|(name, fact)| [Text::styled(FAINT, name), fact.into()]));
    page
}

/// `what_ifs` are those of the question, which a plan needs too.
pub fn buy(buy: &Buy, offers: &[Offer], survive: &[&str], what_ifs: &[WhatIf]) -> Page {
    let aim = match survive {
        [] => "everything fits".into(),
        _ => format!("everything fits, and the cluster survives the loss of any {}", survive.join(" or ")),
    };
    let Some(purchase) = &buy.purchase else {
        let headline = if buy.proven() { "✗ There is no purchase" } else { "✗ No purchase was found" };
        let mut page = Page::new(Text::styled(BAD, headline) + format!(" with which {aim}."));
        let hint =
            "To see what stays in the way, give --add-hosts to `trimtab plan` or to `trimtab headroom --survive`.";
        page.line(Text::styled(FAINT, hint));
        return page;
    };
    let mut page = Page::new(match purchase.counts.iter().sum() {
        0 => Text::styled(GOOD, "✓ Nothing needs to be bought") + format!(": {aim}."),
        hosts => {
            Text::styled(GOOD, format!("✓ Buy {} for {}", counted(hosts, "host"), purchase.price))
                + format!(": then {aim}.")
        }
    });
    if let Some(bound) = buy.bound.filter(|_| !buy.proven()) {
        let doubt = match bound {
            Quantity::ZERO => "the hosts of today have enough room in sum, but no plan was found with them".into(),
            _ => format!("by summed room, none under {bound} is enough"),
        };
        page.line(Text::styled(FAINT, format!("That is the cheapest found; {doubt}.")));
    }
    let bought = offers.iter().zip(&purchase.counts).filter(|&(_, &count)| count > 0).map(|(offer, &count)| {
        let changes = offer.labels.iter().map(|(key, value)| format!(", {key}={value}")).join("");
        ("Hosts", format!("{} like {}{changes}, at {} each", number(count), offer.like, offer.price))
    });
    let mut facts = bought.collect_vec();
    let has_steps = purchase.plan.steps().next().is_some();
    facts.extend(has_steps.then(|| ("One way there", steps::overview(&purchase.plan))));
    if !facts.is_empty() {
        let rest = match survive {
            [] => vec!["--repair-only".into()],
            _ => vec!["--set".into(), format!("policy.survive=[{}]", survive.join(","))],
        };
        let words = flags(what_ifs.iter().chain(&purchase.what_ifs)).into_iter().chain(rest);
        facts.push(("Plan it with", shell_words(words)));
        page.gap();
        page.table(facts.into_iter().map(|(name, fact)| [Text::styled(FAINT, name), fact.into()]));
    }
    page
}

/// `a b c … and 40 more`.
pub fn some_of(names: &[trimtab_core::Name]) -> String {
    let shown = names.iter().take(MOST_NAMES).join(" ");
    match names.len().saturating_sub(MOST_NAMES) {
        0 => shown,
        hidden => format!("{shown} … and {} more", number(hidden)),
    }
}

fn repairs(page: &mut Page, repairs: Repairs) {
    if repairs.steps > 0 {
        let steps = counted(repairs.steps, "step");
        page.line(Text::styled(WARNING, "!") + format!(" This is once `trimtab plan --repair-only` has run: {steps}."));
    }
    warn_if_partial(page, repairs.status);
}

fn warn_if_partial(page: &mut Page, status: Status) {
    if status != Status::Ok {
        page.line(
            Text::styled(WARNING, "!") + " Something is already missing or broken beyond repair: see `trimtab plan`.",
        );
    }
}
