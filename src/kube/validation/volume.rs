//! One volume of a pod. Mirrors `validateVolumeSource`, for the sources that Knative allows.

use rustc_hash::FxHashSet;

use super::rules::{choice, in_range, relative_path, required};
use super::{container, metadata};
use crate::diagnostic::{Code, Findings, quote};
use crate::kube::names::Form;
use crate::kube::quantity::Quantity;
use crate::value::Field;

const POD_FIELDS_FOR_FILES: [&str; 5] = [
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "metadata.labels",
    "metadata.annotations",
];
const HOST_PATH_TYPES: [&str; 8] = [
    "",
    "DirectoryOrCreate",
    "Directory",
    "FileOrCreate",
    "File",
    "Socket",
    "CharDevice",
    "BlockDevice",
];

pub(super) fn validate(volume: Field, findings: &mut Findings) {
    for (kind, source) in volume.entries() {
        file_mode(source.at("defaultMode"), findings);
        source
            .at("items")
            .each()
            .for_each(|item| file(item, findings));
        match kind {
            "secret" => _ = required(source.at("secretName"), findings),
            "configMap" => _ = required(source.at("name"), findings),
            "persistentVolumeClaim" => _ = required(source.at("claimName"), findings),
            "projected" => projected(source, findings),
            "hostPath" => host_path(source, findings),
            "csi" => csi(source, findings),
            "ephemeral" if required(source.at("volumeClaimTemplate"), findings) => {
                claim(source.at("volumeClaimTemplate"), findings)
            }
            _ => {}
        }
    }
}

fn file_mode(mode: Field, findings: &mut Findings) {
    if !(0..=0o777).contains(&mode.int()) {
        let message = format!("{} is not a file mode", mode.int());
        findings.error(
            Code::InvalidValue,
            mode,
            message,
            "write it in octal with a zero in front, as in `0644`",
        );
    }
}

fn file(item: Field, findings: &mut Findings) {
    let path = item.at("path");
    relative_path(path, findings);
    if path.str().starts_with("..") && !path.str().starts_with("../") {
        findings.error(
            Code::Reserved,
            path,
            "Kubernetes keeps names that start with `..` for itself",
            "choose another path",
        );
    }
    file_mode(item.at("mode"), findings);
    container::downward_references(item, &POD_FIELDS_FOR_FILES, findings);
    if let Some(reference) = item.get("resourceFieldRef") {
        required(reference.at("containerName"), findings);
    }
}

fn projected(projected: Field, findings: &mut Findings) {
    let mut paths = FxHashSet::default();
    for (kind, source) in projected.at("sources").each().flat_map(Field::entries) {
        if kind == "serviceAccountToken" {
            in_range(source.at("expirationSeconds"), 600..=1 << 32, findings);
            file(source, findings);
        }
        for item in source.at("items").each() {
            file(item, findings);
            if !paths.insert(item.at("path").str()) {
                let message = format!(
                    "two files of this volume have the path {}",
                    quote(item["path"].str())
                );
                findings.error(
                    Code::Duplicate,
                    item.at("path"),
                    message,
                    "rename one of the two",
                );
            }
        }
    }
}

fn host_path(source: Field, findings: &mut Findings) {
    let path = source.at("path");
    if required(path, findings) && path.str().split('/').any(|part| part == "..") {
        findings.error(
            Code::InvalidValue,
            path,
            "a host path cannot contain `..`",
            "write the path in full",
        );
    }
    choice(source.at("type"), &HOST_PATH_TYPES, findings);
}

fn csi(source: Field, findings: &mut Findings) {
    let driver = source.at("driver");
    Form::Subdomain.check_text(
        &driver.str().to_lowercase(),
        driver,
        "driver name",
        findings,
    );
    if driver.str().len() > 63 {
        findings.error(
            Code::InvalidName,
            driver,
            "a driver name has at most 63 characters",
            "check the name",
        );
    }
    if let Some(secret) = source.get("nodePublishSecretRef") {
        Form::Subdomain.check(secret.at("name"), "Secret name", findings);
    }
}

fn claim(template: Field, findings: &mut Findings) {
    for (key, field) in template.at("metadata").entries() {
        match key {
            "labels" => metadata::labels(field, findings),
            "annotations" => metadata::annotations(field, findings),
            _ => findings.error(
                Code::UnsupportedField,
                field,
                "a claim template's metadata holds only labels and annotations",
                "remove this",
            ),
        }
    }
    let spec = template.at("spec");
    let modes = spec.at("accessModes");
    required(modes, findings);
    modes.each().for_each(|mode| {
        choice(
            mode,
            &[
                "ReadWriteOnce",
                "ReadOnlyMany",
                "ReadWriteMany",
                "ReadWriteOncePod",
            ],
            findings,
        )
    });
    let is_single_pod = |mode: Field| mode.str() == "ReadWriteOncePod";
    if modes.each().any(is_single_pod) && !modes.each().all(is_single_pod) {
        findings.error(
            Code::Conflict,
            modes,
            "`ReadWriteOncePod` cannot be combined with another mode",
            "keep one of them",
        );
    }
    let storage = spec.at("resources").at("requests").at("storage");
    if Quantity::of(&storage).is_none_or(|size| size.is_zero() || size.is_negative()) {
        findings.error(
            Code::MissingField,
            storage,
            "a claim must ask for some storage",
            "set `resources.requests.storage`, as in `1Gi`",
        );
    }
    choice(spec.at("volumeMode"), &["Filesystem", "Block"], findings);
    Form::Subdomain.check_if_set(spec.at("storageClassName"), "storage class name", findings);
    metadata::selector(spec.at("selector"), findings);
    for source in ["dataSource", "dataSourceRef"]
        .iter()
        .filter_map(|key| spec.get(key))
    {
        required(source.at("name"), findings);
        if source["apiGroup"].is_empty() {
            choice(source.at("kind"), &["PersistentVolumeClaim"], findings);
        }
    }
}
