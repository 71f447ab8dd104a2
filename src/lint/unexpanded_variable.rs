//! A `$(NAME)` that reaches the program as it is written.

use super::kustomized::Kustomized;
use super::written::revision_in;
use crate::diagnostic::example_files::service;
use crate::diagnostic::{Code, Diagnostic, Example, Explanation, quote};
use crate::kube::Manifest;
use crate::value::{Field, Value};

pub(crate) const EXPLANATION: Explanation = Explanation {
    summary: "Nothing fills in this `$(NAME)`",
    reason: "Kubernetes expands `$(NAME)` in an environment variable only from the variables listed before it. \
        Knative adds `PORT`, `K_SERVICE`, `K_CONFIGURATION` and `K_REVISION` after all of yours, so only `command` and \
        `args` can use them. kustomize substitutes its `vars` in a Deployment's containers, but not in Knative's \
        kinds.",
    example: Example::check(&[(
        "service.yaml",
        service![
            "        env:",
            "        - name: LISTEN",
            "          value: 0.0.0.0:$(PORT)",
        ],
    )]),
    remedy: "Pass Knative's variable in `args`, or read it in the program. In place of kustomize's `vars`, use \
        `replacements`.",
};

const ADDED_LAST: [&str; 4] = ["PORT", "K_SERVICE", "K_CONFIGURATION", "K_REVISION"];

pub(super) fn check(parent: &Manifest) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    let root = Field::root(&parent.body);
    let Some(revision) = parent.kind().and_then(|kind| revision_in(kind, root)) else {
        return warnings;
    };
    for container in revision.at("spec").at("containers").each() {
        let words = container.at("command").each();
        for word in words.chain(container.at("args").each()) {
            for name in placeholders(word.str()) {
                warnings.extend(check_kustomize_var(parent, &container, word, name));
            }
        }
        for value in container.at("env").at_each("value") {
            for name in placeholders(value.str()) {
                let warning = check_kustomize_var(parent, &container, value, name);
                warnings
                    .extend(warning.or_else(|| check_knative_variable(&container, value, name)));
            }
        }
    }
    warnings
}

/// The name in each `$(NAME)`. `$$(NAME)` is an escape, and is skipped.
fn placeholders(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices('$').filter_map(|(start, _)| {
        let (name, _) = text[start..].strip_prefix("$(")?.split_once(')')?;
        (!text[..start].ends_with('$')).then_some(name)
    })
}

fn check_knative_variable(container: &Value, value: Field, name: &str) -> Option<Diagnostic> {
    if !ADDED_LAST.contains(&name) || defines(container, name) {
        return None;
    }
    let message = format!(
        "`$({name})` is not expanded, since Knative adds `{name}` to `env` after this variable"
    );
    let help = format!("pass `$({name})` in `args`, or read the variable in the program");
    Some(warning(value, message, help))
}

fn check_kustomize_var(
    parent: &Manifest,
    container: &Value,
    field: Field,
    name: &str,
) -> Option<Diagnostic> {
    Kustomized::of(parent)?.setting("vars", |vars| has_entry(vars, name))?;
    if defines(container, name) {
        return None;
    }
    let message = format!(
        "kustomize's `vars` do not apply to Knative's kinds, so {} is not filled in",
        quote(&format!("$({name})"))
    );
    let help = "use `replacements`, or list this field in a `varReference` under kustomize's `configurations`";
    Some(warning(field, message, help.into()))
}

fn defines(container: &Value, name: &str) -> bool {
    has_entry(&container["env"], name)
}

fn has_entry(list: &Value, name: &str) -> bool {
    list.items().iter().any(|entry| entry["name"].str() == name)
}

fn warning(field: Field, message: String, help: String) -> Diagnostic {
    Diagnostic::warning(Code::UnexpandedVariable, message)
        .on(field)
        .help(help)
}
