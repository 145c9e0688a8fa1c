use std::io::{Cursor, Write};

use itertools::Itertools;
use trimtab_systems::table::File;
use zip::write::{SimpleFileOptions, ZipWriter};

use super::rvtools::{V_HOST, V_INFO};
use super::{HOSTS, VMS, clean, import, import_with, refusal, refusal_with, resources, with};
use crate::assert_says;

const RELATIONSHIPS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

fn archive(entries: &[(String, String)]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in entries {
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// Each sheet is its name and its XML. One whose name starts with `_` is hidden. Style 1 is a date.
fn workbook(sheets: &[(&str, String)]) -> Vec<u8> {
    let link = |id: &str, kind, target: &str| {
        format!(r#"<Relationship Id="{id}" Type="{RELATIONSHIPS}/{kind}" Target="{target}"/>"#)
    };
    let (mut entries, mut list, mut links) = (Vec::new(), String::new(), String::new());
    for ((name, xml), id) in sheets.iter().zip(1..) {
        let state = if name.starts_with('_') { "hidden" } else { "visible" };
        list += &format!(r#"<sheet name="{name}" sheetId="{id}" state="{state}" r:id="r{id}"/>"#);
        links += &link(&format!("r{id}"), "worksheet", &format!("worksheets/sheet{id}.xml"));
        entries.push((format!("xl/worksheets/sheet{id}.xml"), format!("<worksheet>{xml}</worksheet>")));
    }
    let related = |links| format!("<Relationships>{links}</Relationships>");
    let styles = r#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>"#;
    entries.extend([
        ("_rels/.rels".into(), related(link("r1", "officeDocument", "xl/workbook.xml"))),
        (
            "xl/workbook.xml".into(),
            format!(r#"<workbook xmlns:r="{RELATIONSHIPS}"><sheets>{list}</sheets></workbook>"#),
        ),
        ("xl/_rels/workbook.xml.rels".into(), related(links)),
        ("xl/styles.xml".into(), styles.into()),
    ]);
    archive(&entries)
}

/// The XML of lines of cells. A cell that is XML already stays as it is.
fn sheet(text: &str) -> String {
    let cell = |text: &str| match text.parse::<f64>() {
        _ if text.starts_with('<') => text.into(),
        Ok(_) => format!("<c><v>{text}</v></c>"),
        Err(_) => format!(r#"<c t="inlineStr"><is><t>{text}</t></is></c>"#),
    };
    let rows = text.lines().map(|line| format!("<row>{}</row>", line.split(',').map(cell).join(""))).join("");
    format!("<sheetData>{rows}</sheetData>")
}

#[test]
fn sheets_give_what_files_give_and_other_sheets_are_told_of() {
    let notes = ("Read me", sheet("Ask before you edit"));
    let sheets = [notes, ("A", sheet(VMS)), ("B", sheet(HOSTS)), ("_old", sheet(HOSTS)), ("C", sheet(""))];
    let (imported, notes) = import(&[workbook(&sheets)]);
    assert_eq!(imported, clean());
    assert_says(&notes, &["1.csv, sheet B lists hosts", "no header is known: Read me", "hidden sheets: _old"]);
}

#[test]
fn a_flag_picks_one_of_several_sheets() {
    let sheets = [("Now", sheet(HOSTS)), ("Then", sheet("Host\na1")), ("VMs", sheet(VMS))];
    let files = [File::new("fleet.xlsx", workbook(&sheets))];
    assert_says(&refusal_with(&files, &with(|_| {})), &["fleet.xlsx, sheet Then, row 2, column A", "--hosts"]);
    assert_eq!(import_with(&files, &with(|it| it.host_tables = vec!["now".into()])).0, clean());
}

#[test]
fn of_rvtools_only_two_tabs_are_read() {
    let tabs = [("vInfo", sheet(V_INFO)), ("vCPU", sheet(V_INFO)), ("vHost", sheet(V_HOST))];
    assert_eq!(import(&[workbook(&tabs)]).0, import(&[V_HOST, V_INFO]).0);
}

#[test]
fn the_size_that_a_sheet_declares_costs_nothing() {
    let corner = r#"<row r="1048576"><c r="XFD1048576" t="inlineStr"><is><t>end</t></is></c></row></sheetData>"#;
    let vast = format!(r#"<dimension ref="A1:XFD1048576"/>{}"#, sheet(HOSTS).replace("</sheetData>", corner));
    assert_eq!(import(&[workbook(&[("A", vast), ("B", sheet(VMS))])]).0, clean());
}

#[test]
fn numbers_formulas_and_merged_cells_are_read_as_they_are_shown() {
    let rows = "Host,Rack,CPU,Disk\n101,r1,<c><f>0.1*3</f><v>0.30000000000000004</v></c>,1.024\n102,,1,1";
    let merged = sheet(rows) + r#"<mergeCells><mergeCell ref="B2:B3"/></mergeCells>"#;
    let hosts = import(&[workbook(&[("A", merged)])]).0.hosts;
    assert_eq!(hosts[0].capacity, resources(&[("cpu", "0.3"), ("disk", "1.024")]));
    assert_eq!((hosts[1].name.as_str(), hosts[1].labels["rack"].as_str()), ("102", "r1"));
}

#[test]
fn a_cell_that_has_lost_its_value_is_refused() {
    for (row, words) in [
        (r#"a,<c t="e"><f>1/0</f><v>#DIV/0!</v></c>"#, "column B (CPU): `#DIV/0!` is a formula's error"),
        ("a,<c><f>2*8</f><v></v></c>", "column B (CPU): this formula was saved without its result"),
        (r#"a,<c s="1"><v>45413</v></c>"#, "column B (CPU): `2024-05-01` is a date"),
        (r#"<c s="1"><v>45413</v></c>,1"#, "column A (Host): `2024-05-01` is a date"),
        ("1.23456789012345E+17,1", "is a rounded number"),
    ] {
        let bytes = workbook(&[("Racks", sheet(&format!("Host,CPU\n{row}")))]);
        assert_says(&refusal(&[bytes]), &["sheet Racks, row 2", words]);
    }
}

#[test]
fn other_formats_are_named_with_what_to_do() {
    let whole = workbook(&[("A", sheet(HOSTS))]);
    for (bytes, words) in [
        (b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1".to_vec(), "an old .xls workbook, or one with a password"),
        (archive(&[("content.xml".into(), String::new())]), ".ods"),
        (b"<html><table>".to_vec(), "a web page"),
        (archive(&[("hosts.csv".into(), HOSTS.into())]), "is no xlsx workbook"),
        (whole[..whole.len() / 2].to_vec(), "is damaged"),
    ] {
        assert_says(&refusal(&[bytes]), &[words, "save it as an Excel Workbook"]);
    }
}

#[test]
fn a_workbook_that_unpacks_to_gigabytes_is_refused_unread() {
    const SIZE_IN_DIRECTORY: usize = 24;
    let mut bytes = workbook(&[("A", sheet(HOSTS))]);
    let at = bytes.windows(4).position(|it| it == b"PK\x01\x02").unwrap() + SIZE_IN_DIRECTORY;
    bytes[at..at + 4].copy_from_slice(&(3_u32 << 30).to_le_bytes());
    assert_says(&refusal(&[bytes]), &["more than the limit of 512 MiB"]);
}
