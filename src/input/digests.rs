//! The file given to `--digests`: a map from each image to the digest that its tag stands for.

use std::path::Path;

use rustc_hash::FxHashMap;

use super::read_source;
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::kube::image::is_digest;
use crate::value::{FieldPath, Text};
use crate::yaml;

const FORM: &str =
    "write a line such as `ghcr.io/acme/shop:v1: sha256:…` for each image, with all 64 hex digits";

pub fn read_digests(path: &Path) -> Result<FxHashMap<Text, Text>, Diagnostic> {
    let mut digests = FxHashMap::default();
    for document in yaml::read(&read_source(path, &path.display().to_string())?) {
        let yaml::Document { value, origin, .. } = document?;
        if !value.is_map() {
            return Err(
                Diagnostic::error(Code::Syntax, "this is not a map of images to digests")
                    .at(origin.key(&FieldPath::default()))
                    .help(FORM),
            );
        }
        for (image, digest) in value.map().iter() {
            // A whole reference will do too.
            let digest = digest
                .str()
                .rsplit('@')
                .next()
                .filter(|digest| is_digest(digest))
                .ok_or_else(|| {
                    Diagnostic::error(
                        Code::Syntax,
                        format!("this is not a digest for {}", quote(image)),
                    )
                    .at(origin.value(&FieldPath::of(&[image])))
                    .help(FORM)
                })?;
            digests.insert(image.clone(), digest.into());
        }
    }
    Ok(digests)
}
