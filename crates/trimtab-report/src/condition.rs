//! How a host is doing, in a word and a shape.

/// The worst that can be said of a host, or of one resource on it. The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Condition {
    Down,
    Offline,
    OverLimit,
    Stranded,
    Above,
    Below,
    Cordoned,
    InUse,
    Empty,
    Closed,
}

impl Condition {
    pub fn is_trouble(self) -> bool {
        self < Self::Cordoned
    }

    pub fn class(self) -> &'static str {
        self.class_and_words().0
    }

    pub fn words(self) -> &'static str {
        self.class_and_words().1
    }

    fn class_and_words(self) -> (&'static str, &'static str) {
        match self {
            Self::Down => ("down", "down"),
            Self::Offline => ("offline", "offline"),
            Self::OverLimit => ("over", "over a limit"),
            Self::Stranded => ("stranded", "not yet emptied"),
            Self::Above => ("above", "above the band"),
            Self::Below => ("below", "below the band"),
            Self::Cordoned => ("cordoned", "closed to new replicas"),
            Self::InUse => ("used", "fine"),
            Self::Empty => ("empty", "empty"),
            Self::Closed => ("closed", "closed and empty"),
        }
    }
}
