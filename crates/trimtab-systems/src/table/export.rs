//! A plan as a table, one step a row.

use trimtab_core::{CheckedPlan, Op};
use trimtab_format::{Diagnostic, Error};

use super::note;
use crate::common::{Exported, waves_with_devices};

const HEADER: [&str; 7] = ["wave", "op", "workload", "partition", "from", "to", "why"];
/// Without it, Excel takes UTF-8 for the system's own encoding.
const BYTE_ORDER_MARK: &str = "\u{FEFF}";

/// How the table is written.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ExportOptions {
    /// Whether `;` stands between cells, as Excel expects where the comma is the decimal mark.
    pub semicolons: bool,
}

/// Gives `plan.csv`, in which no cell can run as a formula. Any cluster will do, imported or not.
pub fn export(checked: &CheckedPlan, options: &ExportOptions) -> Result<Exported, Error> {
    let failed = |cause: &dyn std::error::Error| Diagnostic::new(format!("can't write the table: {cause}"));
    let mut exported = Exported::of(checked);
    let mut writer = csv::WriterBuilder::new()
        .delimiter(if options.semicolons { b';' } else { b',' })
        .terminator(csv::Terminator::CRLF)
        .from_writer(Vec::from(BYTE_ORDER_MARK));
    writer.write_record(HEADER).map_err(|cause| failed(&cause))?;
    let numbered = waves_with_devices(checked)?.iter().zip(1_u64..);
    for (wave, step) in numbered.flat_map(|(steps, wave)| steps.iter().map(move |it| (wave, it))) {
        let (from, to) = match step.op {
            Op::Drop(_) => (step.place(), String::new()),
            _ => (step.source().unwrap_or_default(), step.place()),
        };
        let wave = wave.to_string();
        let texts = [&wave, step.op.as_str(), &step.workload, &step.partition, &from, &to, &step.why];
        let cells = texts.map(as_literal_text);
        for (text, cell) in texts.into_iter().zip(&cells) {
            if text != cell {
                exported.notes.about(note::escaped_formula(), text);
            } else if text.len() > 1 && text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit()) {
                exported.notes.about(note::leading_zeros(), text);
            }
        }
        if step.address.is_some() {
            exported.notes.about(note::addresses(), &step.workload);
        }
        writer.write_record(&cells).map_err(|cause| failed(&cause))?;
    }
    let bytes = writer.into_inner().map_err(|cause| failed(&cause))?;
    exported.add("plan.csv", String::from_utf8_lossy(&bytes));
    Ok(exported)
}

/// Puts `'` wherever a formula could start: also inside the text, which a spreadsheet that expects another
/// separator would split.
fn as_literal_text(text: &str) -> String {
    let (mut safe, mut could_start_cell) = (String::with_capacity(text.len()), true);
    for character in text.chars() {
        let starts_formula = matches!(character, '=' | '+' | '-' | '@' | '＝' | '＋' | '－' | '＠');
        if (could_start_cell && starts_formula) || (safe.is_empty() && matches!(character, '\t' | '\r')) {
            safe.push('\'');
        }
        safe.push(character);
        could_start_cell =
            matches!(character, ',' | ';' | '\t' | '\r' | '\n') || (could_start_cell && matches!(character, ' ' | '"'));
    }
    safe
}
