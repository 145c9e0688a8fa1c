//! What comes along when a file is copied from a terminal or a chat: prompts, log lines and code fences.

use std::ops::Range;

const LINE_ENDS: [char; 2] = ['\n', '\r'];
/// How many bytes are looked at from each end. A JSON file may be one line of a gigabyte.
const REACH: usize = 64 << 10;

/// The text without such lines at its two ends. Any other line stays, since it may be a rule.
pub fn body(text: &str) -> Range<usize> {
    let is_around = |line: &&str| line.trim().is_empty() || is_fence(line) || is_terminal_noise(line);
    let before = first_lines(text).split_inclusive(LINE_ENDS).take_while(is_around);
    let start = before.clone().map(str::len).sum();
    let after = last_lines(&text[start..]).split_inclusive(LINE_ENDS).rev().take_while(is_around);
    // A fence that never closes was cut short, and the last blank lines may belong to a YAML text.
    if before.filter(|line| is_fence(line)).count() != after.clone().filter(|line| is_fence(line)).count() {
        return 0..text.len();
    }
    let is_blank = after.clone().all(|line| line.trim().is_empty());
    start..text.len() - if is_blank { 0 } else { after.map(str::len).sum() }
}

/// The whole lines that are within reach of the start.
fn first_lines(text: &str) -> &str {
    let Some(near) = text.as_bytes().get(..REACH) else { return text };
    &text[..near.iter().rposition(|byte| b"\n\r".contains(byte)).map_or(0, |end| end + 1)]
}

fn last_lines(text: &str) -> &str {
    let Some(start) = text.len().checked_sub(REACH) else { return text };
    text.as_bytes()[start..].iter().position(|byte| b"\n\r".contains(byte)).map_or("", |end| &text[start + end + 1..])
}

pub(super) fn is_fence(line: &str) -> bool {
    line.starts_with("```") || line.starts_with("~~~")
}

pub(super) fn is_terminal_noise(line: &str) -> bool {
    is_prompt(line) || is_harmless_log(line)
}

/// As in `$ cat a`, `ops@db:~$`, `[root@db ~]#`, `ops@mac ~ %` and `PS C:\Users\Ops>`.
fn is_prompt(line: &str) -> bool {
    let first = first_word(line);
    let names_a_user =
        first.contains('@') && !first.starts_with('#') && !first.contains(['{', '"']) && line.contains(['$', '#', '%']);
    let names_a_drive = first == "PS" || first.get(1..3) == Some(":\\");
    matches!(first, "$" | "%" | "❯" | "➜") || names_a_user || (names_a_drive && line.contains('>'))
}

/// A line that reports an error stays, to be refused: the output beside it may not be whole.
fn is_harmless_log(line: &str) -> bool {
    let is_among = |word: &str, levels: &[&str]| {
        levels.iter().any(|level| word.trim_matches(['[', ']', ':']).eq_ignore_ascii_case(level))
    };
    let first = first_word(line);
    let starts_with_date = matches!(
        first.trim_start_matches('[').as_bytes(),
        [b'0'..=b'9', _, _, b'0'..=b'9', b'-' | b'/', b'0'..=b'9', ..]
    );
    (starts_with_date || is_among(first, &["debug", "info", "warn", "warning"]))
        && !line.split([' ', '\t', '=']).any(|word| is_among(word.trim(), &["error", "fatal"]))
}

/// Empty if the line is indented.
fn first_word(line: &str) -> &str {
    line.split(char::is_whitespace).next().unwrap_or_default()
}
