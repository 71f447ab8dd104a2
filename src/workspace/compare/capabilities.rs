//! Changed charts that test `.Capabilities` for another product's API. The cluster's APIs are unknown, so the plan
//! assumes that it lacks them.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::variants;
use crate::diagnostic::{Code, Diagnostic, all_of, quote};
use crate::input::path;
use crate::workspace::build::Builder;
use crate::workspace::inputs::has_kustomization_name;
use crate::workspace::not_planned::UnplannedItem;
use crate::workspace::topology::Pair;
use crate::workspace::unit::{Recipe, Unit};

const REMEDY: &str = "if the cluster has that API, list it beside Knative's under `apiVersions` in the Application or the `helmCharts` entry, or pipe the output of `helm template --api-versions` to `knplan check -`";

/// Builds each such chart again, with the APIs. If its Knative objects depend on them, that gives a note. If the change
/// shows only with the APIs, the chart is reported as not planned.
pub(super) fn check(
    pairs: &[Pair],
    builder: &Builder,
    notes: &mut Vec<Diagnostic>,
) -> Vec<UnplannedItem> {
    let mut unplanned_items = Vec::new();
    for pair in pairs
        .iter()
        .filter(|it| it.is_changed && it.may_hold_knative())
    {
        let Some([_, rendered]) = pair.built() else {
            continue;
        };
        let tested: BTreeSet<String> = pair.units().flat_map(tested_apis).collect();
        let is_undeclared = |api: &&String| pair.units().any(|unit| !declares(unit, api));
        let undeclared: Vec<String> = tested
            .iter()
            .filter(is_undeclared)
            .map(|it| quote(it))
            .collect();
        if undeclared.is_empty() {
            continue;
        }
        let objects = |apis: &BTreeSet<String>| {
            let units = [&pair.base, &pair.head].map(|it| Some(with_apis(it.as_ref()?, apis)));
            let sides = units.each_ref().map(Option::as_ref);
            variants::build(builder, sides, !rendered.is_partial, variants::objects)
        };
        let (without, with) = (objects(&BTreeSet::new()), objects(&tested));
        if without == with {
            continue;
        }
        let unit = pair.unit();
        let reason = format!(
            "the Knative objects of {} depend on whether the cluster has {}, and are planned as if it had not",
            unit.files.relative_path(&unit.path),
            all_of(&undeclared)
        );
        if without[0] == without[1] && (with[0] != with[1] || with[1].is_none()) {
            let unplanned_item = UnplannedItem::new(&unit.declared_in, reason, REMEDY);
            let unplanned_item = unplanned_item
                .with_fingerprint(String::new(), pair.inputs())
                .changed(true);
            unplanned_items.push(
                unplanned_item
                    .in_environment(pair.environment.clone())
                    .never_a_warning(),
            );
        } else {
            notes.push(Diagnostic::note(Code::AssumedSource, reason).help(REMEDY));
        }
    }
    unplanned_items
}

/// The arguments of `.Capabilities.APIVersions.Has`, except Serving's own APIs, which every build gets.
fn tested_apis(unit: &Unit) -> Vec<String> {
    static TEST: LazyLock<Regex> = LazyLock::new(|| {
        let api = r#"["`]([\w-]+\.[\w.-]+/v\d[\w/]*)["`]"#;
        Regex::new(api).expect("the pattern is valid")
    });
    let mut apis = Vec::new();
    let paths = || unit.inputs.paths();
    if paths().any(|it| path::file_name(it) == "Chart.yaml") {
        for text in paths().map(|file| unit.files.text(file)) {
            let lines = text
                .lines()
                .filter(|line| line.contains("APIVersions") || line.contains("apiVersions.has"));
            apis.extend(
                lines
                    .flat_map(|line| TEST.captures_iter(line))
                    .map(|it| it[1].to_owned()),
            );
        }
    }
    apis.retain(|api| !api.starts_with("serving.knative.dev/"));
    apis
}

fn declares(unit: &Unit, api: &str) -> bool {
    let arguments = match &unit.recipe {
        Recipe::Helm(recipe) => &recipe.arguments[..],
        Recipe::Kustomize(recipe) => &recipe.arguments,
        _ => &[],
    };
    let lists_it = |file: &str| {
        let body = unit.files.value(file).unwrap_or_default();
        let mut listed = body["helmCharts"]
            .items()
            .iter()
            .flat_map(|it| it["apiVersions"].items());
        listed.any(|it| it.str() == api)
    };
    arguments
        .iter()
        .any(|it| it.split(['=', ',']).any(|word| word == api))
        || unit
            .inputs
            .paths()
            .filter(|it| has_kustomization_name(it))
            .any(lists_it)
}

fn with_apis(unit: &Unit, apis: &BTreeSet<String>) -> Unit {
    let mut unit = unit.clone();
    let flags = |name: &'static str| apis.iter().map(move |api| format!("--{name}={api}"));
    match &mut unit.recipe {
        Recipe::Helm(recipe) => recipe.arguments.extend(flags("api-versions")),
        Recipe::Kustomize(recipe) => recipe.arguments.extend(flags("helm-api-versions")),
        _ => {}
    }
    unit
}
