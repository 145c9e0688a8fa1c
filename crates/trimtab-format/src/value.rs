//! The core's values as trimtab's own files spell them, for use in other files and in answers.

use crate::document::Node;
use crate::schema::Value;
pub use crate::schema::suggest;
use crate::writer::Writer;

/// A name, a number, a quantity, or any other value that a file may hold.
pub trait Readable: Sized {
    /// Gives `None` only once it has noted a mistake in the document.
    fn read(node: Node) -> Option<Self>;
}

impl<V: Value> Readable for V {
    fn read(node: Node) -> Option<Self> {
        <V as Value>::read(node)
    }
}

/// Any part of a cluster file or a plan file.
pub trait Writable {
    /// It as JSON, on one line.
    fn to_json(&self) -> String;
}

impl<V: Value> Writable for V {
    fn to_json(&self) -> String {
        Writer::json_of(|out| self.write(out))
    }
}
