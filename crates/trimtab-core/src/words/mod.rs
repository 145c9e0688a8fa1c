//! The one place where findings become sentences. Each file has the `Display` of some of them, and nothing else.

/// Implements `Display` with an expression that gives the text.
macro_rules! says {
    ($type:ty, |$this:ident| $text:expr) => {
        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let $this = self;
                f.pad(AsRef::<str>::as_ref(&$text))
            }
        }
    };
}

mod explanation;
mod fix;
mod objection;
mod obstacle;
mod subjects;
mod violation;
