use std::fs;

use itertools::Itertools;

use crate::support::{self, Folder};

/// Spacing and the drawn bars may change, and the sample may skip lines. Its words and figures must be true.
#[test]
fn the_sample_in_the_readme_is_what_the_command_prints() {
    let readme = fs::read_to_string(support::examples().join("../README.md")).unwrap();
    let (_, sample) = readme.split_once("$ trimtab plan examples/").unwrap();
    let (example, sample) = sample.split_once("```").unwrap().0.split_once('\n').unwrap();
    let substance = |text: &str| {
        let words = |line: &str| line.split_whitespace().filter(|word| word.contains(char::is_alphanumeric)).join(" ");
        text.lines().map(words).filter(|line| !line.is_empty()).collect_vec()
    };
    let printed = Folder::with_example(example.trim()).run("plan cluster.yaml").exits(0).stdout;
    let (sample, mut lines) = (substance(sample), substance(&printed).into_iter());
    assert!(sample.len() > 5);
    for line in sample {
        assert!(lines.any(|printed| printed == line), "the README says {line:?}, but the command prints:\n{printed}");
    }
}
