//! The secret values that builds used or produced.

use std::collections::BTreeSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustc_hash::FxHashSet;

use super::names::is_credential;
use super::patterns::{self, is_harmless};
use super::redactor::{Redactor, SHORTEST_PART, Secret, UNMISTAKABLE};
use super::stderr::values_in;
use crate::diagnostic::Diagnostic;
use crate::kube::Manifest;

/// A longer value of a Secret is a file, which fits in no message and no excerpt.
const LONGEST_VALUE: usize = 8192;

impl Secret {
    pub(crate) fn new(name: &str, key: &str, text: &str) -> Self {
        let [name, key, text] = [name, key, text].map(String::from);
        Self { name, text, key }
    }

    /// The forms in which a template or a controller may pass a value on.
    fn forms(&self) -> impl Iterator<Item = Self> {
        let as_json = serde_json::Value::from(self.text.as_str()).to_string();
        let texts = BTreeSet::from([
            self.text.clone(),
            self.text.trim().to_owned(),
            self.text.to_uppercase(),
            self.text.to_lowercase(),
            BASE64_STANDARD.encode(&self.text),
            as_json[1..as_json.len() - 1].to_owned(),
        ]);
        let texts = texts.into_iter();
        texts.map(|text| Self::new(&self.name, &self.key, &text))
    }
}

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Secrets {
    /// Those that went from a Secret into other objects.
    pub used: BTreeSet<Secret>,
    /// The data of the Secrets themselves.
    stored: BTreeSet<Secret>,
}

impl Secrets {
    /// For a value that went into other objects. See [`Secret::key`].
    pub(crate) fn add(&mut self, name: &str, key: &str, text: &str) {
        self.used.insert(Secret::new(name, key, text));
    }

    /// Adds the data of an object, if it is a Secret.
    pub(crate) fn add_object(&mut self, manifest: &Manifest) {
        if manifest.body["kind"].str() != "Secret" {
            return;
        }
        for field in ["data", "stringData"] {
            let data = manifest.body[field].map();
            for (key, value) in data.iter() {
                let written = value.scalar_text().unwrap_or_default();
                let decoded = BASE64_STANDARD.decode(written.trim()).ok();
                let decoded = decoded.filter(|_| field == "data");
                let text =
                    String::from_utf8_lossy(decoded.as_deref().unwrap_or(written.as_bytes()));
                // Skip a value that equals a key or the Secret's name, as in `password: password`. Hiding it would also
                // hide every reference to that key or name.
                if is_harmless(&text) || data.contains(&text) || text == manifest.name() {
                    continue;
                }
                // A chart or a kustomize replacement may copy a value into other objects. Look for it there only if it
                // is too long to match by chance.
                if is_credential(key) && (UNMISTAKABLE..LONGEST_VALUE).contains(&text.len()) {
                    self.add(key, key, &text);
                }
                self.stored.insert(Secret::new(key, key, &text));
            }
        }
    }

    pub(crate) fn extend(&mut self, other: &Self) {
        self.used.extend(other.used.iter().cloned());
        self.stored.extend(other.stored.iter().cloned());
    }

    /// Redacts the secrets that went into other objects, in all their forms.
    pub(crate) fn redactor(&self) -> Redactor {
        Redactor::of(self.used.iter().flat_map(Secret::forms))
    }
}

/// Takes the data of Secrets out of diagnostics, which may point at the values file that a Secret was made from.
pub(crate) struct SecretData {
    /// Redacts the values that are too distinctive to appear in a message by chance.
    redactor: Redactor,
    /// The words of all values, since a template may join several values into one.
    words: FxHashSet<String>,
}

impl SecretData {
    pub(crate) fn of(secrets: &Secrets) -> Self {
        let mut distinctive = Vec::new();
        for secret in &secrets.stored {
            let Secret { name, key, text } = secret;
            let is_plain = text.len() < 2 * SHORTEST_PART
                || !text.contains(|c: char| c.is_ascii_digit() || c.is_uppercase());
            if text.len() >= SHORTEST_PART && (is_credential(key) || !is_plain) {
                distinctive.push(secret.clone());
            }
            let parts = patterns::find(text).into_iter();
            distinctive.extend(parts.map(|part| Secret::new(name, key, &text[part])));
        }
        distinctive.retain(|secret| secret.text.len() < LONGEST_VALUE);
        let words = secrets.stored.iter().flat_map(|it| words(&it.text));
        Self {
            redactor: Redactor::of(distinctive.iter().flat_map(Secret::forms)),
            words: words.map(String::from).collect(),
        }
    }

    pub(crate) fn diagnostic(&self, diagnostic: &mut Diagnostic) {
        // A diagnostic that is about no object names folders and programs, which may equal a short password such as
        // `postgres`.
        let shortest = match diagnostic.subject {
            Some(_) => SHORTEST_PART,
            None => UNMISTAKABLE,
        };
        self.redactor.messages(diagnostic, shortest);
        let excerpt = diagnostic.place.as_ref().and_then(|place| place.excerpt());
        let Some((line, marked)) = excerpt else {
            return;
        };
        let is_data = |value: &String| {
            let mut words = words(value).peekable();
            !is_harmless(value) && words.peek().is_some() && words.all(|it| self.words.contains(it))
        };
        let beside = values_in(&[&line[..marked.start], &line[marked.end..]].concat());
        if self.redactor.text(line) != line || beside.iter().any(is_data) {
            diagnostic.place = diagnostic.place.take().map(|place| place.unquoted());
        }
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric());
    words.filter(|word| !word.is_empty())
}
