//! Volumes and their mounts. Mirrors `ValidateVolumes` and `validateVolumeMounts`.

use std::cell::LazyCell;

use rustc_hash::FxHashSet;

use super::gates;
use crate::api::revision::is_writable_volume;
use crate::diagnostic::{Code, Diagnostics, nearest, quote};
use crate::kube::names::Form;
use crate::kube::quantity::Quantity;
use crate::kube::validation::rules::{choice, exactly_one, required, unique};
use crate::settings::{Feature, Settings};
use crate::value::Field;

const SOURCES: [(&str, Option<Feature>); 9] = [
    ("configMap", None),
    ("secret", None),
    ("projected", None),
    ("emptyDir", Some(Feature::EmptyDirVolumes)),
    (
        "persistentVolumeClaim",
        Some(Feature::PersistentVolumeClaim),
    ),
    ("hostPath", Some(Feature::HostPathVolumes)),
    ("csi", Some(Feature::CsiVolumes)),
    ("ephemeral", Some(Feature::EphemeralVolumes)),
    ("image", Some(Feature::ImageVolumes)),
];

pub(super) fn validate_all(spec: Field, settings: &Settings, diagnostics: &mut Diagnostics) {
    let Some(volumes) = spec.get("volumes") else {
        return;
    };
    let mounted = mounted_names(spec);
    let renamed = LazyCell::new(|| renamed_volume(volumes, &mounted));
    // A mount whose name is misspelt or missing has an error of its own, as has a pod without containers.
    let has_mistyped_mount = |volume: &str| {
        let mut mistyped = mounted
            .iter()
            .filter(|name| nearest(name, [volume]).is_some() || name.is_empty());
        let is_declared = |name: &str| volumes.at_each("name").any(|it| it.str() == name);
        spec["containers"].is_empty()
            || *renamed == Some(volume)
            || mistyped.any(|name| !is_declared(name))
    };
    unique(volumes.at_each("name"), "volume name", diagnostics);
    for volume in volumes.each() {
        let name = volume.at("name");
        Form::Label.check(name, "volume name", diagnostics);
        if !name.is_empty() && !mounted.contains(name.str()) && !has_mistyped_mount(name.str()) {
            let message = format!("no container mounts the volume {}", quote(name.str()));
            diagnostics.error(
                Code::InvalidValue,
                name,
                message,
                "add it to a container's `volumeMounts`, or remove it",
            );
        }
        exactly_one(
            volume,
            &SOURCES.map(|(kind, _)| kind),
            "a volume",
            diagnostics,
        );
        for (kind, gate) in SOURCES {
            if let Some(field) = volume.get(kind) {
                source(kind, field, gate, settings, diagnostics);
            }
        }
    }
}

/// The only volume that has no mount, if there is also just one name in the mounts that has no volume.
fn renamed_volume<'a>(volumes: Field<'a>, mounted: &FxHashSet<&'a str>) -> Option<&'a str> {
    let names = volumes.at_each("name");
    let declared: FxHashSet<&str> = names.map(|name| name.str()).collect();
    let unmounted: Vec<&&str> = declared.difference(mounted).collect();
    match unmounted[..] {
        [&only] if !only.is_empty() && mounted.difference(&declared).count() == 1 => Some(only),
        _ => None,
    }
}

fn mounted_names(spec: Field<'_>) -> FxHashSet<&str> {
    let mut mounted = FxHashSet::default();
    for list in ["containers", "initContainers"] {
        for mounts in spec.at(list).at_each("volumeMounts") {
            mounted.extend(mounts.at_each("name").map(|name| name.str()));
        }
    }
    mounted
}

fn source(
    kind: &str,
    source: Field,
    gate: Option<Feature>,
    settings: &Settings,
    diagnostics: &mut Diagnostics,
) {
    if let Some(gate) = gate {
        let what = format!("a volume with `{kind}`");
        gates::check_allowed(gate, source, &what, settings, diagnostics);
        if !settings.release.is_in(gate.releases()) {
            return;
        }
    }
    match kind {
        "configMap" | "secret" => keys_to_paths(source, diagnostics),
        "projected" => {
            let sources = source.at("sources");
            // The webhook writes an absent list as null, which the CRD refuses.
            if !sources.exists() {
                required(sources, diagnostics);
            }
            for field in sources.each() {
                projection(field, diagnostics);
            }
        }
        "emptyDir" => {
            choice(source.at("medium"), &["Memory"], diagnostics);
            if Quantity::of(&source["sizeLimit"]).is_some_and(|size| size.is_negative()) {
                diagnostics.error(
                    Code::InvalidValue,
                    source.at("sizeLimit"),
                    "`sizeLimit` cannot be negative",
                    "use a size such as `1Gi`",
                );
            }
        }
        "persistentVolumeClaim" if !source["readOnly"].is_true() => {
            gates::check_allowed(
                Feature::PersistentVolumeWrite,
                source,
                "a claim without `readOnly: true`",
                settings,
                diagnostics,
            );
        }
        "image" => {
            required(source.at("reference"), diagnostics);
            choice(
                source.at("pullPolicy"),
                &["Always", "IfNotPresent", "Never"],
                diagnostics,
            );
        }
        _ => {}
    }
}

fn keys_to_paths(source: Field, diagnostics: &mut Diagnostics) {
    for item in source.at("items").each() {
        required(item.at("key"), diagnostics);
        required(item.at("path"), diagnostics);
    }
}

fn projection(projection: Field, diagnostics: &mut Diagnostics) {
    exactly_one(
        projection,
        &["configMap", "secret", "serviceAccountToken", "downwardAPI"],
        "a projected source",
        diagnostics,
    );
    for (kind, source) in projection.entries() {
        match kind {
            "serviceAccountToken" => {
                required(source.at("path"), diagnostics);
            }
            "downwardAPI" => {
                for file in source.at("items").each() {
                    required(file.at("path"), diagnostics);
                    exactly_one(
                        file,
                        &["fieldRef", "resourceFieldRef"],
                        "a downward API file",
                        diagnostics,
                    );
                }
            }
            _ => {
                required(source.at("name"), diagnostics);
                keys_to_paths(source, diagnostics);
            }
        }
    }
}

pub(super) fn validate_mounts(
    mounts: Field,
    spec: Field,
    settings: &Settings,
    diagnostics: &mut Diagnostics,
) {
    let mut paths = FxHashSet::default();
    for mount in mounts.each() {
        mount_path(mount.at("mountPath"), &mut paths, diagnostics);
        if let Some(propagation) = mount.get("mountPropagation") {
            gates::check_allowed(
                Feature::MountPropagation,
                propagation,
                "`mountPropagation`",
                settings,
                diagnostics,
            );
            choice(propagation, &["None", "HostToContainer"], diagnostics);
        }
        mounted_volume(mount, spec, diagnostics);
    }
}

fn mounted_volume(mount: Field, spec: Field, diagnostics: &mut Diagnostics) {
    let volumes = spec.at("volumes");
    let name = mount.at("name");
    let Some(volume) = volumes.each().find(|volume| volume["name"] == *name) else {
        let names = volumes.at_each("name").map(|name| name.str());
        let meant = nearest(name.str(), names.filter(|name| !name.is_empty()));
        let mounted = mounted_names(spec);
        let meant = meant.or_else(|| renamed_volume(volumes, &mounted));
        let help = match meant {
            Some(near) => format!("did you mean {}?", quote(near)),
            None if name.is_empty() => "set `name` to that of one of the `volumes`".into(),
            None => "add it under `volumes`".into(),
        };
        let message = match name.str() {
            "" => "this mount names no volume".into(),
            name => format!("there is no volume {}", quote(name)),
        };
        diagnostics.error(Code::MissingReference, name, message, help);
        // The cluster blames the volume that is left without a mount.
        let mut declared = volumes.at_each("name");
        if let Some(volume) = declared.find(|volume| Some(volume.str()) == meant)
            && !mounted.contains(volume.str())
        {
            diagnostics.reported_as(volume);
        }
        return;
    };
    let is_read_only =
        !is_writable_volume(&volume) || volume["persistentVolumeClaim"]["readOnly"].is_true();
    if is_read_only && !mount["readOnly"].is_true() {
        let message = format!(
            "the volume {} can only be mounted read-only",
            quote(name.str())
        );
        let help = "add `readOnly: true` to this mount";
        diagnostics.error(Code::InvalidValue, mount.at("readOnly"), message, help);
    }
}

fn mount_path<'a>(
    path: Field<'a>,
    seen: &mut FxHashSet<Vec<&'a str>>,
    diagnostics: &mut Diagnostics,
) {
    if !required(path, diagnostics) {
        return;
    }
    let parts = cleaned(path.str());
    let shown = quote(path.str());
    if !path.str().starts_with('/') {
        let message = format!("the mount path {shown} is not absolute");
        diagnostics.error(Code::InvalidValue, path, message, "start it with `/`");
    } else if matches!(parts.as_slice(), [] | ["dev"] | ["dev", "log"]) {
        let message = format!("nothing may be mounted at {shown}");
        let help = "choose any path but `/`, `/dev` and `/dev/log`";
        diagnostics.error(Code::Reserved, path, message, help);
    } else if !seen.insert(parts) {
        let message = format!("something else is mounted at {shown} already");
        let help = "give each mount a path of its own";
        diagnostics.error(Code::Duplicate, path, message, help);
    }
}

/// The folders of a path, as Go's `path.Clean` leaves them.
fn cleaned(path: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    parts
}
