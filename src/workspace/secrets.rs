//! The values that Flux took from Secrets and put into objects. They take part in the plan, and are never printed.

use super::scalars::{leaves, scalar_text};
use crate::kube::Manifest;
use crate::value::FieldPath;

/// A shorter value would be found inside other text by chance, so it is looked for only as a whole field.
pub(super) const SHORTEST_PART: usize = 4;

#[derive(Clone, Default)]
pub(super) struct Secrets(pub Vec<Secret>);

#[derive(Clone, PartialEq)]
pub(super) struct Secret {
    /// Of the variable or the chart's value.
    pub name: String,
    pub text: String,
    /// The key under which a number with this text is the secret. Under any other it is just a number.
    pub key: String,
}

impl Secrets {
    pub fn add(&mut self, name: &str, text: &str) {
        self.add_under(name, name, text);
    }

    /// For a field that the variable `name` went into. An expression may have cut the value up or changed its case, and
    /// then the whole field is secret.
    pub fn add_field(&mut self, manifest: &Manifest, path: &FieldPath, name: &str, value: &str) {
        let field = path.follow(&manifest.body);
        let text = scalar_text(field);
        if value.len() < SHORTEST_PART || !text.contains(value) || text.parse::<f64>().is_ok() {
            self.add_under(name, path.last_key(), &text);
        }
        // A value that is JSON or YAML itself becomes a map or a list.
        for (inner, leaf) in leaves(field)
            .into_iter()
            .filter(|(inner, _)| !inner.0.is_empty())
        {
            self.add_under(name, inner.last_key(), &scalar_text(leaf));
        }
    }

    /// For a `text` that may go on into other objects. There a value that is joined to a word would pass for a part of it.
    pub fn add_words(&mut self, name: &str, value: &str, text: &str) {
        for (start, _) in text.match_indices(value).filter(|_| !value.is_empty()) {
            let before = text[..start].trim_end_matches(char::is_alphanumeric);
            let after = text[start + value.len()..].trim_start_matches(char::is_alphanumeric);
            self.add(name, &text[before.len()..text.len() - after.len()]);
        }
    }

    pub fn extend(&mut self, other: &Self) {
        for secret in &other.0 {
            self.add_under(&secret.name, &secret.key, &secret.text);
        }
    }

    fn add_under(&mut self, name: &str, key: &str, text: &str) {
        let secret = Secret {
            name: name.to_owned(),
            text: text.to_owned(),
            key: key.to_owned(),
        };
        if !text.is_empty() && !self.0.contains(&secret) {
            self.0.push(secret);
        }
    }
}
