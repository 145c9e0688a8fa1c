//! Inputs on which a yes would be false on the real system, each beside a like one on which it is true.

mod answers;
mod kafka;
mod kubernetes;
mod vms;

use std::fs;
use std::path::Path;

use itertools::Itertools;
use serde_json::Value;

use crate::support::{Folder, Run};

/// A copy of a folder of `tests/fixtures`.
struct Case {
    folder: Folder,
    /// Those that an import reads.
    files: String,
}

impl Case {
    fn new(name: &str) -> Self {
        let (folder, mut files) = (Folder::with_cluster(""), Vec::new());
        for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)).unwrap() {
            let name = entry.as_ref().unwrap().file_name().into_string().unwrap();
            folder.write(&name, &fs::read_to_string(entry.unwrap().path()).unwrap());
            files.push(name);
        }
        Self { folder, files: files.iter().filter(|name| !name.ends_with(".yaml")).sorted().join(" ") }
    }

    #[track_caller]
    fn edit(self, file: &str, old: &str, new: &str) -> Self {
        let text = self.folder.read(file);
        assert!(text.contains(old), "no {old:?} in {file}");
        self.folder.write(file, &text.replace(old, new));
        self
    }

    fn run(&self, arguments: &str) -> Run {
        self.folder.run(&arguments.split_whitespace().join(" "))
    }

    /// `how` is the system and any flags.
    #[track_caller]
    fn import(self, how: &str) -> Self {
        self.run(&format!("import {how} {} -o cluster.yaml", self.files)).exits(0);
        self
    }

    fn plan(&self, arguments: &str) -> Run {
        self.run(&format!("plan cluster.yaml {arguments} -o plan.json"))
    }

    fn export(&self, target: &str) -> Run {
        self.run(&format!("export {target} cluster.yaml plan.json -o out"))
    }

    /// Those of the last plan.
    fn waves(&self) -> Vec<Vec<Value>> {
        serde_json::from_value(self.folder.read("plan.json").parse::<Value>().unwrap()["waves"].take()).unwrap()
    }

    /// One key of each step of the last plan.
    fn steps(&self, key: &str) -> Vec<String> {
        self.waves().concat().iter().map(|step| step[key].as_str().unwrap_or_default().to_owned()).collect()
    }
}
