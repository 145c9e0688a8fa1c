//! Finds the pods that a selector picks, without a look at all the others.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use trimtab_core::Name;

use super::note;
use super::pod::Pod;
use super::selector::{Labels, Operator, Requirement, Selection, Term};
use crate::common::Notes;

/// The label that every namespace has, with its name.
const NAMESPACE_NAME: &str = "kubernetes.io/metadata.name";
/// With more namespaces than this, the pods of all are searched at once.
const FEW_NAMESPACES: usize = 16;

/// Pods with something in common. Each part that is none stands for any.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Bucket<'a> {
    namespace: Option<&'a Name>,
    key: Option<&'a Name>,
    value: Option<&'a Name>,
}

/// Pods go by their position in the list that it was made of.
#[derive(Clone)]
pub(super) struct Index<'a> {
    pods: &'a [Pod],
    buckets: FxHashMap<Bucket<'a>, Vec<usize>>,
    /// The namespaces that each selector of them picks, in order.
    namespaces: FxHashMap<&'a Term, Vec<&'a Name>>,
}

impl<'a> Index<'a> {
    /// It serves only for these selections.
    pub fn new(
        pods: &'a [Pod],
        selections: impl Iterator<Item = &'a Selection>,
        namespace_labels: &BTreeMap<Name, Labels>,
        notes: &mut Notes,
    ) -> Self {
        let in_use = pods.iter().map(|pod| &pod.id.namespace).dedup().collect_vec();
        let (mut keys, mut namespaces) = (FxHashSet::default(), FxHashMap::default());
        for selection in selections {
            keys.extend(selection.labels.0.iter().map(|requirement| &requirement.key));
            if let Some(term) = &selection.namespace_labels {
                let is_picked = |name: &&Name| picks(term, name, namespace_labels.get(*name), notes);
                namespaces.entry(term).or_insert_with(|| in_use.iter().copied().filter(is_picked).collect());
            }
        }
        let mut buckets = FxHashMap::<_, Vec<_>>::default();
        for (position, pod) in pods.iter().enumerate() {
            let labels = pod.labels.iter().filter(|(key, _)| keys.contains(key));
            let parts = labels.flat_map(|(key, value)| [(Some(key), Some(value)), (Some(key), None)]);
            for (key, value) in parts.chain([(None, None)]) {
                for namespace in [Some(&pod.id.namespace), None] {
                    buckets.entry(Bucket { namespace, key, value }).or_default().push(position);
                }
            }
        }
        Self { pods, buckets, namespaces }
    }

    /// It is lazy, so that a caller can stop at the first pod that settles its question.
    pub fn select(&self, selection: &'a Selection) -> impl Iterator<Item = usize> {
        let candidates = self.buckets_for(selection).into_iter().filter_map(|bucket| self.buckets.get(&bucket));
        candidates.flatten().copied().filter(move |&position| self.is_selected(selection, position))
    }

    /// Gives at least those selected pods that no earlier call gave. Many broad selections then cost as one.
    pub fn take(&mut self, selection: &'a Selection) -> Vec<usize> {
        let mut taken = Vec::new();
        for bucket in self.buckets_for(selection) {
            let Some(mut pods) = self.buckets.remove(&bucket) else { continue };
            taken.extend(pods.extract_if(.., |position| self.is_selected(selection, *position)));
            self.buckets.insert(bucket, pods);
        }
        taken
    }

    fn is_selected(&self, selection: &'a Selection, position: usize) -> bool {
        let Pod { id, labels, .. } = &self.pods[position];
        let is_listed = selection.namespaces.binary_search(&id.namespace).is_ok();
        (is_listed || self.picked(selection).binary_search(&&id.namespace).is_ok()) && selection.labels.accepts(labels)
    }

    fn picked(&self, selection: &'a Selection) -> &[&'a Name] {
        selection.namespace_labels.as_ref().and_then(|term| self.namespaces.get(term)).map_or(&[], Vec::as_slice)
    }

    /// The buckets that hold every selected pod, and the fewest others. No pod is on two of them.
    fn buckets_for(&self, selection: &'a Selection) -> Vec<Bucket<'a>> {
        let picked = self.picked(selection);
        let namespaces = match selection.namespaces.len() + picked.len() {
            ..=FEW_NAMESPACES => selection.namespaces.iter().merge(picked.iter().copied()).dedup().map(Some).collect(),
            _ => vec![None],
        };
        let buckets = |key: Option<&'a Name>, values: Vec<Option<&'a Name>>| {
            let pairs = namespaces.iter().cartesian_product(values);
            pairs.map(|(&namespace, value)| Bucket { namespace, key, value }).collect_vec()
        };
        let narrowed = selection.labels.0.iter().filter_map(|Requirement { key, operator, values }| match operator {
            Operator::In => Some(buckets(Some(key), values.iter().map(Some).collect())),
            Operator::Exists => Some(buckets(Some(key), vec![None])),
            _ => None,
        });
        let size = |buckets: &Vec<Bucket<'a>>| buckets.iter().flat_map(|it| self.buckets.get(it)).map(Vec::len).sum();
        narrowed.min_by_key::<usize, _>(size).unwrap_or_else(|| buckets(None, vec![None]))
    }
}

fn picks(term: &Term, namespace: &Name, labels: Option<&Labels>, notes: &mut Notes) -> bool {
    term.0.iter().all(|requirement| match labels {
        _ if requirement.key == NAMESPACE_NAME => requirement.accepts(Some(namespace)),
        Some(labels) => requirement.accepts(labels.get(&requirement.key)),
        None => {
            let message = "a `namespaceSelector` matches every namespace whose labels are not in the input";
            notes.add(note::no_namespaces(message));
            true
        }
    })
}
