//! The output of `kafka-broker-api-versions.sh`. Only each broker's first line matters:
//! `host:9092 (id: 1 rack: a isFenced: false) -> (`.

use trimtab_format::{Diagnostic, Source};

use super::metadata::{Broker, Metadata, ONE_MOMENT, lines, mistake};
use super::number;

/// Tells whether the source has any.
pub(super) fn read(source: &Source, metadata: &mut Metadata) -> Result<bool, Diagnostic> {
    let mut is_found = false;
    for line in lines(source) {
        // Log lines name brokers in the same way, but after other words.
        let Some((_, rest)) = line.split_once(" (id: ").filter(|(address, _)| !address.trim().contains(' ')) else {
            continue;
        };
        let unreadable = || mistake(source, line, "expected a broker, such as `host:9092 (id: 1 rack: a) -> (`");
        let (node, answer) = rest.split_once(") ->").or(rest.rsplit_once(')')).ok_or_else(unreadable)?;
        let (node, fenced) = node.rsplit_once(" isFenced: ").unwrap_or((node, "false"));
        let (id, rack) = node.split_once(" rack: ").ok_or_else(unreadable)?;
        let id = number(id.trim()).ok_or_else(unreadable)?;
        let rack = Some(rack.trim()).filter(|rack| !matches!(*rack, "null" | "")).map(String::from);

        let broker = Broker { rack, is_fenced: fenced.starts_with("true") };
        if metadata.listed.insert(id, broker).is_some_and(|earlier| earlier != metadata.listed[&id]) {
            return Err(mistake(source, line, format!("broker {id} is listed twice, differently")).help(ONE_MOMENT));
        }
        if answer.trim_start().starts_with("ERROR") {
            metadata.silent.insert(id);
        }
        (metadata.shows_racks, is_found) = (true, true);
    }
    Ok(is_found)
}
