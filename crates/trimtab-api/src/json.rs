//! Parts of JSON that several answers share.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;

use serde::ser::Error;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use trimtab_core::{Fix, Name, Obstacle, Plan, WhatIf};
use trimtab_format::value::Writable;
use trimtab_format::{what_if, write_plan};
use trimtab_systems::{Note, Notes};

use crate::response::Unchecked;

pub(crate) fn with_unchecked<S: Serializer>(
    answer: impl Serialize,
    unchecked: &Unchecked,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Json<'a, A> {
        #[serde(flatten)]
        answer: A,
        #[serde(skip_serializing_if = "BTreeMap::is_empty")]
        unchecked: &'a Unchecked,
    }
    Json { answer, unchecked }.serialize(serializer)
}

/// A value as a plan file spells it. So an amount keeps all of its digits, which a float would lose.
pub(crate) struct AsInFile<'a, V>(pub &'a V);

impl<V: Writable> Serialize for AsInFile<'_, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        RawValue::from_string(self.0.to_json()).map_err(S::Error::custom)?.serialize(serializer)
    }
}

/// A plan, just as its file has it.
pub(crate) struct PlanFile<'a>(pub &'a Plan);

impl Serialize for PlanFile<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut file = Vec::new();
        write_plan(self.0, &mut file).map_err(S::Error::custom)?;
        serde_json::from_slice::<&RawValue>(&file).map_err(S::Error::custom)?.serialize(serializer)
    }
}

pub(crate) fn sentences(findings: impl IntoIterator<Item: Display>) -> Vec<String> {
    findings.into_iter().map(|finding| finding.to_string()).collect()
}

#[derive(Serialize)]
pub(crate) struct FixJson {
    message: String,
    flags: Vec<String>,
    edits: Vec<WhatIf>,
}

pub(crate) fn fixes(fixes: &[Fix]) -> Vec<FixJson> {
    let json =
        |fix: &Fix| FixJson { message: fix.to_string(), flags: what_if::flags(&fix.edits()), edits: fix.edits() };
    fixes.iter().map(json).collect()
}

/// What an import or an export has written, and its notes, as `--format json` prints them.
pub fn files_and_notes(files: &[PathBuf], notes: &Notes) -> Value {
    let note = |note: &Note| {
        let facts = BTreeMap::from_iter(note.facts.iter().cloned());
        json!({"kind": note.kind.as_str(), "code": note.code, "message": note.message, "subjects": note.subjects, "facts": facts})
    };
    let files = Vec::from_iter(files.iter().map(|path| path.display().to_string()));
    json!({"files": files, "notes": Vec::from_iter(notes.iter().map(note))})
}

/// The partition that an obstacle is about.
#[derive(Serialize)]
pub(crate) struct Subject<'a> {
    workload: &'a Name,
    partition: &'a Name,
}

pub(crate) fn subject(obstacle: &Obstacle) -> Option<Subject<'_>> {
    obstacle.partition().map(|name| Subject { workload: &name.workload, partition: &name.partition })
}
