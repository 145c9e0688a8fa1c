use trimtab_core::Quantity;
use trimtab_systems::table::DecimalMark;

use super::{HOSTS, files, import, import_with, refusal, refusal_with, with};
use crate::assert_says;

/// A table of hosts with these amounts of disk.
fn disks(cells: &[&str]) -> [String; 1] {
    [cells.iter().zip(0..).fold("Host;Disk\n".into(), |text, (cell, index)| format!("{text}h{index};{cell}\n"))]
}

fn quantity(text: &str) -> Option<Quantity> {
    Some(text.parse().unwrap())
}

#[test]
fn marks_and_units_are_read_as_people_write_them() {
    for (cell, amount) in [
        ("1,5", "1.5"),
        ("0,125", "0.125"),
        ("1,024.5", "1024.5"),
        ("1.024,5", "1024.5"),
        ("1.048.576", "1048576"),
        ("10,48,576", "1048576"),
        ("1 024", "1024"),
        ("1\u{202F}024,125", "1024.125"),
        ("1'024", "1024"),
        ("1024.125", "1024.125"),
        ("2,5E+03", "2500"),
        ("1,5 gb", "1.5GB"),
        ("2\u{A0}TiB", "2Ti"),
        ("512M", "512MB"),
    ] {
        assert_eq!(import(&disks(&[cell])).0.hosts[0].capacity.get("disk"), quantity(amount), "{cell}");
    }
}

#[test]
fn a_mark_before_three_digits_is_settled_by_the_other_numbers_or_the_user() {
    for (cells, amount) in [(["1,024", "2,5"], "1.024"), (["1,024", "2.5"], "1024"), (["1.024", "2,5"], "1024")] {
        assert_eq!(import(&disks(&cells)).0.hosts[0].capacity.get("disk"), quantity(amount), "{cells:?}");
    }
    for cells in [&["1,024", "2"][..], &["1,024", "2,5", "2.5"]] {
        assert_says(&refusal(&disks(cells)), &["row 2, column B (Disk): `1,024` could be 1024", "--decimal"]);
    }
    assert_says(&refusal(&["Host,Disk\na,\"1,024\""]), &["--decimal"]);
    assert_eq!(import(&["Host,CPU\na,1.125"]).0.hosts[0].capacity.get("cpu"), quantity("1.125"));

    let point = with(|it| it.decimal = Some(DecimalMark::Point));
    assert_eq!(import_with(&files(&disks(&["1,024"])), &point).0.hosts[0].capacity.get("disk"), quantity("1024"));
    assert_says(&refusal_with(&files(&disks(&["1,5"])), &point), &["`1,5` is no number with the mark"]);
}

#[test]
fn what_is_no_amount_is_refused() {
    for cell in ["many", "-4", "1,2,3", "4 8", "12%", "2x16", "1e99", "(5)", "10.0.0.1", "4 cores", "#DIV/0!"] {
        assert_says(&refusal(&disks(&[cell])), &["1.csv, row 2, column B (Disk)", &format!("`{cell}`")]);
    }
}

#[test]
fn a_bare_number_beside_a_unit_needs_its_own() {
    let files = files(&[HOSTS, "VM,Memory\nweb,512\nidle,0\n"]);
    assert_says(&refusal_with(&files, &with(|_| {})), &["`512` has no unit", "--unit replicas.Memory="]);
    for unit in ["replicas.Memory=MiB", "memory=MiB"] {
        let (imported, _) = import_with(&files, &with(|it| it.units = vec![unit.into()]));
        assert_eq!(imported.workloads[1].resources.get("memory"), quantity("512Mi"));
        assert_eq!(imported.hosts[0].capacity.get("memory"), quantity("256Gi"));
    }
}

#[test]
fn a_gigabyte_is_decimal_unless_the_user_says_otherwise() {
    let files = files(&["Host,Memory (GB)\na,2\n"]);
    let (imported, notes) = import_with(&files, &with(|_| {}));
    assert_eq!(imported.hosts[0].capacity.get("memory"), quantity("2e9"));
    assert_says(&notes, &["GB is a power of 1000"]);
    let (imported, _) = import_with(&files, &with(|it| it.units = vec!["Memory (GB)=GiB".into()]));
    assert_eq!(imported.hosts[0].capacity.get("memory"), quantity("2Gi"));
}
