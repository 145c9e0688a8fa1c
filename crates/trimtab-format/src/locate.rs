//! From the core's mistakes back to the lines that caused them.

use trimtab_core::{Invalid, Mistake, Name};

use crate::document::Node;
use crate::error::Diagnostic;
use crate::{Error, Source};

impl Error {
    /// Shows each of a planner's objections at the line that caused it, given the sources that its cluster came from.
    pub fn locate(invalid: &Invalid, sources: &[Source]) -> Self {
        Self::new(invalid.mistakes.iter().map(|mistake| locate(mistake, sources)))
    }

    /// The same for the caller's own objections: each is a path, as in a [`Mistake`], and a message.
    pub fn of_fields(objections: impl IntoIterator<Item = (Vec<Name>, String)>, sources: &[Source]) -> Self {
        let objections = objections.into_iter();
        Self::new(objections.map(|(path, message)| place(Diagnostic::of_field(&path, &message, None), &path, sources)))
    }
}

pub(crate) fn locate(mistake: &Mistake, sources: &[Source]) -> Diagnostic {
    place(Diagnostic::of_field(&mistake.path, &mistake.message, mistake.suggestion.as_deref()), &mistake.path, sources)
}

/// Blames the source that has the most of the path, and the last of those, since later files win.
fn place(diagnostic: Diagnostic, path: &[Name], sources: &[Source]) -> Diagnostic {
    let documents: Vec<_> = sources.iter().filter_map(|source| source.document().ok()).collect();
    let found = documents.iter().filter_map(|document| follow(document.root(), path));
    match found.max_by_key(|&(depth, _)| depth) {
        Some((_, node)) => node.mark(diagnostic),
        None => diagnostic,
    }
}

/// The last value on a path that is there, and how far along it is.
fn follow<'a>(root: Node<'a>, path: &[Name]) -> Option<(usize, Node<'a>)> {
    let nodes = path.iter().scan(root, |node, key| {
        *node = child(*node, key)?;
        Some(*node)
    });
    nodes.enumerate().last()
}

fn child<'a>(node: Node<'a>, key: &str) -> Option<Node<'a>> {
    if !node.is_list() {
        return node.get(key);
    }
    let name = |item: &Node<'a>| item.get("name").and_then(Node::as_text);
    let by_index = || node.children().nth(key.parse().ok()?).filter(|item| name(item).is_none());
    node.children().find(|item| name(item) == Some(key)).or_else(by_index)
}
