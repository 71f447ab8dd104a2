//! One unit as it is at the base and at the head, and the result of building both.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::input::{is_for_serving, is_serving_object};
use crate::kube::{DeployerChange, Manifest};
use crate::workspace::build::{BuildFailure, Built};
use crate::workspace::rendered::Rendered;
use crate::workspace::unit::{Recipe, Unit};
use crate::workspace::unplanned::Unplanned;

pub(crate) struct Pair {
    pub environment: Option<String>,
    /// There is at least one of the two.
    pub base: Option<Unit>,
    pub head: Option<Unit>,
    /// Whether a known input differs, or a build has shown that the output does. Always true without a base.
    pub is_changed: bool,
    /// Whether the output differs although no known input does, so that the build must have read other files.
    pub has_unknown_inputs: bool,
    /// False if `--env` selects another environment.
    pub is_chosen: bool,
    /// Whether the head lacks it only because it has become a part of another unit. Its objects are then not deleted.
    pub is_absorbed: bool,
    /// What happens to its GitOps object, if it has one.
    pub deployer_change: DeployerChange,
    pub state: State,
}

pub(crate) enum State {
    Unbuilt,
    /// The base's objects and the head's. A side that lacks the unit has none.
    Built(Box<[Rendered; 2]>),
    /// The unit is left out of both sides. Otherwise all its objects would seem to be deleted.
    Failed(Box<Failure>),
}

pub(crate) struct Failure {
    /// The head's build error, or the base's if only the base has the unit.
    pub cause: BuildFailure,
    /// The base's output, if its build succeeded.
    pub earlier: Option<Arc<Built>>,
}

impl Pair {
    pub(super) fn new(base: Option<Unit>, head: Option<Unit>) -> Self {
        let unit = head.as_ref().or(base.as_ref());
        let is_same = matches!((&base, &head), (Some(base), Some(head)) if base.is_same_as(head));
        Self {
            environment: unit.and_then(|unit| unit.environment.clone()),
            base,
            head,
            is_changed: !is_same,
            has_unknown_inputs: false,
            is_chosen: true,
            is_absorbed: false,
            deployer_change: DeployerChange::Stays,
            state: State::Unbuilt,
        }
    }

    /// The head's unit, or else the base's.
    pub(crate) fn unit(&self) -> &Unit {
        self.units().next().expect("a pair has a unit")
    }

    pub(crate) fn units(&self) -> impl Iterator<Item = &Unit> {
        self.head.iter().chain(&self.base)
    }

    /// The files that either side uses, or needs and lacks.
    pub(crate) fn inputs(&self) -> Vec<String> {
        let inputs = self.units().map(|it| &it.inputs);
        Vec::from_iter(inputs.flat_map(|it| it.files.keys().chain(&it.missing).cloned()))
    }

    /// Records that the change affects it in a way that is not planned.
    pub(crate) fn unplanned(&self, file: &str, reason: &str, remedy: &str) -> Unplanned {
        let item = Unplanned::new(file, reason, remedy);
        item.with_inputs(self.inputs()).changed(true)
    }

    pub(crate) fn is_declared(&self) -> bool {
        self.unit().is_declared()
    }

    pub(crate) fn built(&self) -> Option<&[Rendered; 2]> {
        match &self.state {
            State::Built(sides) => Some(sides),
            _ => None,
        }
    }

    /// The objects of both sides, if it is built and the change affects it.
    pub(crate) fn changes(&self) -> Option<&[Rendered; 2]> {
        self.built().filter(|_| self.is_changed)
    }

    /// Whether its Knative objects differ between the two sides.
    pub(crate) fn changes_knative(&self) -> bool {
        matches!(self.changes(), Some([base, head]) if !base.has_same(head, is_for_serving))
    }

    /// Whether remote parts of the head were left out.
    pub(crate) fn is_partial(&self) -> bool {
        self.built().is_some_and(|[_, head]| head.is_partial)
    }

    /// The objects of both sides. Empty until it is built.
    pub(crate) fn objects(&self) -> impl Iterator<Item = &Manifest> {
        let sides = self.built().into_iter().flatten();
        sides.flat_map(Rendered::objects)
    }

    /// Whether a build has given a Knative object, or something that it could not read.
    pub(crate) fn holds_knative(&self) -> bool {
        let has_diagnostics = |[_, head]: &[Rendered; 2]| !head.diagnostics.is_empty();
        self.objects().any(is_for_serving) || self.built().is_some_and(has_diagnostics)
    }

    pub(crate) fn may_hold_knative(&self) -> bool {
        self.units().any(Unit::may_hold_knative)
    }

    pub(crate) fn shows_knative(&self) -> bool {
        self.units().any(Unit::shows_knative)
    }

    /// Whether it has a Service or another of the kinds that users write, or its text says that it may.
    pub(crate) fn may_hold_services(&self) -> bool {
        // A named file's text is not looked at beforehand.
        let is_known = self.built().is_some() && matches!(self.unit().recipe, Recipe::NamedFile(_));
        self.objects().any(is_serving_object)
            || (!is_known && self.units().any(|it| it.hints.defines_serving_object))
    }
}

/// The positions of the pairs that pass the test, in each environment.
pub(crate) fn by_environment(
    pairs: &[Pair],
    test: impl Fn(&Pair) -> bool,
) -> BTreeMap<Option<String>, Vec<usize>> {
    let mut members: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (position, pair) in pairs.iter().enumerate().filter(|(_, it)| test(it)) {
        let own = members.entry(pair.environment.clone()).or_default();
        own.push(position);
    }
    members
}
