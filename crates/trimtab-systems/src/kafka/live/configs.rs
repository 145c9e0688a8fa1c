//! The settings of topics and brokers.

use std::collections::BTreeMap;
use std::fmt;

use itertools::Itertools;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::describe_configs_response::DescribeConfigsResult;
use kafka_protocol::messages::incremental_alter_configs_request::{AlterConfigsResource, AlterableConfig};
use kafka_protocol::messages::{DescribeConfigsRequest, IncrementalAlterConfigsRequest};
use kafka_protocol::protocol::Request;
use trimtab_run::Failure;

use crate::kafka::BrokerId;
use crate::kafka::client::{Client, Purpose, text};
use crate::kafka::metadata::Metadata;
use crate::kafka::placement::Constraints;

/// What has settings.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Resource {
    /// The defaults of all brokers.
    Brokers,
    Broker(BrokerId),
    Topic(String),
}

impl Resource {
    /// Its type and its name in the protocol.
    fn identity(&self) -> (i8, String) {
        match self {
            Self::Brokers => (4, String::new()),
            Self::Broker(id) => (4, id.to_string()),
            Self::Topic(name) => (2, name.clone()),
        }
    }

    /// The protocol's source of a value that is set on this very resource, and not inherited.
    fn own_source(&self) -> i8 {
        match self {
            Self::Topic(_) => 1,
            Self::Broker(_) => 2,
            Self::Brokers => 3,
        }
    }

    /// Only a broker itself answers for its settings.
    fn ask<R: Request>(&self, client: &mut Client, request: &R) -> Result<R::Response, Failure> {
        if let Self::Broker(id) = self { client.ask(*id, request) } else { client.ask_any(request) }
    }

    /// A topic that has been deleted is no failure.
    fn check(&self, verb: &str, operation: &str, code: i16, detail: Option<&str>) -> Result<(), Failure> {
        let permission =
            format!("{operation} on {}", if let Self::Topic(_) = self { "every topic" } else { "the cluster" });
        let code = if code == ResponseError::UnknownTopicOrPartition.code() { 0 } else { code };
        Purpose { action: &format!("{verb} the settings of {self}"), permission: &permission }.check(code, detail)
    }

    fn to_describe(&self, keys: &[&str]) -> DescribeConfigsResource {
        let ((kind, name), keys) = (self.identity(), keys.iter().map(|&key| text(key)).collect());
        DescribeConfigsResource::default()
            .with_resource_type(kind)
            .with_resource_name(text(name))
            .with_configuration_keys(Some(keys))
    }

    fn check_described(&self, result: &DescribeConfigsResult) -> Result<(), Failure> {
        self.check("read", "DescribeConfigs", result.error_code, result.error_message.as_deref())
    }

    /// Those of some keys that are set on it. Kafka may hide a value, which is then `None`.
    pub fn own_values(&self, client: &mut Client, keys: &[&str]) -> Result<BTreeMap<String, Option<String>>, Failure> {
        let results =
            self.ask(client, &DescribeConfigsRequest::default().with_resources(vec![self.to_describe(keys)]))?.results;
        results.iter().try_for_each(|result| self.check_described(result))?;
        let own = results.iter().flat_map(|result| &result.configs).filter(|it| it.config_source == self.own_source());
        Ok(own.map(|config| (config.name.to_string(), config.value.as_ref().map(ToString::to_string))).collect())
    }

    /// Sets each key, or with `None` deletes it.
    pub fn alter(&self, client: &mut Client, values: &[(&str, Option<String>)]) -> Result<(), Failure> {
        let configs = values.iter().map(|(key, value)| {
            let config = AlterableConfig::default().with_name(text(*key)).with_config_operation(value.is_none().into());
            config.with_value(value.as_deref().map(text))
        });
        let (kind, name) = self.identity();
        let resource = AlterConfigsResource::default().with_resource_type(kind).with_resource_name(text(name));
        let request =
            IncrementalAlterConfigsRequest::default().with_resources(vec![resource.with_configs(configs.collect())]);
        let responses = self.ask(client, &request)?.responses;
        responses
            .iter()
            .try_for_each(|it| self.check("change", "AlterConfigs", it.error_code, it.error_message.as_deref()))
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Brokers => f.write_str("the brokers"),
            Self::Broker(id) => write!(f, "broker {id}"),
            Self::Topic(name) => write!(f, "the topic {name}"),
        }
    }
}

/// Reads the settings that bind a plan.
pub(super) fn read_topic_rules(client: &mut Client, metadata: &mut Metadata) -> Result<(), Failure> {
    const TOPICS_PER_REQUEST: usize = 1_000;
    const KEYS: [&str; 2] = ["min.insync.replicas", "confluent.placement.constraints"];
    let resources = metadata.topics.keys().map(|name| Resource::Topic(name.clone()).to_describe(&KEYS)).collect_vec();
    for resources in resources.chunks(TOPICS_PER_REQUEST) {
        for result in client.ask_any(&DescribeConfigsRequest::default().with_resources(resources.to_vec()))?.results {
            Resource::Topic(result.resource_name.to_string()).check_described(&result)?;
            let Some(topic) = metadata.topics.get_mut(result.resource_name.as_str()) else { continue };
            let value = |key: &str| result.configs.iter().find(|config| config.name.as_str() == key)?.value.as_deref();
            topic.min_in_sync = value(KEYS[0]).and_then(|count| count.parse().ok());
            topic.constraints = value(KEYS[1]).and_then(Constraints::at_start_of);
        }
    }
    Ok(())
}
