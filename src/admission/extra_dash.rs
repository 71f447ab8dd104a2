//! An extra `- ` splits one list item into two, and each half then lacks the other's required fields.

use crate::diagnostic::{Code, Diagnostic};
use crate::value::{FieldPath, Step, Value};

/// Each guess admits the object once more.
const MAX_GUESSES: usize = 8;

/// If the object is valid once two adjacent list items are joined, replaces its errors with one that says so.
pub(super) fn diagnose(
    written: &Value,
    diagnostics: &mut Vec<Diagnostic>,
    is_accepted: impl Fn(&Value) -> bool,
) {
    let guesses = guesses(written, diagnostics);
    let mut guesses = guesses.into_iter().take(MAX_GUESSES);
    let Some(guess) = guesses.find(|it| is_accepted(&joined(written, &it.list.0, it.second)))
    else {
        return;
    };
    let mut error = diagnostics.remove(guess.error);
    let side = if guess.is_error_in_second {
        "before"
    } else {
        "after"
    };
    let hint = format!("if this item and the one {side} it are one, remove the `- ` between them");
    error.help = Some(match error.help.take() {
        Some(help) => format!("{help}\n{hint}"),
        None => hint,
    });
    diagnostics.retain(|other| !other.is_error());
    diagnostics.push(error);
}

struct Guess {
    /// The position of the error that led to it.
    error: usize,
    list: FieldPath,
    /// The item that has the extra dash.
    second: usize,
    is_error_in_second: bool,
}

/// The items that lack a field, each with a neighbour that has none of its fields.
fn guesses(written: &Value, diagnostics: &[Diagnostic]) -> Vec<Guess> {
    let mut guesses = Vec::new();
    for (position, error) in diagnostics.iter().enumerate() {
        let Some(path) = &error.path else {
            continue;
        };
        let Some(depth) = path.0.iter().rposition(|step| step.as_key().is_none()) else {
            continue;
        };
        let Step::Index(index) = path.0[depth] else {
            continue;
        };
        if !error.is_error() || !matches!(error.code, Code::MissingField | Code::Conflict) {
            continue;
        }
        let list = FieldPath(path.0[..depth].to_vec());
        let items = list.follow(written);
        for second in [index, index + 1] {
            if second > 0 && have_disjoint_keys(&items[second - 1], &items[second]) {
                guesses.push(Guess {
                    error: position,
                    list: list.clone(),
                    second,
                    is_error_in_second: second == index,
                });
            }
        }
    }
    guesses
}

fn have_disjoint_keys(first: &Value, second: &Value) -> bool {
    let (first, second) = (first.map(), second.map());
    !first.is_empty() && !second.is_empty() && first.keys().all(|key| !second.contains(key))
}

/// The value with the item `second` of a list joined to the one before it.
fn joined(value: &Value, path_to_list: &[Step], second: usize) -> Value {
    let mut items = value.items().to_vec();
    match path_to_list.split_first() {
        Some((Step::Key(key), rest)) => {
            let inner = joined(&value[key.as_str()], rest, second);
            return value.map().clone().with(key, inner).into();
        }
        Some((Step::Index(index), rest)) => items[*index] = joined(&items[*index], rest, second),
        None => {
            let extra = items.remove(second);
            items[second - 1] = items[second - 1].map().union(extra.map()).into();
        }
    }
    items.into()
}
