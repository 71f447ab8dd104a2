//! Changed charts that test `.Capabilities` for another product's API. The cluster's APIs are unknown, so the plan
//! assumes that it lacks them.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::variants;
use crate::diagnostic::{Code, Diagnostic, all_of, quote};
use crate::value::Value;
use crate::workspace::build::Builder;
use crate::workspace::placeholder::regex;
use crate::workspace::topology::Pair;
use crate::workspace::unit::{Recipe, Unit};
use crate::workspace::unplanned::{Report, Unplanned};

const REMEDY: &str = "if the cluster has that API, list it beside Knative's under `apiVersions` in the Application or the `helmCharts` entry, or pipe the output of `helm template --api-versions` to `knplan check -`";

/// Builds each such chart again, with the APIs. If its Knative objects depend on them, that gives a note. If the change
/// shows only with the APIs, the chart is reported as not planned.
pub(super) fn check(
    pairs: &[Pair],
    builder: &Builder,
    notes: &mut Vec<Diagnostic>,
) -> Vec<Unplanned> {
    let mut unplanned = Vec::new();
    let is_built = |it: &&Pair| it.changes().is_some() && it.may_hold_knative();
    for pair in pairs.iter().filter(is_built) {
        let tested: BTreeSet<String> = pair.units().flat_map(tested_apis).collect();
        let is_undeclared = |api: &&String| pair.units().any(|unit| !declares(unit, api));
        let undeclared = Vec::from_iter(tested.iter().filter(is_undeclared).map(|it| quote(it)));
        if undeclared.is_empty() {
            continue;
        }
        let [without, with] = [&BTreeSet::new(), &tested].map(|apis| {
            let units = [&pair.base, &pair.head].map(|it| Some(with_apis(it.as_ref()?, apis)));
            variants::build(builder, &units, !pair.is_partial(), variants::objects)
        });
        let (name, apis) = (pair.unit().relative_path(), all_of(&undeclared));
        let reason = format!(
            "the Knative objects of {name} depend on whether the cluster has {apis}, and are planned as if it had not"
        );
        if without == with {
            continue;
        }
        if without[0] == without[1] && (with[0] != with[1] || with[1].is_none()) {
            let mut item = pair.unplanned(&pair.unit().declared_in, &reason, REMEDY);
            (item.is_part, item.environment) = (true, pair.environment.clone());
            unplanned.push(item.report(Report::AsANote));
        } else {
            notes.push(Diagnostic::note(Code::AssumedSource, reason).help(REMEDY));
        }
    }
    unplanned
}

/// The arguments of `.Capabilities.APIVersions.Has`, except Serving's own APIs, which every build gets.
fn tested_apis(unit: &Unit) -> Vec<String> {
    static API: LazyLock<Regex> = LazyLock::new(|| regex(r#"["`]([\w-]+\.[\w.-]+/v\d[\w/]*)["`]"#));
    let is_a_test = |line: &&str| line.contains("APIVersions") || line.contains("apiVersions.has");
    let has_chart = unit.inputs.has_chart();
    let mut apis = Vec::new();
    for file in unit.inputs.paths().filter(|_| has_chart) {
        for line in unit.files.text(file).lines().filter(is_a_test) {
            apis.extend(API.captures_iter(line).map(|it| it[1].to_owned()));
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
    let mut words = arguments.iter().flat_map(|it| it.split(['=', ',']));
    let has_it = |chart: &Value| chart["apiVersions"].items().contains(&api.into());
    let lists_it = |file| unit.files.value(file)["helmCharts"].children().any(has_it);
    words.any(|word| word == api) || unit.inputs.kustomizations().any(lists_it)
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
