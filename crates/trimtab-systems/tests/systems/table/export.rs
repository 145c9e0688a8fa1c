use trimtab_core::{Cluster, Host, Op, Step, Workload};
use trimtab_systems::table::{ExportOptions, export};

use crate::{cluster, export_waves};

fn exported(cluster: &Cluster, waves: &[Vec<Step>], options: &ExportOptions) -> String {
    export_waves(cluster, waves, |checked| export(checked, options)).unwrap().files.remove(0).text
}

#[test]
fn each_step_is_a_row_that_excel_reads_as_utf8() {
    let cluster = cluster(&[r#"
hosts: [{name: a}, {name: b}, {name: c}]
workloads: [{name: büro}, {name: 'x, "y"'}, {name: z}]
assignment: {büro: {0: [a]}, 'x, "y"': {0: [b, a]}}"#]);
    let waves = [
        vec![Step::new("büro", "0", Op::Move { from: "a".into(), to: "b".into() }, "balance")],
        vec![
            Step::new("x, \"y\"", "0", Op::Drop("a".into()), "state"),
            Step::new("z", "0", Op::Add("c".into()), "replicas"),
        ],
    ];
    let expected = "\u{FEFF}wave,op,workload,partition,from,to,why\r\n1,move,büro,0,a,b,balance\r\n\
                    2,drop,\"x, \"\"y\"\"\",0,a,,state\r\n2,add,z,0,,c,replicas\r\n";
    let mut options = ExportOptions::default();
    assert_eq!(exported(&cluster, &waves, &options), expected);
    options.semicolons = true;
    assert!(exported(&cluster, &waves, &options).contains("\r\n1;move;büro;0;a;b;balance\r\n"));
}

#[test]
fn no_name_runs_as_a_formula_whatever_separator_is_expected() {
    for (name, cell) in
        [("=1+1", "'=1+1"), ("+1", "'+1"), ("-a-b", "'-a-b"), ("@x", "'@x"), (" =1", " '=1"), ("a;=1", "a;'=1")]
    {
        let cluster = Cluster::new([Host::new(name)], [Workload::new(name)]);
        let waves = [vec![Step::new(name, "0", Op::Add(name.into()), "x")]];
        let text = exported(&cluster, &waves, &ExportOptions::default());
        assert_eq!(text.lines().nth(1), Some(&*format!("1,add,{cell},0,,{cell},x")));
    }
}
