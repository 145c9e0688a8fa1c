//! The output of `kafka-topics.sh --describe`.

use std::collections::BTreeMap;

use itertools::Itertools;
use trimtab_format::{Diagnostic, Source};

use super::metadata::{CUT_SHORT, Metadata, ONE_MOMENT, Row, agrees, lines, mistake};
use super::placement::Constraints;
use super::{A_TOPIC_NAME, ids, is_topic_name, number};

/// Tells whether the source has any.
pub(super) fn read(source: &Source, metadata: &mut Metadata) -> Result<bool, Diagnostic> {
    let (mut headers, mut is_found) = (BTreeMap::new(), false);
    for text in lines(source).filter(|text| text.starts_with("Topic:")) {
        let line = Line { source, text, fields: fields(text) };
        let name = line.parse("Topic", A_TOPIC_NAME, |name| is_topic_name(name).then_some(name))?;
        let is_consistent = if line.get("PartitionCount").is_some() {
            let count = line.parse("PartitionCount", "a count", number)?;
            headers.insert(name, (text, count));
            let topic = metadata.topic(name);
            topic.min_in_sync = line.min_in_sync()?.max(topic.min_in_sync);
            topic.constraints = topic.constraints.take().or_else(|| Constraints::in_configs(text));
            agrees(&mut topic.partition_count, count)
        } else {
            let partition = line.parse("Partition", "a partition's number", number)?;
            agrees(&mut metadata.partition(name, partition).described, line.row()?)
        };
        if !is_consistent {
            return Err(mistake(source, text, format!("{name} is described twice, differently")).help(ONE_MOMENT));
        }
        metadata.topic(name).is_being_deleted |= line.get("MarkedForDeletion") == Some("true");
        is_found = true;
    }
    for (name, (header, count)) in headers {
        let topic = metadata.topic(name);
        let rows = topic.partitions.iter().filter(|(_, it)| it.described.is_some()).map(|(&number, _)| number);
        if !topic.is_being_deleted && !rows.clone().eq(0..count) {
            let problem = match rows.clone().find(|&number| number >= count) {
                Some(beyond) => format!("there is a line for partition {beyond}"),
                None => format!("there are lines for only {}", rows.count()),
            };
            return Err(
                mistake(source, header, format!("{name} has {count} partitions, but {problem}")).help(CUT_SHORT)
            );
        }
    }
    Ok(is_found)
}

struct Line<'a> {
    source: &'a Source,
    text: &'a str,
    fields: Vec<(&'a str, &'a str)>,
}

impl<'a> Line<'a> {
    fn get(&self, key: &str) -> Option<&'a str> {
        self.fields.iter().find(|(known, _)| *known == key).map(|&(_, value)| value)
    }

    fn parse<T>(&self, key: &str, expected: &str, parse: impl Fn(&'a str) -> Option<T>) -> Result<T, Diagnostic> {
        let absent = || mistake(self.source, self.text, format!("this line has no `{key}:`")).help(CUT_SHORT);
        let value = self.get(key).ok_or_else(absent)?;
        parse(value).ok_or_else(|| mistake(self.source, value, format!("{key}: expected {expected}")))
    }

    fn row(&self) -> Result<Row, Diagnostic> {
        if self.fields.iter().filter(|(key, _)| *key == "Topic").count() > 1 {
            return Err(mistake(self.source, self.text, "several lines have run together here").help(CUT_SHORT));
        }
        let leader = |text: &str| if matches!(text, "none" | "-1") { Some(None) } else { number(text).map(Some) };
        let replicas = |text: &str| ids(text).filter(|ids| !ids.is_empty() && ids.iter().all_unique());
        let has = |key| self.get(key).is_some_and(|value| !value.is_empty());
        Ok(Row {
            leader: self.parse("Leader", "a broker's id, or `none`", leader)?,
            replicas: self.parse("Replicas", "the ids of distinct brokers, such as `1,2,3`", replicas)?,
            in_sync: self.parse("Isr", "the ids of brokers, such as `1,2,3`", ids)?.into_iter().collect(),
            is_moving: has("Adding Replicas") || has("Removing Replicas"),
            has_observers: has("Observers"),
        })
    }

    fn min_in_sync(&self) -> Result<Option<u32>, Diagnostic> {
        let mut configs = self.get("Configs").unwrap_or_default().split(',');
        let value = configs.find_map(|config| config.trim().strip_prefix("min.insync.replicas="));
        let unreadable = |value| mistake(self.source, value, "min.insync.replicas: expected a count");
        value.map(|value| number(value).ok_or_else(|| unreadable(value))).transpose()
    }
}

/// Splits a line at its keys. Tabs can't be relied on: pasting makes spaces of them.
fn fields(line: &str) -> Vec<(&str, &str)> {
    let keys = line.match_indices(':').filter_map(|(colon, _)| {
        let before = line[..colon].trim_end_matches(|it: char| it.is_ascii_alphabetic());
        let is_word = before.is_empty() || before.ends_with(char::is_whitespace);
        let key = &line[before.len()..colon];
        let first_word = ["Adding ", "Removing "].iter().find_map(|word| before.strip_suffix(word));
        let start = first_word.filter(|_| key == "Replicas").unwrap_or(before).len();
        (is_word && key.starts_with(char::is_uppercase)).then_some((start, colon))
    });
    let keys = keys.chain([(line.len(), line.len())]).tuple_windows();
    keys.map(|((start, colon), (end, _))| (&line[start..colon], line[colon + 1..end].trim())).collect()
}
