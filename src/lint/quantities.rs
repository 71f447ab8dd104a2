//! Quantities whose suffix makes them a billion times too small or too large.

use crate::api::keys::queue_proxy;
use crate::diagnostic::{Code, Diagnostics, quote};
use crate::kube::quantity::Quantity;
use crate::value::Field;

/// No container starts in less.
const LEAST_BYTES: i64 = 64 << 10;
/// No node has so many.
const MOST_CPUS: i64 = 1000;

pub(super) fn lint(revision: Field, diagnostics: &mut Diagnostics) {
    let spec = revision.at("spec");
    let containers = spec
        .at("containers")
        .each()
        .chain(spec.at("initContainers").each());
    let of_containers = containers
        .flat_map(|container| container.at("resources").entries())
        .flat_map(|(_, list)| list.entries());
    let of_volumes = spec
        .at("volumes")
        .each()
        .map(|volume| ("sizeLimit", volume.at("emptyDir").at("sizeLimit")));
    let annotations = revision.at("metadata").at("annotations");
    let of_queue_proxy = queue_proxy::RESOURCES
        .into_iter()
        .filter_map(|(annotation, _, resource)| Some((resource, annotation.field(annotations)?)));
    for (resource, field) in of_containers.chain(of_volumes).chain(of_queue_proxy) {
        let Some(millis) = Quantity::of(&field)
            .map(|quantity| quantity.millis())
            .filter(|millis| *millis > 0)
        else {
            continue;
        };
        let (amount, suffix) = match resource {
            "cpu" if millis >= MOST_CPUS * 1000 => (format!("{} CPUs", millis / 1000), "m"),
            "memory" | "ephemeral-storage" | "sizeLimit" if millis < LEAST_BYTES * 1000 => {
                (format!("{} bytes", millis as f64 / 1000.0), "Mi")
            }
            _ => continue,
        };
        let written = field
            .as_str()
            .map_or_else(|| field.to_string(), str::to_owned);
        let meant = format!("{}{suffix}", written.trim_end_matches(char::is_alphabetic));
        diagnostics.warning(
            Code::SuspiciousQuantity,
            field,
            format!("{} means {amount}", quote(&written)),
            format!("did you mean {}?", quote(&meant)),
        );
    }
}
