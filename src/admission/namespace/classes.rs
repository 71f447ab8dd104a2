//! What RuntimeClasses and PriorityClasses add to a pod before quotas are checked. A class that is not in the input
//! adds nothing.

use rustc_hash::FxHashMap;

use super::quantities::{self, Quantities};
use crate::diagnostic::Diagnostics;
use crate::kube::{Kind, Object};
use crate::value::{Field, Text};

#[derive(Clone, Default)]
pub(super) struct Classes {
    /// By RuntimeClass.
    overheads: FxHashMap<Text, Quantities>,
    /// The PriorityClass of a pod that names none.
    pub default_priority: Option<Text>,
}

impl Classes {
    pub(crate) fn add(&mut self, class: &Object) {
        if class.key.kind == Kind::RuntimeClass {
            let written = Field::root(class).at("overhead").at("podFixed");
            let overhead = quantities::read(written, &mut Diagnostics::default());
            self.overheads.insert(class.name().clone(), overhead);
        } else if class["globalDefault"].is_true() {
            self.default_priority = Some(class.name().clone());
        }
    }

    pub(crate) fn overhead_of(&self, runtime_class: &str) -> Option<&Quantities> {
        self.overheads.get(runtime_class)
    }
}
