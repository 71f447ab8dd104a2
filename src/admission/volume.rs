//! Volumes and their mounts. Mirrors `ValidateVolumes` and `validateVolumeMounts`.

use rustc_hash::FxHashSet;

use super::gates;
use crate::api::revision::is_writable_volume;
use crate::diagnostic::{Code, Findings, nearest, quote};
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

pub(super) fn validate_all(spec: Field, settings: &Settings, findings: &mut Findings) {
    let Some(volumes) = spec.get("volumes") else {
        return;
    };
    let containers = spec["containers"]
        .items()
        .iter()
        .chain(spec["initContainers"].items());
    let mounted: FxHashSet<&str> = containers
        .flat_map(|each| each["volumeMounts"].items())
        .map(|mount| mount["name"].str())
        .collect();
    unique(
        volumes.each().map(|volume| volume.at("name")),
        "volume name",
        findings,
    );
    for volume in volumes.each() {
        let name = volume.at("name");
        Form::Label.check(name, "volume name", findings);
        if !name.is_empty() && !mounted.contains(name.str()) {
            let message = format!("no container mounts the volume {}", quote(name.str()));
            findings.error(
                Code::InvalidValue,
                name,
                message,
                "add it to a container's `volumeMounts`, or remove it",
            );
        }
        exactly_one(volume, &SOURCES.map(|(kind, _)| kind), "a volume", findings);
        for (kind, gate) in SOURCES {
            volume
                .get(kind)
                .inspect(|field| source(kind, *field, gate, settings, findings));
        }
    }
}

fn source(
    kind: &str,
    source: Field,
    gate: Option<Feature>,
    settings: &Settings,
    findings: &mut Findings,
) {
    if kind == "ephemeral" && !settings.release.has_ephemeral_volumes {
        let message = format!(
            "Knative {} has no `ephemeral` volumes",
            settings.release.name
        );
        return findings.error(
            Code::UnknownField,
            source,
            message,
            "use `emptyDir` or a `persistentVolumeClaim`, or a later release",
        );
    }
    if let Some(gate) = gate {
        gates::pass(
            gate,
            source,
            &format!("a volume with `{kind}`"),
            settings,
            findings,
        );
    }
    match kind {
        "configMap" | "secret" => keys_to_paths(source, findings),
        // The webhook writes an absent list as null, which the CRD refuses.
        "projected" if !source["sources"].exists() => _ = required(source.at("sources"), findings),
        "projected" => source
            .at("sources")
            .each()
            .for_each(|each| projection(each, findings)),
        "emptyDir" => {
            choice(source.at("medium"), &["Memory"], findings);
            if Quantity::of(&source["sizeLimit"]).is_some_and(|size| size.is_negative()) {
                findings.error(
                    Code::InvalidValue,
                    source.at("sizeLimit"),
                    "`sizeLimit` cannot be negative",
                    "use a size such as `1Gi`",
                );
            }
        }
        "persistentVolumeClaim" if !source["readOnly"].is_true() => {
            gates::pass(
                Feature::PersistentVolumeWrite,
                source,
                "a claim without `readOnly: true`",
                settings,
                findings,
            );
        }
        "image" => {
            required(source.at("reference"), findings);
            choice(
                source.at("pullPolicy"),
                &["Always", "IfNotPresent", "Never"],
                findings,
            );
        }
        _ => {}
    }
}

fn keys_to_paths(source: Field, findings: &mut Findings) {
    for item in source.at("items").each() {
        required(item.at("key"), findings);
        required(item.at("path"), findings);
    }
}

fn projection(projection: Field, findings: &mut Findings) {
    exactly_one(
        projection,
        &["configMap", "secret", "serviceAccountToken", "downwardAPI"],
        "a projected source",
        findings,
    );
    for (kind, source) in projection.entries() {
        match kind {
            "serviceAccountToken" => _ = required(source.at("path"), findings),
            "downwardAPI" => {
                for file in source.at("items").each() {
                    required(file.at("path"), findings);
                    exactly_one(
                        file,
                        &["fieldRef", "resourceFieldRef"],
                        "a downward API file",
                        findings,
                    );
                }
            }
            _ => {
                required(source.at("name"), findings);
                keys_to_paths(source, findings);
            }
        }
    }
}

pub(super) fn validate_mounts(
    mounts: Field,
    spec: Field,
    settings: &Settings,
    findings: &mut Findings,
) {
    let volumes = spec["volumes"].items();
    let mut paths = FxHashSet::default();
    for mount in mounts.each() {
        mount_path(mount.at("mountPath"), &mut paths, findings);
        if let Some(propagation) = mount.get("mountPropagation") {
            gates::pass(
                Feature::MountPropagation,
                propagation,
                "`mountPropagation`",
                settings,
                findings,
            );
            choice(propagation, &["None", "HostToContainer"], findings);
        }
        let name = mount.at("name");
        match volumes.iter().find(|volume| volume["name"] == *name) {
            None => {
                let near = nearest(
                    name.str(),
                    volumes
                        .iter()
                        .map(|volume| volume["name"].str())
                        .filter(|name| !name.is_empty()),
                );
                let help = near.map_or("add it under `volumes`".into(), |near| {
                    format!("did you mean {}?", quote(near))
                });
                findings.error(
                    Code::MissingReference,
                    name,
                    format!("there is no volume {}", quote(name.str())),
                    help,
                );
            }
            Some(volume)
                if !mount["readOnly"].is_true()
                    && (!is_writable_volume(volume)
                        || volume["persistentVolumeClaim"]["readOnly"].is_true()) =>
            {
                let message = format!(
                    "the volume {} can only be mounted read-only",
                    quote(name.str())
                );
                findings.error(
                    Code::InvalidValue,
                    mount.at("readOnly"),
                    message,
                    "add `readOnly: true` to this mount",
                );
            }
            Some(_) => {}
        }
    }
}

fn mount_path<'a>(path: Field<'a>, seen: &mut FxHashSet<Vec<&'a str>>, findings: &mut Findings) {
    if !required(path, findings) {
        return;
    }
    let mut parts = Vec::new();
    for part in path
        .str()
        .split('/')
        .filter(|part| !matches!(*part, "" | "."))
    {
        if part == ".." {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    let shown = quote(path.str());
    if !path.str().starts_with('/') {
        findings.error(
            Code::InvalidValue,
            path,
            format!("the mount path {shown} is not absolute"),
            "start it with `/`",
        );
    } else if matches!(parts.as_slice(), [] | ["dev"] | ["dev", "log"]) {
        findings.error(
            Code::Reserved,
            path,
            format!("nothing may be mounted at {shown}"),
            "choose any path but `/`, `/dev` and `/dev/log`",
        );
    } else if !seen.insert(parts) {
        findings.error(
            Code::Duplicate,
            path,
            format!("something else is mounted at {shown} already"),
            "give each mount a path of its own",
        );
    }
}
