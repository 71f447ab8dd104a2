//! One volume of a pod. Mirrors `validateVolumeSource`, for the sources that Knative allows.

use rustc_hash::FxHashSet;

use super::rules::{choice, in_range, relative_path, required};
use super::{container, metadata};
use crate::diagnostic::{Code, Diagnostics, quote};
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
const ACCESS_MODES: [&str; 4] = [
    "ReadWriteOnce",
    "ReadOnlyMany",
    "ReadWriteMany",
    "ReadWriteOncePod",
];

pub(super) fn validate(volume: Field, diagnostics: &mut Diagnostics) {
    for (kind, source) in volume.entries() {
        file_mode(source.at("defaultMode"), diagnostics);
        for item in source.at("items").each() {
            file(item, diagnostics);
        }
        match kind {
            "secret" => {
                required(source.at("secretName"), diagnostics);
            }
            "configMap" => {
                required(source.at("name"), diagnostics);
            }
            "persistentVolumeClaim" => {
                required(source.at("claimName"), diagnostics);
            }
            "projected" => projected(source, diagnostics),
            "hostPath" => host_path(source, diagnostics),
            "csi" => csi(source, diagnostics),
            "ephemeral" => claim(source.at("volumeClaimTemplate"), diagnostics),
            _ => {}
        }
    }
}

fn file_mode(mode: Field, diagnostics: &mut Diagnostics) {
    if !(0..=0o777).contains(&mode.int()) {
        let message = format!("{} is not a file mode", mode.int());
        diagnostics.error(
            Code::InvalidValue,
            mode,
            message,
            "write it in octal with a zero in front, as in `0644`",
        );
    }
}

fn file(item: Field, diagnostics: &mut Diagnostics) {
    let path = item.at("path");
    relative_path(path, diagnostics);
    if path.str().starts_with("..") && !path.str().starts_with("../") {
        diagnostics.error(
            Code::Reserved,
            path,
            "Kubernetes keeps names that start with `..` for itself",
            "choose another path",
        );
    }
    file_mode(item.at("mode"), diagnostics);
    container::downward_references(item, &POD_FIELDS_FOR_FILES, diagnostics);
    if let Some(reference) = item.get("resourceFieldRef") {
        required(reference.at("containerName"), diagnostics);
    }
}

fn projected(projected: Field, diagnostics: &mut Diagnostics) {
    let mut paths = FxHashSet::default();
    for (kind, source) in projected.at("sources").each().flat_map(Field::entries) {
        if kind == "serviceAccountToken" {
            in_range(source.at("expirationSeconds"), 600..=1 << 32, diagnostics);
            file(source, diagnostics);
        }
        for item in source.at("items").each() {
            file(item, diagnostics);
            if !paths.insert(item.at("path").str()) {
                let message = format!(
                    "two files of this volume have the path {}",
                    quote(item["path"].str())
                );
                diagnostics.error(
                    Code::Duplicate,
                    item.at("path"),
                    message,
                    "rename one of the two",
                );
            }
        }
    }
}

fn host_path(source: Field, diagnostics: &mut Diagnostics) {
    let path = source.at("path");
    if required(path, diagnostics) && path.str().split('/').any(|part| part == "..") {
        diagnostics.error(
            Code::InvalidValue,
            path,
            "a host path cannot contain `..`",
            "write the path in full",
        );
    }
    choice(source.at("type"), &HOST_PATH_TYPES, diagnostics);
}

fn csi(source: Field, diagnostics: &mut Diagnostics) {
    let driver = source.at("driver");
    Form::Subdomain.check_text(
        &driver.str().to_lowercase(),
        driver,
        "driver name",
        diagnostics,
    );
    if driver.str().len() > 63 {
        diagnostics.error(
            Code::InvalidName,
            driver,
            "a driver name has at most 63 characters",
            "check the name",
        );
    }
    if let Some(secret) = source.get("nodePublishSecretRef") {
        Form::Subdomain.check(secret.at("name"), "Secret name", diagnostics);
    }
}

fn claim(template: Field, diagnostics: &mut Diagnostics) {
    if !required(template, diagnostics) {
        return;
    }
    for (key, field) in template.at("metadata").entries() {
        match key {
            "labels" => metadata::labels(field, diagnostics),
            "annotations" => metadata::annotations(field, &Default::default(), diagnostics),
            _ => diagnostics.error(
                Code::UnsupportedField,
                field,
                "a claim template's metadata holds only labels and annotations",
                "remove this",
            ),
        }
    }
    let spec = template.at("spec");
    let modes = spec.at("accessModes");
    required(modes, diagnostics);
    for mode in modes.each() {
        choice(mode, &ACCESS_MODES, diagnostics);
    }
    let is_single_pod = |mode: Field| mode.str() == "ReadWriteOncePod";
    if modes.each().any(is_single_pod) && !modes.each().all(is_single_pod) {
        diagnostics.error(
            Code::Conflict,
            modes,
            "`ReadWriteOncePod` cannot be combined with another mode",
            "keep one of them",
        );
    }
    let storage = spec.at("resources").at("requests").at("storage");
    if Quantity::of(&storage).is_none_or(|size| size.is_zero() || size.is_negative()) {
        diagnostics.error(
            Code::MissingField,
            storage,
            "a claim must ask for some storage",
            "set `resources.requests.storage`, as in `1Gi`",
        );
    }
    choice(spec.at("volumeMode"), &["Filesystem", "Block"], diagnostics);
    Form::Subdomain.check_if_set(
        spec.at("storageClassName"),
        "storage class name",
        diagnostics,
    );
    metadata::selector(spec.at("selector"), diagnostics);
    for key in ["dataSource", "dataSourceRef"] {
        let Some(source) = spec.get(key) else {
            continue;
        };
        required(source.at("name"), diagnostics);
        if source["apiGroup"].is_empty() {
            choice(source.at("kind"), &["PersistentVolumeClaim"], diagnostics);
        }
    }
}
