use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// Two hosts, with both partitions on the first.
pub const LOPSIDED: &str = r#"
hosts:
  - {name: a, capacity: {cpu: 4}, labels: {zone: east}}
  - {name: b, capacity: {cpu: 4}, labels: {zone: west}}
workloads:
  - {name: web, partitions: 2, resources: {cpu: 1.5}}
assignment:
  web: {"0": [a], "1": [a]}
"#;

/// A folder of its own for one test, in which trimtab runs.
pub struct Folder(TempDir);

impl Folder {
    /// A folder that holds `cluster.yaml`.
    pub fn with_cluster(text: &str) -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("cluster.yaml", text);
        folder
    }

    pub fn with_example(name: &str) -> Self {
        Self::with_cluster(&fs::read_to_string(examples().join(name)).unwrap())
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn file_count(&self) -> usize {
        fs::read_dir(self.0.path()).unwrap().count()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_trimtab"));
        command.args(arguments.split(' ')).current_dir(self.0.path()).env_remove("CLICOLOR_FORCE");
        command.env_remove("TRIMTAB_TOKEN_FILE").env_remove("TRIMTAB_CA_FILE");
        command.env_remove("TRIMTAB_SERVER").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn spawn(&self, arguments: &str) -> Child {
        self.command(arguments).spawn().unwrap()
    }

    pub fn run(&self, arguments: &str) -> Run {
        Run::finish(self.spawn(arguments), "")
    }

    /// The names that `--help` lists.
    pub fn commands(&self) -> Vec<String> {
        let help = self.run("--help").stdout;
        let lines = help.lines().skip_while(|&line| line != "Commands:").skip(1);
        let names = lines.map_while(|line| line.split_whitespace().next()).filter(|&name| name != "help");
        names.map(String::from).collect()
    }
}

pub fn signal(process: &Child, name: &str) {
    assert!(Command::new("kill").args(["-s", name, &process.id().to_string()]).status().unwrap().success());
}

pub fn examples() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples")
}

#[derive(Debug)]
pub struct Run {
    status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    /// Gives a process its standard input, and waits for its end.
    pub fn finish(mut child: Child, stdin: &str) -> Self {
        child.stdin.take().unwrap().write_all(stdin.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no {text:?} in:\n{}", self.stdout);
        self
    }

    /// The same for standard error.
    #[track_caller]
    pub fn warns(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in:\n{}", self.stderr);
        self
    }

    /// Exit status 2, no answer, and an error that mentions each of `causes`.
    #[track_caller]
    pub fn refuses_for(self, causes: &[&str]) {
        let run = self.exits(2);
        assert_eq!(run.stdout, "");
        assert!(causes.iter().all(|cause| run.stderr.contains(cause)), "not all of {causes:?} in:\n{}", run.stderr);
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
