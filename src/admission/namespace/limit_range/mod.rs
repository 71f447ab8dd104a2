//! A LimitRange as the API server stores it. `bounds` checks a pod against it.

mod bounds;

pub(super) use bounds::{conflicting_defaults, violations};

use super::quantities::{self, ONE, Quantities, millis};
use super::resources::{ContainerResources, Origin};
use crate::api::keys::queue_proxy::List;
use crate::diagnostic::{Code, Diagnostics, quote};
use crate::kube::validation::resources::{is_exclusive, validate_name};
use crate::kube::validation::rules::{choice, items, known_fields, spec_of};
use crate::kube::{Key, Object};
use crate::value::{Field, FieldPath};

const TYPES: [&str; 3] = ["Container", "Pod", "PersistentVolumeClaim"];
const ITEM_FIELDS: [&str; 6] = [
    "type",
    "min",
    "max",
    "default",
    "defaultRequest",
    "maxLimitRequestRatio",
];

pub(super) struct LimitRange {
    key: Key,
    per_container: Item,
    per_pod: Item,
    per_claim: Item,
}

#[derive(Default)]
struct Item {
    /// Its path in the LimitRange.
    path: FieldPath,
    min: Quantities,
    max: Quantities,
    default_limit: Quantities,
    default_request: Quantities,
    max_ratio: Quantities,
}

impl LimitRange {
    /// The API server refuses the object if this adds an error.
    pub(crate) fn read(object: &Object, diagnostics: &mut Diagnostics) -> Self {
        let mut range = Self {
            key: object.key.clone(),
            per_container: Item::default(),
            per_pod: Item::default(),
            per_claim: Item::default(),
        };
        let spec = spec_of(object, &["limits"], diagnostics);
        let mut types = Vec::new();
        for written in items(spec.at("limits"), diagnostics) {
            let kind = written.at("type");
            check_type(kind, &types, diagnostics);
            types.push(kind.str());
            let mut item = Item::read(written, diagnostics);
            if kind.str() == "Container" {
                item.set_defaults();
            }
            item.validate(written, diagnostics);
            match kind.str() {
                "Container" => range.per_container = item,
                "Pod" => range.per_pod = item,
                "PersistentVolumeClaim" => range.per_claim = item,
                _ => {}
            }
        }
        range
    }

    /// Mirrors `mergeContainerResources`.
    pub(crate) fn fill_in(&self, resources: &mut ContainerResources) {
        for (list, defaults) in [
            (List::Limits, &self.per_container.default_limit),
            (List::Requests, &self.per_container.default_request),
        ] {
            for (resource, quantity) in defaults {
                let origin = Origin::Default(self.key.clone());
                resources.set_if_absent(list, resource, quantity.clone(), origin);
            }
        }
    }
}

fn check_type(kind: Field, earlier: &[&str], diagnostics: &mut Diagnostics) {
    if kind.is_empty() {
        let help = "add `type: Container` or `type: Pod`";
        diagnostics.error(Code::MissingField, kind, "an entry has no `type`", help);
    } else if earlier.contains(&kind.str()) {
        let message = format!("two entries have the type {}", quote(kind.str()));
        diagnostics.error(Code::Duplicate, kind, message, "merge them into one");
    } else if !kind.str().contains('/') {
        // A type with a domain, such as `openshift.io/Image`, is some other admission plugin's.
        choice(kind, &TYPES, diagnostics);
    }
}

impl Item {
    fn read(written: Field, diagnostics: &mut Diagnostics) -> Self {
        known_fields(written, &ITEM_FIELDS, diagnostics);
        let mut read = |field| quantities::read(written.at(field), diagnostics);
        Self {
            path: written.path(),
            min: read("min"),
            max: read("max"),
            default_limit: read("default"),
            default_request: read("defaultRequest"),
            max_ratio: read("maxLimitRequestRatio"),
        }
    }

    /// Mirrors `SetDefaults_LimitRangeItem`.
    fn set_defaults(&mut self) {
        add_missing(&mut self.default_limit, &self.max);
        add_missing(&mut self.default_request, &self.default_limit);
        add_missing(&mut self.default_request, &self.min);
    }

    /// Mirrors `ValidateLimitRange`.
    fn validate(&self, written: Field, diagnostics: &mut Diagnostics) {
        for field in ["default", "defaultRequest"] {
            if written["type"].str() == "Pod" && !written[field].is_empty() {
                let message = format!("the type `Pod` cannot have a `{field}`");
                let help = "move it to an entry with `type: Container`";
                diagnostics.error(Code::Conflict, written.at(field), message, help);
            }
        }
        self.validate_resources(written, diagnostics);
        let min = ("min", &self.min);
        let max = ("max", &self.max);
        let limit = ("default", &self.default_limit);
        let request = ("defaultRequest", &self.default_request);
        for (lower, upper) in [
            (min, max),
            (min, limit),
            (limit, max),
            (min, request),
            (request, max),
            (request, limit),
        ] {
            check_order(lower, upper, written, diagnostics);
        }
        for (resource, ratio) in &self.max_ratio {
            let exceeds_max_over_min = match (self.min.get(resource), self.max.get(resource)) {
                (Some(min), Some(max)) => millis(ratio) * millis(min) > millis(max) * ONE,
                _ => false,
            };
            if millis(ratio) < ONE || exceeds_max_over_min {
                let field = written.at("maxLimitRequestRatio").at(resource);
                let message = format!("the ratio for {} cannot be {ratio}", quote(resource));
                let help = "use a number from 1 up to `max` divided by `min`";
                diagnostics.error(Code::InvalidValue, field, message, help);
            }
        }
    }

    fn validate_resources(&self, written: Field, diagnostics: &mut Diagnostics) {
        let kind = written["type"].str();
        if matches!(kind, "Container" | "Pod") {
            for list in ITEM_FIELDS {
                for (resource, amount) in written.at(list).entries() {
                    validate_name(resource, amount, diagnostics);
                }
            }
        }
        let bounds_storage = self.min.contains_key("storage") || self.max.contains_key("storage");
        if kind == "PersistentVolumeClaim" && !bounds_storage {
            let message = "an entry of the type `PersistentVolumeClaim` must limit `storage`";
            let help = "add `storage` to its `min` or its `max`";
            diagnostics.error(Code::MissingField, written.at("type"), message, help);
        }
        for (resource, request) in &self.default_request {
            let limit = self.default_limit.get(resource);
            if is_exclusive(resource) && limit.is_some_and(|limit| limit != request) {
                let message = format!(
                    "`default` and `defaultRequest` differ for {}",
                    quote(resource)
                );
                let help = "this resource cannot be overcommitted, so give it the same amount in `default` and `defaultRequest`";
                let field = written.at("defaultRequest").at(resource);
                diagnostics.error(Code::Conflict, field, message, help);
            }
        }
    }
}

fn add_missing(quantities: &mut Quantities, fallback: &Quantities) {
    for (resource, quantity) in fallback {
        quantities
            .entry(resource.clone())
            .or_insert_with(|| quantity.clone());
    }
}

fn check_order<'a>(
    (lower_name, lower): (&'a str, &'a Quantities),
    (upper_name, upper): (&str, &Quantities),
    written: Field<'a>,
    diagnostics: &mut Diagnostics,
) {
    for (resource, low) in lower {
        if let Some(high) = upper.get(resource)
            && low > high
        {
            let message = format!(
                "for {}, `{lower_name}` is {low}, above the `{upper_name}` of {high}",
                quote(resource)
            );
            let help = "keep the order `min`, `defaultRequest`, `default`, `max`";
            let field = written.at(lower_name).at(resource);
            diagnostics.error(Code::Conflict, field, message, help);
        }
    }
}
