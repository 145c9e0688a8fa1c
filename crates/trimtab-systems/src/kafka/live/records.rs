//! A run's few records, kept in the cluster so that they outlast the process and its machine.
//!
//! Each is the quota of a client id that no client has. That needs no topic, and no permission beyond that for a rate
//! limit. The id holds the record's text, and the quota a number.

use std::collections::BTreeMap;

use itertools::Itertools;
use kafka_protocol::messages::alter_client_quotas_request::{EntityData, EntryData, OpData};
use kafka_protocol::messages::describe_client_quotas_request::ComponentData;
use kafka_protocol::messages::{AlterClientQuotasRequest, DescribeClientQuotasRequest};
use trimtab_run::Failure;

use crate::kafka::client::{Client, Purpose, text};

const PREFIX: &str = "trimtab-run|";
const ENTITY: &str = "client-id";
/// This kind of quota is not looked up for produce or fetch requests.
const QUOTA: &str = "controller_mutation_rate";

pub(super) type Records = BTreeMap<String, f64>;

pub(super) fn read(client: &mut Client) -> Result<Records, Failure> {
    const ANY_NAME: i8 = 2;
    let component = ComponentData::default().with_entity_type(text(ENTITY)).with_match_type(ANY_NAME).with_match(None);
    let response =
        client.ask_any(&DescribeClientQuotasRequest::default().with_components(vec![component]).with_strict(true))?;
    let purpose = Purpose { action: "read the records of earlier runs", permission: "DescribeConfigs on the cluster" };
    purpose.check(response.error_code, response.error_message.as_deref())?;
    let records = response.entries.iter().flatten().filter_map(|entry| {
        let name = entry.entity.first()?.entity_name.as_deref()?.strip_prefix(PREFIX)?;
        Some((name.to_owned(), entry.values.iter().find(|value| value.key.as_str() == QUOTA)?.value))
    });
    Ok(records.collect())
}

/// Gives each record a number above 0, or with `None` removes it.
pub(super) fn write<'a>(
    client: &mut Client,
    names: impl IntoIterator<Item = &'a String>,
    number: Option<f64>,
) -> Result<(), Failure> {
    let entry = |name: &String| {
        let entity = EntityData::default()
            .with_entity_type(text(ENTITY))
            .with_entity_name(Some(text(format!("{PREFIX}{name}"))));
        let operation =
            OpData::default().with_key(text(QUOTA)).with_value(number.unwrap_or(0.0)).with_remove(number.is_none());
        EntryData::default().with_entity(vec![entity]).with_ops(vec![operation])
    };
    let entries = names.into_iter().map(entry).collect_vec();
    if entries.is_empty() {
        return Ok(());
    }
    let purpose = Purpose { action: "keep the records of a run", permission: "AlterConfigs on the cluster" };
    let results = client.ask_any(&AlterClientQuotasRequest::default().with_entries(entries))?.entries;
    results.iter().try_for_each(|result| purpose.check(result.error_code, result.error_message.as_deref()))
}
