//! The ConfigMaps and Secrets that Flux takes variables and values from.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha2::{Digest, Sha256};

use super::objects::DataReference;
use crate::diagnostic::quote;
use crate::input::path;
use crate::kube::Manifest;
use crate::value::{FieldPath, Value};
use crate::workspace::declared::Context;
use crate::workspace::inputs::{Files, has_kustomization_name};
use crate::workspace::unit::DataValue;
use crate::yaml::Origin;

/// How a value that SOPS has encrypted starts.
const SOPS_MARK: &str = "ENC[";
const GENERATORS: &str = "configMapGenerator";

pub(super) struct ReferencedData {
    pub data: BTreeMap<String, DataValue>,
    /// The files that hold nothing but its data.
    pub files: Vec<String>,
    /// Where a ConfigMap's data is written.
    pub written: Vec<(Value, Origin)>,
}

impl DataReference {
    /// "the ConfigMap `shop`".
    pub(crate) fn title(&self) -> String {
        format!("the {} {}", self.kind, quote(&self.name))
    }

    /// The files that define an object of this kind and name. They are the fallback when none is known to be deployed
    /// to the cluster.
    pub(crate) fn candidate_files(&self, context: &Context) -> Vec<String> {
        let defined = context.defined(&self.kind);
        let same_named = defined.iter().filter(|it| it.name() == self.name);
        same_named.map(|it| context.files.file_of(it)).collect()
    }
}

pub(super) fn find(reference: &DataReference, context: &Context) -> Option<ReferencedData> {
    let is_secret = reference.kind == "Secret";
    let found = context.cluster.iter().rfind(|it| {
        it.name() == reference.name
            && it.namespace == context.object.namespace
            && (it.kind_name() == reference.kind || (is_secret && it.kind_name() == "SealedSecret"))
    })?;

    let mut data = BTreeMap::new();
    for (key, ciphertext) in found.body["spec"]["encryptedData"].map().iter() {
        let value = DataValue::Encrypted(ciphertext.scalar_string());
        data.insert(key.to_string(), value);
    }
    for field in ["data", "stringData"] {
        for (key, value) in found.body[field].map().iter() {
            let value = datum(value.scalar_string(), is_secret, field == "data");
            data.insert(key.to_string(), value);
        }
    }
    let mut written = Vec::new();
    let mut files = Vec::from_iter(context.own_file_of(found));
    if !is_secret {
        written = generator_inputs(found, context.files);
        let file_of = |(_, origin): &(_, Origin)| context.files.tree.path_from_name(origin.file());
        files.extend(
            written
                .iter()
                .map(file_of)
                .filter(|it| !has_kustomization_name(it)),
        );
        let origin = found.origin.inner(&FieldPath::of(&["data"]));
        written.push((found.body["data"].clone(), origin));
    }
    Some(ReferencedData {
        data,
        files,
        written,
    })
}

impl ReferencedData {
    /// Values that change if the data does. A Secret's data is hashed.
    pub(crate) fn fingerprint(&self) -> impl Iterator<Item = Value> {
        self.data.iter().map(|(key, datum)| match datum {
            DataValue::Plain(text) | DataValue::Encrypted(text) => [key, text].into(),
            DataValue::Secret(text) => [key, &BASE64_STANDARD.encode(Sha256::digest(text))].into(),
        })
    }
}

/// The literals and YAML files from which a `configMapGenerator` made a ConfigMap. Those of the outermost overlay come
/// first.
fn generator_inputs(config_map: &Manifest, files: &Files) -> Vec<(Value, Origin)> {
    let mut inputs = Vec::new();
    let Some(provenance) = config_map.origin.provenance() else {
        return inputs;
    };
    for (kustomization, origin) in &provenance.overrides {
        let own_file = files.tree.path_from_name(origin.file());
        for (index, generator) in kustomization[GENERATORS].items().iter().enumerate() {
            // A prefix or a hash may have been added to the name.
            if !config_map.name().contains(generator["name"].str()) {
                continue;
            }
            let literals = FieldPath::of(&[GENERATORS]).index(index).key("literals");
            inputs.push((generator["literals"].clone(), origin.inner(&literals)));
            for entry in generator["files"].items() {
                // It may be `KEY=FILE`.
                let relative = entry.str().rsplit('=').next().unwrap_or_default();
                let file = path::join(path::parent(&own_file), relative);
                inputs.extend(files.first_document(&file));
            }
        }
    }
    inputs
}

fn datum(text: String, is_secret: bool, is_base64: bool) -> DataValue {
    let decoded = || String::from_utf8(BASE64_STANDARD.decode(text.replace('\n', "")).ok()?).ok();
    match (is_secret, is_base64) {
        _ if text.starts_with(SOPS_MARK) => DataValue::Encrypted(text),
        (false, _) => DataValue::Plain(text),
        (true, false) => DataValue::Secret(text),
        // A `secretGenerator` encodes what SOPS has encrypted.
        (true, true) => match decoded().filter(|it| !it.contains(SOPS_MARK)) {
            Some(plain) => DataValue::Secret(plain),
            None => DataValue::Encrypted(text),
        },
    }
}
