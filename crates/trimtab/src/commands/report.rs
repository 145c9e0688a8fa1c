use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Instant;

use itertools::Itertools;
use serde::Serialize;
use serde_json::json;
use trimtab_api::question::{self, CheckPlan, Safety};
use trimtab_api::{Input, Response, destination};
use trimtab_core::Plan;
use trimtab_format::what_if::{flags, shell_words};
use trimtab_format::{STANDARD_STREAM, Source, read_plan, refuse_stdin_twice};
use trimtab_report::Report;

use crate::answer::Answer;
use crate::failure::Failure;
use crate::input::InputFlags;
use crate::output::{self, Format, Output};
use crate::planning::Planning;
use crate::render;

/// Draw the cluster before and after a plan, as one HTML file
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    input: InputFlags,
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

/// The JSON for a plan that isn't safe. Its first two keys are null.
#[derive(Serialize)]
struct NotDrawn<'a> {
    report: (),
    status: (),
    #[serde(flatten)]
    safety: &'a Response<Safety>,
}

impl Args {
    pub fn run(self, start: Instant) -> Result<Answer, Failure> {
        if self.prints_page() && self.output.format == Format::Json {
            return Err(Failure::Usage("`-o -` and `--format json` both want standard output; name a file".into()));
        }
        refuse_stdin_twice(self.input.files.iter().chain(&self.plan))?;
        let input = self.input.read()?;
        let plan_source = self.plan.as_deref().map(Source::read).transpose()?;
        if !self.prints_page() {
            let inputs = self.input.with_files(input.sources()).chain(self.plan.iter().zip(&plan_source));
            destination::check_writable(&self.destination, inputs, |_| true)?;
        }
        match plan_source {
            Some(source) => self.draw_if_safe(input, read_plan(&source)?),
            None => {
                let response = self.planning.ask(input, self.input.request(question::Plan::default())?, start)?;
                self.draw(&response, &response.answer, false)
            }
        }
    }

    fn prints_page(&self) -> bool {
        self.destination == Path::new(STANDARD_STREAM)
    }

    fn draw_if_safe(&self, input: Input, plan: Plan) -> Result<Answer, Failure> {
        if !plan.unordered_steps.is_empty() {
            return Err(Failure::Usage(
                "a plan made with --no-waves has no waves to draw; plan again without it".into(),
            ));
        }
        let request = self.input.request(CheckPlan { plan })?;
        let (response, plan) = (input.ask(&request)?, &request.question.plan);
        let Err(fault) = &response.answer.tasks else { return self.draw(&response, plan, response.answer.is_stale) };

        let page = || render::safety(plan, Some(fault), response.answer.is_stale);
        if self.prints_page() {
            // Whatever reads standard output expects HTML. With standard error gone, the status says it all.
            let _ = anstream::stderr().write_all(page().as_str().as_bytes());
        } else {
            self.output.print(page, || NotDrawn { report: (), status: (), safety: &response })?;
        }
        Ok(Answer::No)
    }

    fn draw<A>(&self, response: &Response<A>, plan: &Plan, is_stale: bool) -> Result<Answer, Failure> {
        let mut report = Report::new(&response.planner, plan)
            .with_title(self.title())
            .with_what_if(&shell_words(flags(&response.what_if)));
        if self.plan.is_some() {
            report = report.with_note("From a plan file, checked on this cluster. The move cost is the file's.");
        }
        let html = report.with_staleness(is_stale).to_html();
        if self.prints_page() {
            output::print_with(|out| out.write_all(html.as_bytes()))?;
        } else {
            destination::write(&self.destination, |file| file.write_all(html.as_bytes()))?;
            let (report, status) = (self.destination.display().to_string(), plan.status.as_str());
            let json = || json!({"report": report, "status": status, "safe": true, "stale": is_stale, "fault": null});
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
}
