//! Schemas, completions and man pages.

use std::process::Command;

use serde_json::Value;

use crate::support::Folder;

#[test]
fn each_schema_describes_its_own_file() {
    let folder = Folder::with_cluster("");
    let (cluster, plan) = (folder.run("schema").exits(0).json(), folder.run("schema plan").exits(0).json());
    assert_eq!(cluster["properties"]["policy"]["properties"]["tolerance"]["default"], 0.05);
    assert_eq!(cluster["properties"]["waves"], Value::Null);
    assert_eq!(plan["properties"]["waves"]["items"]["items"]["properties"]["op"]["enum"][1], "move");
}

#[cfg(unix)]
#[test]
fn bash_completes_a_flag() {
    let script = Folder::with_cluster("").run("completions bash").exits(0).stdout;
    let press_tab =
        r#"COMP_WORDS=(trimtab plan --repa); COMP_CWORD=2; _trimtab trimtab --repa plan; echo "$COMPREPLY""#;
    let folder = Folder::with_cluster("");
    folder.write("script", &format!("{script}\n{press_tab}"));
    let output = Command::new("bash").arg(folder.path("script")).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "--repair-only\n");
}

#[test]
fn every_command_gets_a_man_page_with_its_flags_and_examples() {
    let folder = Folder::with_cluster("");
    folder.run("man -o pages").exits(0);
    for command in folder.commands() {
        assert!(folder.read(&format!("pages/trimtab-{command}.1")).contains(".SH EXAMPLES"), "{command}");
    }
    let page = folder.run("man import roadef").exits(0).says(r"\-\-output").stdout;
    assert_eq!(page, folder.read("pages/trimtab-import-roadef.1"));
    folder.run("man").exits(0).says(r"trimtab\-plan(1)").says("EXIT STATUS");
    folder.run("man plan nonsense").refuses_for(&["no command `plan nonsense`"]);
}
