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
use crate::workspace::post_build::DataValue;
use crate::workspace::scalars::scalar_text;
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

pub(super) fn find(
    object: &Manifest,
    reference: &DataReference,
    context: &Context,
) -> Option<ReferencedData> {
    let is_match = |it: &&Manifest| it.name() == reference.name && it.namespace == object.namespace;
    let mut same_named = context.cluster.iter().rev().filter(is_match);
    let is_secret = reference.kind == "Secret";
    let found = same_named.find(|it| {
        let kind = it.body["kind"].str();
        kind == reference.kind || (is_secret && kind == "SealedSecret")
    })?;

    let mut data = BTreeMap::new();
    for (key, ciphertext) in found.body["spec"]["encryptedData"].map().iter() {
        data.insert(
            key.to_string(),
            DataValue::Encrypted(scalar_text(ciphertext)),
        );
    }
    for field in ["data", "stringData"] {
        for (key, value) in found.body[field].map().iter() {
            data.insert(
                key.to_string(),
                datum(scalar_text(value), is_secret, field == "data"),
            );
        }
    }
    let mut written = Vec::new();
    let mut files = Vec::from_iter(context.own_file_of(found));
    if !is_secret {
        written = generator_inputs(found, context.files);
        let inputs = written
            .iter()
            .map(|(_, it)| context.files.tree.path_from_name(it.file()));
        files.extend(inputs.filter(|file| !has_kustomization_name(file)));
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
    pub(crate) fn evidence(&self) -> impl Iterator<Item = Value> {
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

fn datum(text: String, is_secret: bool, is_under_data: bool) -> DataValue {
    if text.starts_with(SOPS_MARK) {
        return DataValue::Encrypted(text);
    }
    if !is_secret {
        return DataValue::Plain(text);
    }
    if !is_under_data {
        return DataValue::Secret(text);
    }
    let decoded = BASE64_STANDARD
        .decode(text.replace('\n', ""))
        .map(String::from_utf8);
    match decoded {
        // A `secretGenerator` encodes what SOPS has encrypted.
        Ok(Ok(plain)) if !plain.contains(SOPS_MARK) => DataValue::Secret(plain),
        _ => DataValue::Encrypted(text),
    }
}
