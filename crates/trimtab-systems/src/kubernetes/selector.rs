//! How Kubernetes picks nodes and pods by their labels.

use std::collections::BTreeMap;

use itertools::Itertools;
use trimtab_core::Name;

use super::field::Field;

pub(super) type Labels = BTreeMap<Name, Name>;

/// The label that stands for a host's name.
pub(super) const HOST: &str = "host";

/// What a node's label is called in a cluster file.
pub(super) fn node_label(key: &str) -> Name {
    if key == HOST { "label/host" } else { key }.into()
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Gt,
    Lt,
}

/// A test of one label.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Requirement {
    pub key: Name,
    pub operator: Operator,
    /// In order, and each once.
    pub values: Vec<Name>,
}

impl Requirement {
    pub fn new(key: impl Into<Name>, operator: Operator, values: impl IntoIterator<Item = Name>) -> Self {
        Self { key: key.into(), operator, values: values.into_iter().sorted().dedup().collect() }
    }

    fn read(field: Field<'_>) -> Option<Self> {
        let operator = match field.get("operator").text() {
            "In" => Operator::In,
            "NotIn" => Operator::NotIn,
            "Exists" => Operator::Exists,
            "DoesNotExist" => Operator::DoesNotExist,
            "Gt" => Operator::Gt,
            "Lt" => Operator::Lt,
            _ => return field.get("operator").refuse("In, NotIn, Exists, DoesNotExist, Gt or Lt"),
        };
        Some(Self::new(field.get("key").required_text(), operator, field.get("values").names()))
    }

    pub fn accepts(&self, value: Option<&Name>) -> bool {
        let is_listed = || value.is_some_and(|value| self.values.binary_search(value).is_ok());
        let numbers = || Some((value?.parse::<i64>().ok()?, self.values.first()?.parse::<i64>().ok()?));
        match self.operator {
            Operator::In => is_listed(),
            Operator::NotIn => !is_listed(),
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
            Operator::Gt => numbers().is_some_and(|(value, bound)| value > bound),
            Operator::Lt => numbers().is_some_and(|(value, bound)| value < bound),
        }
    }
}

/// Requirements that must all be met.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Term(pub Vec<Requirement>);

impl Term {
    pub fn new(requirements: impl IntoIterator<Item = Requirement>) -> Self {
        Self(requirements.into_iter().sorted().dedup().collect())
    }

    /// A label selector. An empty one matches everything, and an absent one nothing.
    pub fn of_labels(selector: Field<'_>) -> Option<Self> {
        let equal = |(key, value): (&str, Field<'_>)| Requirement::new(key, Operator::In, [value.name()]);
        let expressions = selector.get("matchExpressions").items().filter_map(Requirement::read);
        selector.exists().then(|| Self::new(selector.get("matchLabels").entries().map(equal).chain(expressions)))
    }

    /// A term of a node affinity. An empty one matches nothing.
    pub fn of_nodes(term: Field<'_>) -> Option<Self> {
        let read = |key| term.get(key).items().filter_map(Requirement::read);
        let labels = read("matchExpressions").map(|it| Requirement { key: node_label(&it.key), ..it });
        // The name is the only field that a node can be picked by.
        let fields = read("matchFields").map(|it| Requirement { key: HOST.into(), ..it });
        Some(Self::new(labels.chain(fields))).filter(|term| !term.0.is_empty())
    }

    pub fn accepts(&self, labels: &Labels) -> bool {
        self.0.iter().all(|requirement| requirement.accepts(labels.get(&requirement.key)))
    }
}

/// The nodes that meet any one of these terms.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Affinity(pub Vec<Term>);

impl Affinity {
    pub fn read(selector: Field<'_>) -> Option<Self> {
        let terms = selector.get("nodeSelectorTerms").items().filter_map(Term::of_nodes);
        selector.exists().then(|| Self(terms.sorted().dedup().collect()))
    }

    pub fn all_of(requirements: impl IntoIterator<Item = Requirement>) -> Self {
        Self(vec![Term::new(requirements)])
    }

    /// Whether it asks nothing of a node.
    pub fn is_open(&self) -> bool {
        self.0.iter().any(|term| term.0.is_empty())
    }
}

/// Some pods, by namespace and labels.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Selection {
    /// In order, and each once.
    pub namespaces: Vec<Name>,
    /// More namespaces, by their labels.
    pub namespace_labels: Option<Term>,
    pub labels: Term,
}

impl Selection {
    /// What a rule of a pod selects, if it can select anything. It may take values from the pod's own labels.
    pub fn read(rule: Field<'_>, namespace: &Name, own: &Labels) -> Option<Self> {
        let like_own = |list, operator| {
            let keys = rule.get(list).items().map(Field::text);
            keys.filter_map(move |key| Some(Requirement::new(key, operator, [own.get(key)?.clone()])))
        };
        let labels = Term::of_labels(rule.get("labelSelector"))?.0.into_iter();
        let labels = labels.chain(like_own("matchLabelKeys", Operator::In));
        let labels = Term::new(labels.chain(like_own("mismatchLabelKeys", Operator::NotIn)));
        let namespace_labels = Term::of_labels(rule.get("namespaceSelector"));
        let mut namespaces = rule.get("namespaces").names();
        if namespaces.is_empty() && namespace_labels.is_none() {
            namespaces.push(namespace.clone());
        }
        Some(Self { namespaces, namespace_labels, labels })
    }
}
