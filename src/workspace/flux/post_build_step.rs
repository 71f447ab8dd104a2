//! What Flux does to each object after the build: it fills in variables, and then adds metadata.

use sha2::{Digest, Sha256};

use super::envsubst::{self, Substituted};
use super::validation;
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::hex::hex;
use crate::input::{Input, Strictness, is_for_serving};
use crate::kube::Manifest;
use crate::redact::{SHORTEST_PART, Secrets};
use crate::source::Source;
use crate::value::{FieldPath, Value, object};
use crate::workspace::build::rebuilt;
use crate::workspace::inputs::Files;
use crate::workspace::rendered::{Hint, Rendered};
use crate::workspace::unit::{DataValue, PostBuild};
use crate::workspace::unplanned::{Change, Unplanned, undeployable};
use crate::yaml;

const SUBSTITUTE: &str = "kustomize.toolkit.fluxcd.io/substitute";
/// The prefix of the stand-in for a variable whose value is unknown. A stand-in is valid wherever a name is.
const STAND_IN: &str = "unknown-";

impl PostBuild {
    /// Adds the resulting object to `rendered`, or else the reason why it cannot be planned.
    pub(crate) fn apply(&self, files: &Files, built: Manifest, rendered: &mut Rendered) {
        let Some(mut manifest) = self.substitute(files, built, rendered) else {
            return;
        };
        for (field, pairs) in [("labels", &self.labels), ("annotations", &self.annotations)] {
            for (key, value) in pairs.iter() {
                manifest.body.entry("metadata").entry(field).set(key, value);
            }
        }
        if self.needs_namespaces {
            rendered
                .diagnostics
                .extend(validation::lacking_namespace(&manifest));
        }
        rendered.manifests.push(manifest);
    }

    /// Mirrors `SubstituteVariables`: the object is written as YAML, filled in as text, and read again.
    fn substitute(
        &self,
        files: &Files,
        built: Manifest,
        rendered: &mut Rendered,
    ) -> Option<Manifest> {
        let metadata = &built.body["metadata"];
        let marks = ["labels", "annotations"].map(|it| metadata[it][SUBSTITUTE].str());
        let lacks_a_source = self.absent_sources.iter().any(|(_, optional)| !optional);
        let has_variables = !self.variables.is_empty() || lacks_a_source;
        if marks.contains(&"disabled") || !(has_variables || self.always_substitutes) {
            return Some(built);
        }
        let mut text = String::new();
        yaml::write(&built.body, &mut text);
        if !text.contains('$') {
            return Some(built);
        }
        let is_knative = is_for_serving(&built);
        let mut refuse = |reason: &str| {
            let message = format!("Flux cannot fill in the variables here: {reason}");
            let help = format!(
                "write `$${{` for a `${{` that is not a variable, or annotate the object with `{SUBSTITUTE}: disabled`"
            );
            let error = built.locate(Diagnostic::error(Code::Syntax, message).help(help));
            rendered.diagnostics.extend(is_knative.then_some(error));
        };
        let substituted = self.fill_in(&text, is_knative);
        let substituted = substituted.map_err(|bad| refuse(&bad.reason)).ok()?;
        let mut input = Input::default();
        let output = Source::output("flux build", built.origin.file(), substituted.text.clone());
        input.add(&output, Strictness::Named, &built.namespace);
        let Some(mut manifest) = input.manifests.pop() else {
            // The parser's message would quote a variable's value.
            refuse("with their values filled in, this is not valid YAML");
            return None;
        };
        manifest.origin = rebuilt(files, &built, &manifest);
        self.note_secrets(&built, &manifest, &substituted, &mut rendered.secrets);
        if !is_knative {
            return Some(manifest);
        }
        self.note_fields(&built, &manifest, rendered);
        rendered
            .hints
            .extend(validation::changed_example(&built, &manifest));
        self.report_unknown_variables(files, manifest, &substituted, rendered)
    }

    /// A variable that only the cluster knows gets a stand-in, so that the rest of the object can be planned.
    ///
    /// A Knative object is then reported as not planned. Any other object may pass the value on, as a HelmRelease does,
    /// so there the stand-in has a hash of the ciphertext, and changes with it.
    fn fill_in(
        &self,
        text: &str,
        is_knative: bool,
    ) -> Result<Substituted, envsubst::BadExpression> {
        let value_of = |name: &str| match self.variables.get(name)? {
            DataValue::Encrypted(ciphertext) if !is_knative => {
                let hash = hex(&Sha256::digest(ciphertext)[..3]);
                Some(format!("{}-{hash}", stand_in(name)))
            }
            _ => self.value_of(name),
        };
        let known = envsubst::substitute(text, &value_of)?;
        if self.absent_sources.is_empty() || known.unset.is_empty() {
            return Ok(known);
        }
        let is_unset = |name: &str| known.unset.iter().any(|it| it == name);
        envsubst::substitute(text, &|name| {
            value_of(name).or_else(|| is_unset(name).then(|| stand_in(name)))
        })
    }

    fn value_of(&self, name: &str) -> Option<String> {
        match self.variables.get(name)? {
            DataValue::Plain(value) | DataValue::Secret(value) => Some(value.replace('\n', "")),
            DataValue::Encrypted(_) => Some(stand_in(name)),
        }
    }

    /// The variables of each field that has any, with what they were filled in as.
    fn fields_with_variables(&self, built: &Manifest) -> Vec<(FieldPath, Substituted)> {
        let mut fields = Vec::new();
        for (path, value) in built.body.leaves() {
            if value.str().contains("${")
                && let Ok(substituted) = self.fill_in(value.str(), is_for_serving(built))
            {
                fields.push((path, substituted));
            }
        }
        fields
    }

    fn note_secrets(
        &self,
        built: &Manifest,
        manifest: &Manifest,
        whole: &Substituted,
        secrets: &mut Secrets,
    ) {
        // A secret may be in a key, or be passed on in a chart's values, where no field of this object shows it.
        for (name, value) in self.secret_variables(whole) {
            secrets.add(name, name, &value);
        }
        for (path, substituted) in self.fields_with_variables(built) {
            let field = path.follow(&manifest.body);
            let text = field.scalar_string();
            for (name, value) in self.secret_variables(&substituted) {
                // An expression may have cut the value up or changed its case, and then the whole field is secret.
                if value.len() < SHORTEST_PART
                    || !text.contains(&value)
                    || text.parse::<f64>().is_ok()
                {
                    secrets.add(name, path.last_key(), &text);
                }
                // A value that is JSON or YAML itself becomes a map or a list.
                for (inner, leaf) in field.leaves().iter().filter(|(it, _)| !it.0.is_empty()) {
                    secrets.add(name, inner.last_key(), &leaf.scalar_string());
                }
                // The text may be passed on to other objects. Redaction matches whole words, so a word that contains
                // the secret is recorded too.
                if !is_for_serving(manifest) {
                    for word in words_around(&value, &substituted.text) {
                        secrets.add(name, name, word);
                    }
                }
            }
        }
    }

    /// The variables from Secrets that went into a text, with their values.
    fn secret_variables<'a>(&self, text: &'a Substituted) -> Vec<(&'a String, String)> {
        let is_secret =
            |it: &&String| matches!(self.variables.get(*it), Some(DataValue::Secret(_)));
        let names = text.used.iter().filter(is_secret);
        Vec::from_iter(names.filter_map(|name| Some((name, self.value_of(name)?))))
    }

    /// Explains the two ways in which a variable breaks a field: by having no value, and by changing its type.
    fn note_fields(&self, built: &Manifest, manifest: &Manifest, rendered: &mut Rendered) {
        for (path, substituted) in self.fields_with_variables(built) {
            for name in &substituted.unset {
                let message = format!("Flux has no value for the variable {}", quote(name));
                let help = format!(
                    "from Flux 2.9 that fails the whole Kustomization, and before it the variable is empty. \
                     Give it a value under `postBuild`, or write `$${{{name}}}` if it is not for Flux"
                );
                let warning = Diagnostic::warning(Code::MissingReference, message).help(help);
                let warning = built.locate(warning.on(path.clone()));
                rendered.diagnostics.push(warning);
            }
            let filled = path.follow(&manifest.body);
            if let (Some(name), None) = (substituted.used.first(), filled.as_str()) {
                let help = format!(
                    "Flux drops the quotes around `${{{name}}}` before it fills that in, so the value becomes {}. \
                     Put quotes inside the variable's value, as in `{name}: '\"…\"'`",
                    filled.describe()
                );
                rendered.hints.push(Hint::new(manifest, path, help));
            }
        }
    }

    /// Reports an object that has a stand-in as not planned. It is still planned too, unless the cluster would refuse
    /// the stand-in.
    fn report_unknown_variables(
        &self,
        files: &Files,
        manifest: Manifest,
        substituted: &Substituted,
        rendered: &mut Rendered,
    ) -> Option<Manifest> {
        let is_encrypted = |value: &DataValue| matches!(value, DataValue::Encrypted(_));
        let is_unknown = |name: &&String| self.variables.get(*name).is_none_or(is_encrypted);
        let unknown: Vec<&String> = substituted.used.iter().filter(is_unknown).collect();
        let Some(first) = unknown.first() else {
            return Some(manifest);
        };
        let sources = Value::from_iter(self.absent_sources.iter().map(|it| it.0.as_str()));
        let mut fingerprint = object! { name: manifest.name() };
        for name in &unknown {
            let ciphertext = self.variables.get(*name).map(|it| it.text().into());
            let origin = ciphertext.unwrap_or(sources.clone());
            fingerprint.entry("variables").set(name, origin);
        }
        let refused = undeployable::refused_values(&manifest);
        let is_refused = refused.iter().any(|value| value.contains(STAND_IN));
        let why = match self.absent_sources.first() {
            Some((source, _)) if !self.variables.contains_key(*first) => {
                format!("may come from {source}, which nothing here deploys to this cluster")
            }
            _ => "is encrypted".to_owned(),
        };
        let mut reason = format!("the value of {} {why}", quote(first));
        if is_refused {
            fingerprint.set("object", &manifest.body);
        } else {
            reason += &format!(", so {} stands in for it", quote(&stand_in(first)));
        }
        let file = files.file_of(&manifest);
        let remedy = "to check it with the real values, pipe the output of `flux build kustomization` to `knplan check -`";
        let item =
            Unplanned::new(&file, reason, remedy).part(Change::InputsOr(fingerprint.to_string()));
        if is_refused {
            rendered.leave_out(&manifest, item);
            return None;
        }
        rendered.unplanned.push(item);
        Some(manifest)
    }
}

/// Each occurrence of `value` in `text`, with the letters and digits that touch it.
fn words_around<'a>(value: &'a str, text: &'a str) -> impl Iterator<Item = &'a str> {
    let occurrences = text.match_indices(value).filter(|_| !value.is_empty());
    occurrences.map(|(start, _)| {
        let before = text[..start].trim_end_matches(char::is_alphanumeric);
        let after = text[start + value.len()..].trim_start_matches(char::is_alphanumeric);
        &text[before.len()..text.len() - after.len()]
    })
}

fn stand_in(name: &str) -> String {
    STAND_IN.to_owned() + name.to_lowercase().replace('_', "-").trim_matches('-')
}
