//! The scalars in a value.

use crate::value::{FieldPath, Value};

/// A scalar as the text that a Go program would get for it.
pub(super) fn scalar_text(value: &Value) -> String {
    value.scalar_text().unwrap_or_default().into()
}

/// Every scalar in a value with its path, from the last to the first.
pub(super) fn leaves(root: &Value) -> Vec<(FieldPath, &Value)> {
    let mut leaves = Vec::new();
    let mut pending = vec![(FieldPath::default(), root)];
    while let Some((path, value)) = pending.pop() {
        match value {
            Value::Map(map) => pending.extend(
                map.iter()
                    .map(|(key, inner)| (path.clone().key(key), inner)),
            ),
            Value::List(items) => {
                let numbered = items.iter().enumerate();
                pending.extend(numbered.map(|(index, inner)| (path.clone().index(index), inner)));
            }
            Value::Null => {}
            _ => leaves.push((path, value)),
        }
    }
    leaves
}
