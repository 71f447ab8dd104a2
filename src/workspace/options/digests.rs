//! The file given to `--digests`: a map from each image to the digest that its tag stands for.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::diagnostic::{Code, Diagnostic, quote};
use crate::kube::image::is_digest;
use crate::source::Source;
use crate::value::{FieldPath, Text};
use crate::yaml::{self, Document};

const FORM: &str =
    "write a line such as `ghcr.io/acme/shop:v1: sha256:…` for each image, with all 64 hex digits";

pub(super) fn read_digests(source: Arc<Source>) -> Result<FxHashMap<Text, Text>, Diagnostic> {
    let mut digests = FxHashMap::default();
    for document in yaml::read(&source) {
        let Document { value, origin, .. } = document?;
        if !value.is_map() {
            let error = Diagnostic::error(Code::Syntax, "this is not a map of images to digests");
            return Err(error.at(origin.key(&FieldPath::default())).help(FORM));
        }
        for (image, written) in value.map().iter() {
            // A whole reference will do too.
            let digest = written.str().rsplit('@').next().unwrap_or_default();
            if !is_digest(digest) {
                let message = format!("this is not a digest for {}", quote(image));
                let place = origin.value(&FieldPath::of(&[image]));
                let error = Diagnostic::error(Code::Syntax, message);
                return Err(error.at(place).help(FORM));
            }
            digests.insert(image.clone(), digest.into());
        }
    }
    Ok(digests)
}
