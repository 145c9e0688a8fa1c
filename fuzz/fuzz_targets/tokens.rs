//! A tokens file: adding a token keeps all that were there.

#![no_main]

use trimtab_format::Source;
use trimtab_format::tokens::{self, Role, Token};
use trimtab_fuzz::accepted;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some(source) = accepted(Source::new("tokens", data)) else { return };
    let Some(mut expected) = accepted(tokens::read(&source)) else { return };
    let token = Token::new("new", Role::Reader, "7".repeat(64));
    if let Some(longer) = accepted(tokens::add(&source, token.clone())) {
        expected.push(token);
        assert_eq!(tokens::read(&Source::new("longer", longer).unwrap()), Ok(expected));
    }
});
