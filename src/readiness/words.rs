//! Phrases that the messages of conditions share.

/// `what: why`, or only `what` if no reason is known.
pub(crate) fn because(what: impl Into<String>, why: &str) -> String {
    let what = what.into();
    match why.trim() {
        "" => what,
        why => format!("{what}: {why}"),
    }
}

/// "1 pod", "2 pods".
pub(crate) fn pods(number: i64) -> String {
    match number {
        1 => "1 pod".into(),
        _ => format!("{number} pods"),
    }
}
