//! From bytes to text. A byte-order mark says the encoding, and without one it is UTF-8 unless the user names another.

use std::borrow::Cow;
use std::io::Read;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

/// The text, and the offset in it of the first thing that is no text in that encoding.
pub fn decode<'a>(bytes: &'a [u8], encoding: &'static Encoding) -> (Cow<'a, str>, Option<usize>) {
    let (text, _, is_damaged) = encoding.decode(bytes);
    let flaw = text.find(if is_damaged { char::REPLACEMENT_CHARACTER } else { '\0' });
    (text, flaw)
}

/// The same for input that is too large to hold.
pub(crate) fn decoding<'a>(reader: impl Read + 'a) -> impl Read + 'a {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader)
}
