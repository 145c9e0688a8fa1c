//! The causes behind a parser's complaints, which are often hard to see on a screen.

use super::surroundings::{is_fence, is_terminal_noise};
use super::tape::SyntaxError;

const NO_COMMENTS: (&str, &str) = ("JSON has no comments", "delete it, or use YAML, whose comments start with #");

/// What a character is, if word processors and web pages put it in place of one that means something in a file.
fn lookalike(character: char) -> Option<(&'static str, &'static str)> {
    Some(match character {
        '\u{A0}' | '\u{202F}' => ("a non-breaking space", "replace it with a plain space"),
        '\u{2000}'..='\u{200A}' | '\u{3000}' => ("a typographic space", "replace it with a plain space"),
        '\u{200B}' | '\u{2060}' | '\u{FEFF}' => ("an invisible character", "delete it"),
        '‘' | '’' | '“' | '”' | '„' => ("a curly quote", "replace it with a straight one"),
        '–' | '—' | '•' => ("a typographic dash or bullet", "replace it with `-`"),
        _ => return None,
    })
}

fn blame(at: usize, character: char) -> Option<SyntaxError> {
    let (what, remedy) = lookalike(character)?;
    let mut error = SyntaxError::new(at, format!("this is {what} (U+{:04X})", character as u32));
    error.help = Some(format!("{remedy}; if it is meant, put the whole text in straight quotes"));
    Some(error)
}

/// A lookalike in unquoted YAML, which would quietly make `“a”` another zone than `a`. Within prose it is just text.
pub(super) fn in_plain_text(text: &str, start: usize) -> Option<SyntaxError> {
    if text.is_ascii() {
        return None;
    }
    text.char_indices().find_map(|(at, character)| {
        let (before, after) = (&text[..at], &text[at + character.len_utf8()..]);
        let is_blank = character.is_whitespace() || matches!(character, '\u{200B}' | '\u{2060}' | '\u{FEFF}');
        let stands_for_a_space = after.is_empty() || after.starts_with('#') || before.ends_with(':');
        (before.is_empty() || (is_blank && stands_for_a_space)).then(|| blame(start + at, character))?
    })
}

/// Puts a syntax error in terms of its likely cause, if one is known.
pub(super) fn explain(text: &str, error: SyntaxError) -> SyntaxError {
    let lines = || text.split_inclusive(['\n', '\r']).map(|line| (line.as_ptr().addr() - text.as_ptr().addr(), line));
    // A parser may stumble a line or two after the cause.
    let upto = lines().take_while(|&(start, _)| start <= error.at).filter(|(_, line)| !line.trim().is_empty());
    let near = upto.fold([(0, ""); 2], |[last, _], line| [line, last]);
    let stray = lines().find_map(|(start, line)| stray_line(start, line));
    let in_line = || near.iter().find_map(|&(start, line)| slip_in_line(start, line, error.at));
    stray.or_else(in_line).unwrap_or(error)
}

fn is_comment(text: &str) -> bool {
    text.starts_with("//") || text.starts_with("/*")
}

fn stray_line(start: usize, line: &str) -> Option<SyntaxError> {
    let (message, help) = match line {
        _ if line.starts_with("<<<<<<< ") => ("a merge conflict starts here", "resolve it"),
        _ if is_comment(line) => NO_COMMENTS,
        _ if is_fence(line) => {
            ("this code fence has text outside it, or is never closed", "save only what is inside, and all of it")
        }
        _ if is_terminal_noise(line) => {
            ("this looks like a prompt or a log line", "delete it, or save the output with `>`")
        }
        _ => return None,
    };
    Some(SyntaxError { at: start, message: message.into(), help: Some(help.into()) })
}

fn slip_in_line(start: usize, line: &str, error_at: usize) -> Option<SyntaxError> {
    let found = |at, message: &str, help: &str| SyntaxError { at, message: message.into(), help: Some(help.into()) };
    let from_there = error_at.checked_sub(start).and_then(|at| line.get(at..)).unwrap_or_default();
    if let Some(at) = line.find("\u{1b}[") {
        return Some(found(start + at, "this is a terminal's colour code", "save the output without colour"));
    }
    if is_comment(from_there) {
        return Some(found(error_at, NO_COMMENTS.0, NO_COMMENTS.1));
    }
    // One that is far off, or in the midst of a word, is more likely part of a text.
    let is_suspect = |&(at, _): &(usize, char)| {
        start + at == error_at || line[..at].chars().next_back().is_none_or(|before| " :-".contains(before))
    };
    let is_near = |&(at, _): &(usize, char)| (start + at).abs_diff(error_at) < 120;
    line.char_indices().filter(is_near).filter(is_suspect).find_map(|(at, character)| blame(start + at, character))
}
