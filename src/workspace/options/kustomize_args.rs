//! The flags that `kustomizeArgs` may give to kustomize. None of them sends its output elsewhere.

use super::table::Table;
use crate::diagnostic::quote;

/// Each with whether it takes a value.
const HARMLESS: [(&str, bool); 8] = [
    ("--load-restrictor", true),
    ("--enable-helm", false),
    ("--helm-api-versions", true),
    ("--helm-kube-version", true),
    ("--helm-debug", false),
    ("--reorder", true),
    ("--enable-managedby-label", false),
    ("--stack-trace", false),
];
const FOR_PROGRAMS: [(&str, bool); 10] = [
    ("--enable-alpha-plugins", false),
    ("--enable-exec", false),
    ("--enable-star", false),
    ("--helm-command", true),
    ("--env", true),
    ("-e", true),
    ("--mount", true),
    ("--network", false),
    ("--network-name", true),
    ("--as-current-user", false),
];

/// One word for each flag, as in `--reorder=none`.
pub(super) fn read(table: &mut Table) -> Vec<String> {
    const KEY: &str = "kustomizeArgs";
    let known = || HARMLESS.iter().chain(&FOR_PROGRAMS);
    let mut flags = Vec::new();
    let mut words = table.list(KEY, str::parse::<String>).into_iter();
    while let Some(word) = words.next() {
        let Some((name, takes_value)) = known().find(|(name, _)| is_flag(&word, name)) else {
            let names = Vec::from_iter(known().map(|(name, _)| *name)).join(", ");
            let help = format!(
                "give each flag and each value as an item of its own. The flags are {names}"
            );
            table.refuse_key(KEY, format!("`{KEY}` cannot take {}", quote(&word)), &help);
            break;
        };
        if !takes_value || word != *name {
            flags.push(word);
        } else if let Some(value) = words.next() {
            flags.push(format!("{name}={value}"));
        } else {
            let message = format!("{name} has no value");
            table.refuse_key(KEY, message, "add it as the next item");
        }
    }
    flags
}

pub(crate) fn is_flag(word: &str, name: &str) -> bool {
    word.split('=').next() == Some(name)
}

/// Whether a flag lets kustomize run another program than Helm.
pub(crate) fn needs_trust(flag: &str) -> bool {
    FOR_PROGRAMS.iter().any(|(name, _)| is_flag(flag, name))
}
