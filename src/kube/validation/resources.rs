//! A container's requests and limits. Mirrors `ValidateContainerResourceRequirements`.

use crate::diagnostic::{Code, Diagnostics, nearest, quote};
use crate::kube::names::Form;
use crate::kube::quantity::Quantity;
use crate::value::Field;

const STANDARD: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];

pub(super) fn validate(resources: Field, diagnostics: &mut Diagnostics) {
    let limits = resources.at("limits");
    let requests = resources.at("requests");
    let amounts = || limits.entries().chain(requests.entries());
    for (name, amount) in amounts() {
        validate_name(name, amount, diagnostics);
        validate_amount(name, amount, diagnostics);
    }
    for (name, request) in requests.entries() {
        let asked = Quantity::of(&request);
        let limit = Quantity::of(&limits[name]);
        if is_exclusive(name) && asked != limit {
            let message = format!(
                "{} cannot be overcommitted, so its limit must equal its request",
                quote(name)
            );
            diagnostics.error(
                Code::InvalidValue,
                request,
                message,
                "put it under `limits`; the request then follows",
            );
        } else if limit.is_some() && asked > limit {
            let message = format!(
                "the {name} request, {}, is above its limit, {}",
                request.str(),
                limits[name].str()
            );
            let help = "lower the request or raise the limit; an omitted request or limit comes from the cluster's settings";
            diagnostics.error(Code::InvalidValue, request, message, help);
        }
    }
    if let Some((_, pages)) = amounts().find(|(name, _)| page_size(name).is_some())
        && !amounts().any(|(name, _)| matches!(name, "cpu" | "memory"))
    {
        diagnostics.error(
            Code::MissingField,
            pages,
            "huge pages need `cpu` or `memory` beside them",
            "add one of the two",
        );
    }
}

/// Mirrors `validateContainerResourceName`.
pub(crate) fn validate_name(name: &str, amount: Field, diagnostics: &mut Diagnostics) {
    if is_extended(name) && name.starts_with("requests.") {
        let message = "names that start with `requests.` are for resource quotas";
        diagnostics.error(
            Code::InvalidName,
            amount,
            message,
            "remove `requests.` from the name",
        );
    } else if name.contains('/') {
        Form::Qualified.check_text(name, amount, "resource name", diagnostics);
    } else if !STANDARD.contains(&name) && page_size(name).is_none() {
        let help = match nearest(name, STANDARD) {
            Some(near) => format!("did you mean `{near}`?"),
            None => {
                "use `cpu`, `memory` or `ephemeral-storage`, or a name with its vendor, such as `nvidia.com/gpu`".into()
            }
        };
        diagnostics.error(
            Code::InvalidName,
            amount,
            format!("Kubernetes has no resource {}", quote(name)),
            help,
        );
    }
}

fn validate_amount(name: &str, amount: Field, diagnostics: &mut Diagnostics) {
    let Some(quantity) = Quantity::of(&amount) else {
        return;
    };
    let fills_pages = |size: &str| match Quantity::parse(size) {
        Some(size) => quantity.millis().checked_rem(size.millis()) == Some(0),
        None => false,
    };
    let must_be = if quantity.is_negative() {
        "zero or more"
    } else if is_extended(name) && !quantity.is_whole() {
        "a whole number"
    } else if page_size(name).is_some_and(|size| !fills_pages(size)) {
        "a multiple of the page size"
    } else {
        return;
    };
    diagnostics.error(
        Code::InvalidValue,
        amount,
        format!("{} cannot be {}", quote(name), quote(amount.str())),
        format!("use {must_be}"),
    );
}

/// Whether a container's request has to equal its limit. The opposite of `IsOvercommitAllowed`.
pub(crate) fn is_exclusive(name: &str) -> bool {
    is_extended(name) || page_size(name).is_some()
}

pub(crate) fn is_extended(name: &str) -> bool {
    name.contains('/') && !name.contains("kubernetes.io/")
}

fn page_size(name: &str) -> Option<&str> {
    name.strip_prefix("hugepages-")
}
