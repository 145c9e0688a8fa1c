use super::{HOSTS, VMS, clean, files, import, import_with, refusal, with};
use crate::assert_says;

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn every_encoding_gives_the_same_cluster() {
    let encodings: [fn(&str) -> Vec<u8>; 3] = [
        |text| format!("\u{FEFF}{text}").into(),
        |text| utf16(&format!("\u{FEFF}{text}"), u16::to_le_bytes),
        |text| utf16(&format!("\u{FEFF}{text}"), u16::to_be_bytes),
    ];
    for encode in encodings {
        assert_eq!(import(&[encode(HOSTS), encode(VMS)]).0, clean());
    }
}

#[test]
fn an_old_encoding_is_refused_until_it_is_named() {
    let bytes = [b"Host\n\xA3\xF3d\x9F\n"];
    assert_says(&refusal(&bytes), &["row 2: this is not UTF-8", "--encoding windows-1252"]);
    let (imported, _) = import_with(&files(&bytes), &with(|it| it.encoding = Some("windows-1250".into())));
    assert_eq!(imported.hosts[0].name, "Łódź");
}

#[test]
fn every_layout_gives_the_same_cluster() {
    let layouts: [fn(&str) -> String; 17] = [
        |text| text.replace('\n', "\r\n"),
        |text| text.replace('\n', "\r"),
        |text| text.replace(',', ";").replace('.', ","),
        |text| text.replace(',', "\t"),
        |text| text.replace(',', " ,\u{A0}"),
        |text| format!("sep=:\n{}", text.replace(',', ":")),
        |text| {
            format!("#TYPE Selected.System.Object\n\"{}\"", text.trim().replace(',', "\",\"").replace('\n', "\"\n\""))
        },
        |text| format!("Inventory; Q3,,,,\nHost\nAs of,2031-05-04\n,,,,\n\n{text}"),
        |text| text.replace('\n', "\n\n,,,,\n"),
        |text| format!(",{}", text.replace('\n', ",,\n,")),
        |text| format!("{text}Total:,,48,\"1,280\",\n\nExported by the inventory tool\n"),
        |text| format!("{text},,48,1280,\n"),
        |text| format!("{text}{}\n", text.lines().next().unwrap()),
        |text| text.replacen('\n', "\n---,---,---,---,---\n", 1).replace(',', " | "),
        |text| format!("```csv\n{text}```\n"),
        |text| text.replace(" (GiB)", "").replacen('\n', "\n,,-,[GiB],\n", 1),
        |text| text.replace("a1", "=\"a1\""),
    ];
    for layout in layouts {
        assert_eq!(import(&[layout(HOSTS), layout(VMS)]).0, clean(), "{}", layout(VMS));
    }
}

#[test]
fn a_total_is_left_out_aloud_but_a_vm_of_that_name_is_kept() {
    let (imported, notes) = import(&[HOSTS, "VM,Host,CPU\ntotal,a1,1\nTotal,,1\n"]);
    assert_eq!(imported.workloads.iter().map(|it| it.name.as_str()).collect::<Vec<_>>(), ["total"]);
    assert_says(&notes, &["left out: totals in 2.csv: row 3"]);
}

#[test]
fn text_that_would_be_misread_is_refused() {
    let cases: [(&[u8], &str); 10] = [
        (b"", "1.csv is empty"),
        (b"a1,32\nb1,16\n", "no header row"),
        (b"\x89PNG\r\n\x1A\n\0\0", "row 1: this is not UTF-8"),
        (b"Host\nZ\xC3\xBCrich\nGen\xE8ve\n", "row 3: this is not UTF-8"),
        (b"Host,Note\r\n\r\na,\"old\r\nb,new\r\n", "row 3: a quote that opens here"),
        (b"Host,CPU,Rack,Note\na,1,r,\"old\nb,1,r,\nc,1,r,\"new\n", "row 2: a quote that opens here"),
        (b"Host,CPU\na,1,5\n", "row 2: `5` is in column C"),
        (b"Host,CPU,Note\na,1,5,\nb,2,\n", "`1` may be half of a number"),
        (b"a,1,r\nHost,CPU,Rack\nb,1,r\n", "the header is below it"),
        (b"Host,CPU\n\n\na,1\nb,x\n", "row 5, column B"),
    ];
    for (bytes, words) in cases {
        assert_says(&refusal(&[bytes]), &[words]);
    }
}
