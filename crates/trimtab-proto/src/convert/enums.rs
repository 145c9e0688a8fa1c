use trimtab_control::wire;

use super::Malformed;
use crate::v1;

/// An enum that travels as a number.
pub(super) trait Numbered: Sized {
    fn number(self) -> i32;
    fn from_number(number: i32) -> Result<Self, Malformed>;
}

macro_rules! numbered {
    ($name:ident: $($variant:ident),*) => {
        impl Numbered for wire::$name {
            fn number(self) -> i32 {
                match self {
                    $(Self::$variant => v1::$name::$variant.into(),)*
                    // The other side refuses this, which is better than to take it for something else.
                    _ => -1,
                }
            }

            fn from_number(number: i32) -> Result<Self, Malformed> {
                match v1::$name::try_from(number) {
                    $(Ok(v1::$name::$variant) => Ok(Self::$variant),)*
                    Err(_) => Err(Malformed::Unknown(stringify!($name), number)),
                }
            }
        }
    };
}

numbered!(Goal: Keep, Adopt, Add, Sync, Drop);
numbered!(Data: Absent, Partial, Held);
numbered!(Role: Follower, Rising, Leader, Resigning);
numbered!(Verb: Add, Sync, Lead, Follow, Peers, Resize, Drop);
