//! The ConfigMaps and Secrets that Flux takes variables and values from.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::input::path;
use crate::kube::Manifest;
use crate::value::{FieldPath, Value};
use crate::workspace::build::first_document;
use crate::workspace::declared::Context;
use crate::workspace::inputs::Files;
use crate::workspace::post_build::Datum;
use crate::workspace::scalars::scalar_text;
use crate::yaml::Origin;

/// How a value that SOPS has encrypted starts.
const SOPS_MARK: &str = "ENC[";
const GENERATORS: &str = "configMapGenerator";

pub(super) struct Referred {
    pub data: BTreeMap<String, Datum>,
    /// Where a ConfigMap's data is written.
    pub written: Vec<(Value, Origin)>,
}

/// `reference` has a `kind` and a `name`, in the namespace of `object`.
pub(super) fn find(object: &Manifest, reference: &Value, context: &Context) -> Option<Referred> {
    let is_it =
        |it: &&Manifest| it.name() == reference["name"].str() && it.namespace == object.namespace;
    let mut namesakes = context.cluster.iter().rev().filter(is_it);
    let is_secret = reference["kind"].str() == "Secret";
    let found = namesakes.find(|it| {
        it.body["kind"] == reference["kind"]
            || (is_secret && it.body["kind"].str() == "SealedSecret")
    })?;

    let mut data = BTreeMap::new();
    for (key, ciphertext) in found.body["spec"]["encryptedData"].map().iter() {
        data.insert(key.to_string(), Datum::Encrypted(scalar_text(ciphertext)));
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
    if !is_secret {
        written = generator_inputs(found, context.files);
        let origin = found.origin.inner(&FieldPath::of(&["data"]));
        written.push((found.body["data"].clone(), origin));
    }
    Some(Referred { data, written })
}

/// The data of each ConfigMap that a HelmRelease takes values from.
pub(super) fn config_map_values(release: &Manifest, context: &Context) -> Vec<Value> {
    let mut values = Vec::new();
    for reference in release.body["spec"]["valuesFrom"].items() {
        let data = find(release, reference, context).map(|it| it.data);
        for datum in data.unwrap_or_default().into_values() {
            if let Datum::Plain(text) = datum {
                values.push(text.into());
            }
        }
    }
    values
}

/// The literals and the YAML files that a `configMapGenerator` has made a ConfigMap of, the outermost overlay's first.
fn generator_inputs(config_map: &Manifest, files: &Files) -> Vec<(Value, Origin)> {
    let mut inputs = Vec::new();
    let Some(provenance) = config_map.origin.provenance() else {
        return inputs;
    };
    for (kustomization, origin) in &provenance.overrides {
        let own_file = files.tree.path_named(origin.file());
        for (index, generator) in kustomization[GENERATORS].items().iter().enumerate() {
            // A prefix or a hash may have been added to the name.
            if !config_map.name().contains(generator["name"].str()) {
                continue;
            }
            let literals = FieldPath::of(&[GENERATORS]).index(index).key("literals");
            inputs.push((generator["literals"].clone(), origin.inner(&literals)));
            for entry in generator["files"].items() {
                // It may be `KEY=FILE`.
                let way = entry.str().rsplit('=').next().unwrap_or_default();
                let file = path::join(path::parent(&own_file), way);
                inputs.extend(first_document(files, &file));
            }
        }
    }
    inputs
}

fn datum(text: String, is_secret: bool, is_under_data: bool) -> Datum {
    if text.starts_with(SOPS_MARK) {
        return Datum::Encrypted(text);
    }
    if !is_secret {
        return Datum::Plain(text);
    }
    if !is_under_data {
        return Datum::Secret(text);
    }
    let decoded = BASE64_STANDARD
        .decode(text.replace('\n', ""))
        .map(String::from_utf8);
    match decoded {
        // A `secretGenerator` encodes what SOPS has encrypted.
        Ok(Ok(plain)) if !plain.contains(SOPS_MARK) => Datum::Secret(plain),
        _ => Datum::Encrypted(text),
    }
}
