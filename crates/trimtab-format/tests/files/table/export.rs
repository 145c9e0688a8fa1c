use trimtab_core::Cluster;
use trimtab_format::foreign::table::{ExportOptions, export};
use trimtab_format::{Source, read_plan};

/// The table of a plan with these waves.
fn exported(waves: &str, options: &ExportOptions) -> String {
    let text = format!(r#"{{"version": 1, "status": "ok", "waves": {waves}, "assignment": {{}}}}"#);
    let plan = read_plan(&Source::new("plan.json", text).unwrap()).unwrap_or_else(|error| panic!("{error}"));
    export(&Cluster::default(), &plan, options).unwrap().files.remove(0).text
}

#[test]
fn each_step_is_a_row_that_excel_reads_as_utf8() {
    let waves = r#"[
        [{"op": "move", "workload": "büro", "partition": "0", "from": "a", "to": "b", "why": "balance"}],
        [{"op": "drop", "workload": "x, \"y\"", "partition": "1", "host": "a", "why": "state"},
         {"op": "add", "workload": "z", "partition": "2", "host": "c", "why": "replicas"}]]"#;
    let expected = "\u{FEFF}wave,op,workload,partition,from,to,why\r\n1,move,büro,0,a,b,balance\r\n\
                    2,drop,\"x, \"\"y\"\"\",1,a,,state\r\n2,add,z,2,,c,replicas\r\n";
    let mut options = ExportOptions::default();
    assert_eq!(exported(waves, &options), expected);
    options.semicolons = true;
    assert!(exported(waves, &options).contains("\r\n1;move;büro;0;a;b;balance\r\n"));
}

#[test]
fn no_name_runs_as_a_formula_whatever_separator_is_expected() {
    for (name, cell) in
        [("=1+1", "'=1+1"), ("+1", "'+1"), ("-a-b", "'-a-b"), ("@x", "'@x"), (" =1", " '=1"), ("a;=1", "a;'=1")]
    {
        let waves =
            format!(r#"[[{{"op": "add", "workload": "{name}", "partition": "0", "host": "{name}", "why": "x"}}]]"#);
        let text = exported(&waves, &ExportOptions::default());
        assert_eq!(text.lines().nth(1), Some(&*format!("1,add,{cell},0,,{cell},x")));
    }
}
