//! Quantities whose suffix makes them a billion times too small or too large.

use super::written::Template;
use crate::api::keys::queue_proxy;
use crate::diagnostic::example_files::service;
use crate::diagnostic::{Code, Diagnostics, Example, Explanation, quote};
use crate::kube::quantity::Quantity;
use crate::value::Field;

pub(crate) const EXPLANATION: Explanation = Explanation {
    summary: "A unit is probably wrong: `memory: 512m` is half a byte",
    reason: "In a quantity, `m` means a thousandth, and a number without a suffix means whole bytes or CPUs. The \
        cluster accepts `memory: 512m` and `cpu: 5000`, but the pod then cannot start, or fits on no node.",
    example: Example::check(&[(
        "service.yaml",
        service![
            "        resources:",
            "          limits:",
            "            memory: 512m",
        ],
    )]),
    remedy: "Write `Mi` for mebibytes, and `m` for thousandths of a CPU.",
};

/// No container starts in less.
const LEAST_BYTES: i64 = 64 << 10;
/// No node has so many.
const MAX_CPUS: i64 = 1000;

pub(super) fn check(template: &Template, diagnostics: &mut Diagnostics) {
    let spec = template.spec;
    for list in ["containers", "initContainers"] {
        for resources in spec.at(list).at_each("resources") {
            for (_, amounts) in resources.entries() {
                for (resource, amount) in amounts.entries() {
                    check_amount(resource, amount, diagnostics);
                }
            }
        }
    }
    for directory in spec.at("volumes").at_each("emptyDir") {
        check_amount("sizeLimit", directory.at("sizeLimit"), diagnostics);
    }
    for (annotation, _, resource) in queue_proxy::RESOURCES {
        if let Some(amount) = annotation.field(template.annotations) {
            check_amount(resource, amount, diagnostics);
        }
    }
}

fn check_amount(resource: &str, field: Field, diagnostics: &mut Diagnostics) {
    let millis = Quantity::of(&field).map_or(0, |quantity| quantity.millis());
    if millis <= 0 {
        return;
    }
    let (amount, suffix) = match resource {
        "cpu" if millis >= MAX_CPUS * 1000 => (format!("{} CPUs", millis / 1000), "m"),
        "memory" | "ephemeral-storage" | "sizeLimit" if millis < LEAST_BYTES * 1000 => {
            (format!("{} bytes", millis as f64 / 1000.0), "Mi")
        }
        _ => return,
    };
    let written = field.scalar_text().unwrap_or_default();
    let meant = format!("{}{suffix}", written.trim_end_matches(char::is_alphabetic));
    let message = format!("{} means {amount}", quote(&written));
    let help = format!("did you mean {}?", quote(&meant));
    diagnostics.warning(Code::SuspiciousQuantity, field, message, help);
}
