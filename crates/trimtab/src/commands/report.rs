use std::io::Write;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::time::Instant;

use itertools::Itertools;
use trimtab_core::{Plan, Planner};
use trimtab_format::{Source, read_plan};
use trimtab_report::Report;

use super::Answer;
use crate::failure::Failure;
use crate::input::{self, Input, STANDARD_STREAM};
use crate::output::{self, Format, Output};
use crate::planning::Planning;
use crate::what_if::shell_words;
use crate::{destination, json, render};

/// Draw the cluster before and after a plan, as one HTML file
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Write the page here, whole or not at all; `-` is standard output
    #[arg(short = 'o', long = "output", value_name = "HTML")]
    destination: PathBuf,
    /// Draw this plan, if it is safe on the cluster, instead of making one
    #[arg(long, value_name = "PLAN", conflicts_with = "Planning")]
    plan: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    planning: Planning,
}

const EXAMPLES: &str = "\
Examples:
  trimtab report cluster.yaml -o report.html                    Plan, and draw the result
  trimtab report cluster.yaml --plan plan.json -o report.html   Draw a plan that you have
  trimtab report cluster.yaml --fail zone=c -o report.html      Draw the loss of a zone

The exit status is 1 if the plan is partial, or if --plan isn't safe. An unsafe plan isn't drawn.";

impl Args {
    pub fn run(mut self, start: Instant) -> Result<Answer, Failure> {
        if self.prints_page() && self.output.format == Format::Json {
            return Err(Failure::Usage("`-o -` and `--format json` both want standard output; name a file".into()));
        }
        input::refuse_stdin_twice(self.input.files.iter().chain(&self.plan))?;
        let sources = self.input.read()?;
        let plan_source = self.plan.as_deref().map(Source::read).transpose()?;
        if !self.prints_page() {
            let inputs = self.input.with_files(&sources).chain(self.plan.iter().zip(&plan_source));
            destination::vet(&self.destination, inputs, |_| true)?;
        }
        match plan_source {
            Some(source) => self.draw_if_safe(&sources, &source),
            None => {
                let (planner, plan) = self.planning.plan(&mut self.input, sources, start)?;
                self.draw(&planner, &plan, false)
            }
        }
    }

    fn prints_page(&self) -> bool {
        self.destination == Path::new(STANDARD_STREAM)
    }

    fn draw_if_safe(&mut self, sources: &[Source], plan: &Source) -> Result<Answer, Failure> {
        let plan = ManuallyDrop::new(read_plan(plan)?);
        if !plan.unordered_steps.is_empty() {
            return Err(Failure::Usage(
                "a plan made with --no-waves has no waves to draw; plan again without it".into(),
            ));
        }
        self.input.what_if.follow(&plan.what_if);
        let planner = self.input.build(sources)?;
        let made_for = &plan.summary.fingerprint;
        let is_stale = !made_for.is_empty() && *made_for != planner.fingerprint();
        let Err(fault) = planner.check_plan(&plan) else { return self.draw(&planner, &plan, is_stale) };

        let page = || render::safety(&plan, Some(&fault), is_stale);
        if self.prints_page() {
            // Whatever reads standard output expects HTML. With standard error gone, the status says it all.
            let _ = anstream::stderr().write_all(page().as_str().as_bytes());
        } else {
            let safety = json::Safety::of(&plan, Some(&fault), is_stale);
            self.output.print(page, || json::Report::of(&self.destination, &plan, safety))?;
        }
        Ok(Answer::No)
    }

    fn draw(&self, planner: &Planner, plan: &Plan, is_stale: bool) -> Result<Answer, Failure> {
        let report = Report::new(planner, plan).with_title(self.title());
        let html = self.notes(is_stale).fold(report, Report::with_note).to_html();
        if self.prints_page() {
            output::print_with(|out| out.write_all(html.as_bytes()))?;
        } else {
            destination::write(&self.destination, |file| file.write_all(html.as_bytes()))?;
            let json = || json::Report::of(&self.destination, plan, json::Safety::of(plan, None, is_stale));
            self.output.print(|| render::report(plan, &self.destination), json)?;
        }
        Ok(plan.status.into())
    }

    /// The files' own names: a page is passed around, and their folders are nobody's business.
    fn title(&self) -> String {
        let files = self.input.files.iter().filter(|&file| file != Path::new(STANDARD_STREAM));
        let names = files.filter_map(|file| file.file_name()).map(|name| name.to_string_lossy());
        let names = self.input.server().map(Into::into).into_iter().chain(names).join(" + ");
        if names.is_empty() { "standard input".into() } else { names }
    }

    fn notes(&self, is_stale: bool) -> impl Iterator<Item = String> {
        let what_if = &self.input.what_if.0;
        let notes = [
            (!what_if.is_empty()).then(|| format!("What if: {}", shell_words(what_if))),
            self.plan
                .is_some()
                .then(|| "From a plan file, checked on this cluster. The move cost is the file's.".into()),
            is_stale.then(|| "Stale: the cluster has changed since this plan was made.".into()),
        ];
        notes.into_iter().flatten()
    }
}
