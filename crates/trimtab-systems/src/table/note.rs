//! Every note that this system's import and export can make.

crate::common::notes! {
    Info cpu_ratio(ratio) = "a core carries at most {ratio} vCPUs";
    Info escaped_formula() = "a ' keeps these names from running as formulas";
    Info table_kind(table, kind, origin) = "{table} lists {kind}{origin}";
    Info label_column(table, header, label) = "{table}: `{header}` is the label {label}";
    Info column_role(table, header, role, unit) = "{table}: `{header}` is {role}{unit}";
    Info balanced_by_cluster() = "each VM stays in its host's cluster, and each cluster is balanced by itself";

    Assumed decimal_point() = "between commas, a point is a decimal point, unless --decimal says otherwise";
    Assumed empty_cell(header, table, remedy) = "an empty `{header}` in {table} is 0{remedy}";
    Assumed guessed_unit(detail, resource) = "{detail}; name it with --unit, as in --unit {resource}=GiB";
    Assumed decimal_unit(unit, twin) =
        "{unit} is a power of 1000; for one of 1024, write {twin} or pass --unit HEADER={twin}";
    Assumed default_cpu_ratio() = "a core carries at most 1 vCPU, unless --cpu-ratio says otherwise";
    Assumed unknown_capacity(resource) = "a host of unknown {resource} is full, and is cordoned";
    Assumed first_column_as_name() = "a first column holds the names, unless --column HEADER=name says otherwise";
    Assumed guessed_column(detail) = "{detail}, unless --column says otherwise";
    Assumed default_cost() = "a host with no cost costs 1";
    Assumed similar_host_name() = "names that differ in case or leading zeros mean one host";
    Assumed unlisted_host(state) = "hosts that only a replica names are {state}";
    Assumed host_with_unsized_replica() = "a host with a replica of unknown size may be full, and is cordoned";
    Assumed duplicate_vm_name() = "VMs that share a name are told apart by their row";
    Assumed group_on_distinct_hosts() = "the members of a group never share a host";
    Assumed rows_as_replicas() = "rows with one name are replicas, which never share a host";
    Assumed powered_off() = "what isn't powered on uses no resources";
    Assumed uneven_replica_sizes() = "replicas that differ in size are all as large as the largest";
    Assumed host_without_cluster() = "a host in no cluster is a cluster by itself";
    Assumed duplicate_cluster_name(label) = "clusters of one name in two {label}s are two clusters";
    Assumed vm_in_other_cluster() = "a VM whose cluster isn't its host's belongs to its host's";
    Assumed gray_host() = "a host whose status is gray is cordoned";
    Assumed disconnected_host() = "a host whose VMs are all disconnected is offline";

    LeftOut rows_above_header(table) = "rows above the header of {table}";
    LeftOut skipped_rows(what, table) = "{what} in {table}";
    LeftOut column_without_header(table) = "columns of {table} that have no header";
    LeftOut addresses() = "addresses, which the plan file has";
    LeftOut ignored_column(table) = "columns of {table} that are ignored";
    LeftOut other_rvtools_tab() = "tabs of RVTools other than vHost and vInfo";
    LeftOut unnamed_table() = "tables that --hosts and --replicas don't name";
    LeftOut unrecognised_table() =
        "tables that seem to list neither hosts nor replicas (--hosts or --replicas reads one)";
    LeftOut sheet_without_header() = "sheets in which no header is known";
    LeftOut hidden_sheet() = "hidden sheets";
    LeftOut totals(table) = "totals in {table}";

    Pinned pinned_replica(reason) = "{reason}";
    Pinned disconnected_vm() = "VMs that are not connected";
    Pinned unsized_running(unknown) = "running replicas of unknown {unknown}";

    Warning larger_than_any_host(workload, resource) =
        "`{workload}` needs more {resource} than any host has; check the units";
    Warning overcommitted_cpu(host, ratio) =
        "{host} carries {ratio} times its cpu, which is a breach unless --cpu-ratio allows it";
    Warning leading_zeros() = "a spreadsheet drops leading zeros, unless it imports the columns as text";
    Warning unread_column(table, header, meaning, flag) =
        "{table}: `{header}` is not read as {meaning}, unless you pass {flag}";
    Warning several_host_tables() = "several tables are read as hosts, unless --replicas names one";
    Warning no_workloads() = "there are no workloads; if a table lists some, name it with --replicas";
    Warning no_hosts() = "there are no hosts";
    Warning shared_column(header, flags) = "`{header}` is in both tables, but binds nothing unless you pass {flags}";
    Warning unsized_unplaced(unknown) = "what is of unknown {unknown} stays unplaced";
    Warning false_totals(table) = "rows of {table} that are named like totals, but don't add up, are read as data";
    Warning possible_total(table) = "the last row of {table} is the sum of the others; delete it if it is a total";
}
