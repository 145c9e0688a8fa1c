//! What `kcat -L` prints. It shows brokers and lists, but no racks, sizes or settings.

use itertools::Itertools;
use trimtab_format::{Diagnostic, Source};

use super::metadata::{CUT_SHORT, Metadata, ONE_MOMENT, Row, agrees, lines, mistake};
use super::{A_TOPIC_NAME, ids, is_topic_name, number};

/// Tells whether the source has any.
pub(super) fn read(source: &Source, metadata: &mut Metadata) -> Result<bool, Diagnostic> {
    let (mut lines, mut is_found) = (lines(source).filter(|line| !line.is_empty()).peekable(), false);
    while let Some(line) = lines.next() {
        if let Some(id) = line.strip_prefix("broker ").and_then(|rest| number(rest.split_once(" at ")?.0)) {
            metadata.reachable.insert(id);
            is_found = true;
        } else if let Some((name, count)) = heading(line) {
            if !is_topic_name(name) {
                return Err(mistake(source, name, format!("expected {A_TOPIC_NAME}")));
            }
            let mut found = 0;
            // kcat's own log lines start with `%`.
            for text in lines
                .peeking_take_while(|it| it.starts_with("partition ") || it.starts_with('%'))
                .filter(|it| !it.starts_with('%'))
            {
                let expected = "expected a partition, such as `partition 0, leader 1, replicas: 1,2, isrs: 1,2`";
                let (partition, row) = row(text).ok_or_else(|| mistake(source, text, expected).help(CUT_SHORT))?;
                if !agrees(&mut metadata.partition(name, partition).reported, row) {
                    return Err(mistake(source, text, format!("{name} is listed twice, differently")).help(ONE_MOMENT));
                }
                found += 1;
            }
            if found != count {
                let message = format!("{name} has {count} partitions, but there are lines for {found}");
                return Err(mistake(source, line, message).help(CUT_SHORT));
            }
            is_found = true;
        }
    }
    Ok(is_found)
}

/// Reads `topic "mail" with 2 partitions:`.
fn heading(line: &str) -> Option<(&str, u32)> {
    let (name, rest) = line.strip_prefix("topic \"")?.split_once("\" with ")?;
    Some((name, number(rest.split_once(" partition")?.0)?))
}

fn row(line: &str) -> Option<(u32, Row)> {
    let (partition, rest) = line.strip_prefix("partition ")?.split_once(", leader ")?;
    let (leader, rest) = rest.split_once(", replicas: ")?;
    let (replicas, rest) = rest.split_once(", isrs:")?;
    // An error may follow the list.
    let in_sync = rest.split(|it: char| it.is_alphabetic()).next()?.trim_matches([',', ' ']);
    let leader = if leader == "-1" { None } else { Some(number(leader)?) };
    Some((number(partition)?, Row::settled(leader, ids(replicas)?, ids(in_sync)?)?))
}
