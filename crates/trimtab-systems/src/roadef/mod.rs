//! The files of the ROADEF/EURO 2012 machine reassignment challenge.
//!
//! Machine 7 becomes the host `m7`, and service 3 the workload `s3`, with a partition named `12` for process 12.

mod command;

use std::fmt::Write;
use std::str::SplitWhitespace;

use itertools::Itertools;
use trimtab_core::{
    Assignment, CheckedPlan, Cluster, Dependency, Goal, Host, Name, Override, Partitions, Resources, Routes, Scope,
    Spread, Stranded, Workload,
};
use trimtab_format::document::body;
use trimtab_format::{Diagnostic, Error, Source};

use crate::common::{Exported, Imported};

pub(crate) const SYSTEM: crate::System = crate::System::new::<command::Import, command::Export>("roadef");

/// Reads an instance: its model, and the machine that each process starts on.
pub fn import(model: &Source, assignment: &Source) -> Result<Imported, Error> {
    let mut reader = Reader { numbers: Numbers::of(model), cluster: Cluster::default(), resources: Vec::new() };
    reader.cluster.policy.goal = Goal::Cost;
    reader.resources()?;
    reader.machines()?;
    reader.services()?;
    let services = reader.processes()?;
    reader.balance_terms()?;
    reader.move_weights()?;
    reader.numbers.end()?;

    let (mut cluster, mut numbers) = (reader.cluster, Numbers::of(assignment));
    for (process, service) in services.into_iter().enumerate() {
        let machine = numbers.index("a process's machine", cluster.hosts.len())?;
        cluster.assignment.set(
            &cluster.workloads[service].name,
            process.to_string(),
            [cluster.hosts[machine].name.as_str()],
        );
    }
    numbers.end()?;
    Ok(Imported { cluster, ..Imported::default() })
}

/// `solution.txt`: the machine that each process ends on. The cluster must be one that [`import`] gave.
pub fn export(checked: &CheckedPlan) -> Result<Exported, Error> {
    let mut exported = Exported::default();
    exported.add("solution.txt", solution(checked.cluster(), &checked.assignment())?);
    Ok(exported)
}

fn solution(cluster: &Cluster, assignment: &Assignment) -> Result<String, Error> {
    let foreign = |what: String| Diagnostic::new(what).help("the cluster must come from `trimtab import roadef`");
    let mut machines = Vec::new();
    for workload in &cluster.workloads {
        for partition in workload.partitions.names() {
            let title = || format!("{}/{partition}", workload.name);
            let process: usize =
                partition.parse().map_err(|_| foreign(format!("{} is not named for a process", title())))?;
            let [replica] = assignment.get(&workload.name, &partition) else {
                return Err(Diagnostic::new(format!("the plan doesn't put {} on exactly one host", title())).into());
            };
            let machine = replica.host.strip_prefix('m').and_then(|number| number.parse::<usize>().ok());
            machines.push((
                process,
                machine.ok_or_else(|| foreign(format!("the host {} is not named for a machine", replica.host)))?,
            ));
        }
    }
    let mut text = String::new();
    for (expected, (process, machine)) in machines.into_iter().sorted().enumerate() {
        if process != expected {
            return Err(foreign(format!("process {} is missing or repeated", expected.min(process))).into());
        }
        _ = write!(text, "{}{machine}", if process == 0 { "" } else { " " });
    }
    Ok(text + "\n")
}

/// Reads the sections of a model, in their order.
struct Reader<'a> {
    numbers: Numbers<'a>,
    cluster: Cluster,
    resources: Vec<Name>,
}

impl Reader<'_> {
    fn resources(&mut self) -> Result<(), Error> {
        for index in 0..self.numbers.index("the number of resources", Cluster::MAX_RESOURCES + 1)? {
            let (name, policy) = (Name::from(format!("r{index}")), &mut self.cluster.policy);
            policy
                .transient
                .extend((self.numbers.index("whether a resource is transient", 2)? == 1).then(|| name.clone()));
            policy.prices.over_target.insert(name.clone(), self.numbers.price("a resource's weight")?);
            self.resources.push(name);
        }
        Ok(())
    }

    fn amounts(&mut self, what: &str) -> Result<Resources, Error> {
        self.resources.iter().map(|resource| Ok((resource, self.numbers.next(what)?))).collect()
    }

    fn machines(&mut self) -> Result<(), Error> {
        let count = self.numbers.next("the number of machines")?;
        let mut routes = Routes::default();
        routes.by = "host".into();
        for index in 0..count {
            let mut host = Host::new(format!("m{index}"))
                .with_label("neighbourhood", format!("n{}", self.numbers.next("a machine's neighbourhood")?))
                .with_label("location", format!("l{}", self.numbers.next("a machine's location")?));
            host.capacity = self.amounts("a machine's capacity")?;
            host.target = self.amounts("a machine's safety capacity")?;
            let row = (0..count).map(|_| self.numbers.price("the cost of a move between machines")).try_collect()?;
            routes.from.insert(host.name.clone(), row);
            routes.to.push(host.name.clone());
            self.cluster.hosts.push(host);
        }
        self.cluster.policy.prices.routes = Some(routes);
        Ok(())
    }

    fn services(&mut self) -> Result<(), Error> {
        let spread = |label| {
            let mut spread = Spread::by(label);
            spread.of = Scope::Workload;
            spread
        };
        let count = self.numbers.index("the number of services", Cluster::MAX_REPLICAS)?;
        for index in 0..count {
            let (mut apart, mut wide) = (spread("host"), spread("location"));
            apart.max = Some(1);
            wide.min_domains =
                Some(self.numbers.index("a service's least number of locations", Cluster::MAX_HOSTS)? as u32);
            let mut workload = Workload::new(format!("s{index}"));
            workload.spread = Some([apart].into_iter().chain((wide.min_domains > Some(1)).then_some(wide)).collect());
            workload.partitions = Partitions::Named(Vec::new());
            for _ in 0..self.numbers.next("a service's number of dependencies")? {
                let needed = self.numbers.index("a service that another depends on", count)?;
                workload
                    .depends_on
                    .extend((needed != index).then(|| Dependency::new(format!("s{needed}"), "neighbourhood")));
            }
            self.cluster.workloads.push(workload);
        }
        Ok(())
    }

    /// Returns each one's service.
    fn processes(&mut self) -> Result<Vec<usize>, Error> {
        let mut services = Vec::new();
        for index in 0..self.numbers.next("the number of processes")? {
            let service = self.numbers.index("a process's service", self.cluster.workloads.len())?;
            let mut own = Override::default();
            own.resources = self.amounts("a process's size")?;
            own.move_cost = Some(self.numbers.next("a process's move cost")?).filter(|&cost| cost != 1).map(Into::into);
            let (workload, name) = (&mut self.cluster.workloads[service], Name::from(index.to_string()));
            workload.overrides.insert(name.clone(), own);
            if let Partitions::Named(names) = &mut workload.partitions {
                names.push(name);
            }
            services.push(service);
        }
        // A lone process is spread whatever happens.
        self.cluster
            .workloads
            .iter_mut()
            .filter(|workload| workload.partitions.count() < 2)
            .for_each(|workload| workload.spread = None);
        Ok(services)
    }

    fn balance_terms(&mut self) -> Result<(), Error> {
        for _ in 0..self.numbers.next("the number of balance terms")? {
            let mut term = Stranded::default();
            for resource in [&mut term.free, &mut term.needs] {
                *resource =
                    self.resources[self.numbers.index("a balance term's resource", self.resources.len())?].clone();
            }
            term.ratio = self.numbers.next("a balance term's ratio")?.into();
            term.price = self.numbers.price("a balance term's weight")?;
            self.cluster.policy.prices.stranded.push(term);
        }
        Ok(())
    }

    fn move_weights(&mut self) -> Result<(), Error> {
        let prices = &mut self.cluster.policy.prices;
        prices.move_cost = self.numbers.price("the weight of process moves")?;
        prices.busiest_workload = self.numbers.price("the weight of service moves")?;
        let weight = self.numbers.price("the weight of machine moves")?;
        prices
            .routes
            .iter_mut()
            .flat_map(|routes| routes.from.values_mut().flatten())
            .for_each(|price| *price *= weight);
        Ok(())
    }
}

/// Whole numbers between white space.
struct Numbers<'a> {
    source: &'a Source,
    words: SplitWhitespace<'a>,
    last: &'a str,
}

impl<'a> Numbers<'a> {
    fn of(source: &'a Source) -> Self {
        let text = &source.text()[body(source.text())];
        Self { source, words: text.split_whitespace(), last: &text[..0] }
    }

    fn next(&mut self, what: &str) -> Result<u64, Error> {
        self.last = self.words.next().ok_or_else(|| self.refuse(format!("the file ends here, before {what}")))?;
        self.last.parse().map_err(|_| self.refuse(format!("expected {what}, a whole number from 0 up")))
    }

    fn price(&mut self, what: &str) -> Result<f64, Error> {
        self.next(what).map(|price| price as f64)
    }

    fn index(&mut self, what: &str, count: usize) -> Result<usize, Error> {
        let index = usize::try_from(self.next(what)?).ok().filter(|&index| index < count);
        index.ok_or_else(|| self.refuse(format!("expected {what}, a number below {count}")))
    }

    fn end(&mut self) -> Result<(), Error> {
        let Some(surplus) = self.words.next() else { return Ok(()) };
        self.last = surplus;
        Err(self.refuse("expected the end of the file; the counts in the model leave no place for this".into()))
    }

    fn refuse(&self, message: String) -> Error {
        Diagnostic::new(message).at_text(self.source, self.last).into()
    }
}
