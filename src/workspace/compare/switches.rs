//! Edits of an Application or of Flux's objects that deploy what neither side of the comparison has.

use super::pairing::Pair;
use crate::diagnostic::quote;
use crate::value::FieldPath;
use crate::workspace::declared::title;
use crate::workspace::ledger::Omission;

pub(super) fn omission(pair: &Pair) -> Option<Omission> {
    let unit = pair.head.as_ref().filter(|_| pair.shows_knative())?;
    let earlier = pair.base.as_ref()?.declaration()?;
    let declaration = unit.declaration()?;
    let name = title(&declaration.object);
    let reason = if earlier.is_suspended() && !declaration.is_suspended() {
        format!("{name} is resumed, and applies all that has changed since it was suspended")
    } else if earlier.other_branch != declaration.other_branch {
        let branch = declaration.other_branch.as_ref();
        let (way, branch) = match (branch, &earlier.other_branch) {
            (Some(new), _) => ("moves to", new),
            (None, old) => ("leaves", old.as_ref()?),
        };
        let branch = quote(branch);
        format!("{name} {way} the branch {branch}, and knplan reads no other branch than this one")
    } else {
        return None;
    };
    let remedy = "to see what it brings, compare what it will deploy with the cluster: `knplan diff --live DUMP`";
    let origin = &declaration.object.origin;
    let omission = Omission::new(&unit.declared_in, reason, remedy)
        .going_by(String::new(), Vec::new())
        .changed(true)
        .at(origin.value(&FieldPath::of(&["metadata", "name"])));
    Some(omission)
}
