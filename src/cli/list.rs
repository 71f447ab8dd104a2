//! `knplan list`.

use rustc_hash::FxHashSet;

use super::output::{Exit, Format, FormatArgs, Output, Stop};
use super::planning::PlanArgs;
use crate::diagnostic::{Code, UnplannedFile};
use crate::kube::{Key, Kind};
use crate::plan::Plan;
use crate::redact;
use crate::report::count;
use crate::report::json::{self, Fields, each, fields};
use crate::report::style::{BOLD, DIM, LABEL, Line};
use crate::workspace::{Contents, Plans, UnitSummary};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  knplan list                What is planned in this repository, and what is not
  knplan list --env prod     One environment
  knplan list -o json")]
pub(super) struct Args {
    #[command(flatten)]
    output: FormatArgs<Format>,

    #[command(flatten)]
    plan: PlanArgs,
}

pub(super) fn run(args: &Args, output: &mut Output) -> Result<Exit, Stop> {
    let mut run = args.plan.run();
    run.adjust = &|options| options.tolerates_invalid_settings = true;
    let plans = run.plans()?;
    // `check` reports problems in the objects. `list` shows only the diagnostics that explain how it found the
    // environments.
    let mut assumptions = plans.diagnostics();
    assumptions.retain(|it| {
        matches!(
            it.code,
            Code::AssumedSettings
                | Code::AssumedSource
                | Code::InvalidSettings
                | Code::SplitEnvironment
        )
    });
    output.eprint_diagnostics(&assumptions);
    let unplanned = plans.coverage().unplanned().to_vec();
    match args.output.format {
        Format::Text => output.print_lines(&lines(&plans, &unplanned))?,
        Format::Json => {
            let report = fields! {
                environments: each(listed(&plans), |(plan, contents)| environment(plan, contents)),
                unplanned: each(&unplanned, json::unplanned),
            };
            json::write(&report, output)?;
        }
    }
    Ok(Exit::Fine)
}

fn listed(plans: &Plans) -> impl Iterator<Item = (&Plan, &Contents)> {
    let all = plans.all.iter().zip(&plans.contents);
    all.filter(|(_, contents)| !contents.units.is_empty())
}

fn environment(plan: &Plan, contents: &Contents) -> Fields {
    fields! {
        name: &plan.environment,
        release: plan.settings.release.name,
        settings: Vec::from_iter(&contents.settings),
        units: each(&contents.units, |unit| fields! {
            name: &unit.name,
            type: unit.type_name,
            path: &unit.path,
            sources: each(&unit.objects, json::object),
        }),
    }
}

fn lines(plans: &Plans, unplanned: &[UnplannedFile]) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut objects = 0;
    for (plan, contents) in listed(plans) {
        lines.push(heading(plan, contents));
        for unit in &contents.units {
            lines.extend(unit_lines(unit));
            objects += unit.objects.len();
        }
        lines.push(Line::default());
    }
    let (ours, others): (Vec<_>, Vec<_>) = unplanned.iter().partition(|it| it.is_about_knative);
    for (title, rows) in [
        ("Not planned", &ours),
        ("Not looked at, with no sign of Knative", &others),
    ] {
        if !rows.is_empty() {
            lines.push(Line::styled(BOLD, title));
            lines.extend(unplanned_lines(rows));
            lines.push(Line::default());
        }
    }
    let mut summary = match listed(plans).count() {
        0 => "No Knative objects are planned".to_owned(),
        environments => format!(
            "{} in {}",
            count(objects, "object"),
            count(environments, "environment")
        ),
    };
    let files: FxHashSet<&String> = ours.iter().map(|row| &row.file).collect();
    if !files.is_empty() {
        summary.push_str(&format!("; {} not planned", count(files.len(), "file")));
    }
    lines.push(Line::styled(BOLD, summary + "."));
    lines
}

fn heading(plan: &Plan, contents: &Contents) -> Line {
    let name = match &plan.environment {
        Some(name) => format!("Environment {name}"),
        None => "Default environment".to_owned(),
    };
    let files: Vec<&str> = contents.settings.iter().map(String::as_str).collect();
    let settings = match files[..] {
        [] => "default settings".to_owned(),
        [only] => format!("settings from {only}"),
        [first, ..] => format!(
            "settings from {first} and {}",
            count(files.len() - 1, "more file")
        ),
    };
    let mut details = format!("  Knative {}, {settings}", plan.settings.release.name);
    let mut codes = plan.diagnostics.iter().map(|it| it.code);
    if codes.any(|code| code == Code::InvalidSettings) {
        details += ", which would be refused";
    }
    Line::styled(BOLD, name).add(DIM, details)
}

fn unit_lines(unit: &UnitSummary) -> Vec<Line> {
    let mut heading = Line::indented(2)
        .add(LABEL, unit.type_name)
        .plain(format!(" {}", unit.name));
    if !unit.name.starts_with(&unit.path) {
        heading = heading.add(DIM, format!("  {}", unit.path));
    }
    let mut lines = vec![heading];
    if unit.has_settings {
        lines.push(Line::indented(4).plain("Knative's settings"));
    }
    let mut keys: Vec<&Key> = unit.objects.iter().collect();
    keys.sort_by_key(|key| (key.kind != Kind::KnativeService, *key));
    for key in keys {
        lines.push(Line::indented(4).plain(format!(
            "{} {}/{}",
            key.kind.name(),
            key.namespace,
            key.name
        )));
    }
    lines
}

/// `rows` are sorted by file. Each reason gets a line, except that a file that is not about Knative and has three or
/// more reasons shows only the first.
fn unplanned_lines(rows: &[&UnplannedFile]) -> Vec<Line> {
    let mut lines = Vec::new();
    for of_one_file in rows.chunk_by(|one, other| one.file == other.file) {
        let file = Line::indented(2).plain(&of_one_file[0].file);
        match of_one_file {
            [only] => lines.push(file.add(DIM, format!("  {}", redact::message(&only.reason)))),
            [first, others @ ..] if !first.is_about_knative && others.len() > 1 => {
                let more = count(others.len(), "more part");
                lines.push(file.add(
                    DIM,
                    format!("  {}; and {more}", redact::message(&first.reason)),
                ));
            }
            all => {
                lines.push(file);
                lines.extend(
                    all.iter()
                        .map(|row| Line::indented(4).add(DIM, redact::message(&row.reason))),
                );
            }
        }
    }
    lines
}
