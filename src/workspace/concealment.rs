//! Taking secret values out of a finished plan. This is done once, before any format sees the plan, so that none can
//! print one, whole, cut short or escaped.

use std::cmp::Reverse;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::scalars::{leaves, scalar_text};
use super::secrets::{SHORTEST_PART, Secret, Secrets};
use super::summary::UnitSummary;
use crate::cluster::Cluster;
use crate::diagnostic::Diagnostic;
use crate::input::is_for_serving;
use crate::kube::{Key, LAST_APPLIED, Manifest, Object};
use crate::plan::{Baseline, Plan, Request};
use crate::value::{FieldPath, Map, Step, Text, Value, go_json};

/// From this length a text is no part of another word by chance.
const UNMISTAKABLE: usize = 12;
const OLD: &str = "old secret";

/// Each secret that is in an environment's Knative objects, with what is shown in its place. The longest come first.
#[derive(Clone, Default)]
pub(super) struct Concealment(Vec<(Secret, String)>);

impl Concealment {
    pub fn add_head(&mut self, secrets: &Secrets, head: &Request) {
        self.add_side(secrets, head, "secret");
    }

    /// A value that the head does not have gets another mark, so that its change still shows.
    pub fn add_base(&mut self, secrets: &Secrets, base: &Request) {
        self.add_side(secrets, base, OLD);
    }

    /// Takes on those of a side's secrets that are in its Knative objects. `kind` starts their marks.
    fn add_side(&mut self, secrets: &Secrets, side: &Request, kind: &str) {
        for secret in secrets.0.iter().flat_map(forms) {
            let mut ours = side
                .manifests
                .iter()
                .chain(&side.config)
                .filter(|it| is_for_serving(it));
            if ours.any(|manifest| is_in(&secret, &manifest.body, "")) {
                self.add(secret, kind);
            }
        }
    }

    pub fn units(&self, mut units: Vec<UnitSummary>) -> Vec<UnitSummary> {
        if !self.0.is_empty() {
            for key in units.iter_mut().flat_map(|unit| &mut unit.sources) {
                *key = self.key(key);
            }
        }
        units
    }

    /// Hides the secrets in a plan, and what a dump has in the fields where the manifests have one.
    pub fn apply(&mut self, plan: &mut Plan) {
        if self.0.is_empty() {
            return;
        }
        if plan.baseline == Baseline::Live {
            self.add_live_values(plan);
        }
        plan.before = self.cluster(&plan.before);
        plan.after = self.cluster(&plan.after);
        plan.roots = plan.roots.iter().map(|key| self.key(key)).collect();
        let sources = std::mem::take(&mut plan.sources).into_iter();
        plan.sources = sources
            .map(|(key, manifest)| (self.key(&key), self.manifest(manifest)))
            .collect();
        for settings in [Some(&mut plan.settings), plan.settings_before.as_mut()]
            .into_iter()
            .flatten()
        {
            settings.config_maps.rewrite(|data| self.value(data, ""));
        }
    }

    pub fn diagnostic(&self, diagnostic: &mut Diagnostic) {
        if self.0.is_empty() {
            return;
        }
        diagnostic.message = self.prose(&diagnostic.message);
        diagnostic.help = diagnostic.help.as_deref().map(|help| self.prose(help));
        if let Some(subject) = &mut diagnostic.subject {
            subject.name = self.text(&subject.name).into();
            subject.namespace = self.text(&subject.namespace).into();
        }
        if diagnostic
            .field()
            .is_some_and(|field| self.text(&field) != field)
        {
            diagnostic.path = None;
            diagnostic.reported_as = None;
        }
        // Built text has the values filled in, perhaps in another form.
        diagnostic.place = diagnostic.place.take().map(|place| match place.build() {
            Some(_) => place.unquoted(),
            None => place,
        });
    }

    fn add(&mut self, secret: Secret, kind: &str) {
        let same_text = self.0.iter().find(|(known, _)| known.text == secret.text);
        let mut mark = format!("({kind} {})", secret.name);
        if let Some((_, its_mark)) = same_text {
            mark.clone_from(its_mark);
        } else if self.0.iter().any(|(_, taken)| *taken == mark) {
            mark = format!("({kind} {} {})", secret.name, self.0.len() + 1);
        }
        self.0.push((secret, mark));
        self.0.sort_by_key(|(secret, _)| Reverse(secret.text.len()));
    }

    fn add_live_values(&mut self, plan: &Plan) {
        let mut found = Vec::new();
        for (key, manifest) in &plan.sources {
            let Some(live) = plan.before.get(key) else {
                continue;
            };
            for (path, value) in leaves(&manifest.body) {
                let earlier = counterpart(&path, &manifest.body, &live.body);
                let is_exposed =
                    earlier.exists() && self.value(earlier, path.last_key()) == *earlier;
                let secret = self
                    .0
                    .iter()
                    .find(|(secret, _)| is_in(secret, value, path.last_key()));
                if is_exposed && let Some((secret, _)) = secret {
                    found.push(Secret {
                        name: secret.name.clone(),
                        text: scalar_text(earlier),
                        key: path.last_key().to_owned(),
                    });
                }
            }
        }
        for secret in found {
            self.add(secret, OLD);
        }
    }

    fn cluster(&self, cluster: &Cluster) -> Cluster {
        let concealed =
            |object: &Object| Object::new(self.key(&object.key), self.value(&object.body, ""));
        cluster.objects().map(concealed).collect()
    }

    fn manifest(&self, manifest: Manifest) -> Manifest {
        Manifest {
            body: self.value(&manifest.body, ""),
            namespace: self.text(&manifest.namespace).into(),
            ..manifest
        }
    }

    fn key(&self, key: &Key) -> Key {
        Key::new(
            key.kind,
            &self.text(&key.namespace).into(),
            self.text(&key.name),
        )
    }

    /// `key` is the one that the value is under.
    fn value(&self, value: &Value, key: &str) -> Value {
        match value {
            Value::Map(map) => {
                let entry = |(key, inner): (&Text, &Value)| {
                    // Knative's own keys are the same in every cluster.
                    let shown = if key.contains('.') && !key.contains("knative.dev/") {
                        self.text(key).into()
                    } else {
                        key.clone()
                    };
                    (shown, self.value(inner, key))
                };
                map.iter().map(entry).collect::<Map>().into()
            }
            Value::List(items) => items.iter().map(|item| self.value(item, key)).collect(),
            Value::Str(_)
                if matches!(key, "apiVersion" | "kind") || key.ends_with("Generation") =>
            {
                value.clone()
            }
            Value::Str(text) if key == LAST_APPLIED => match serde_json::from_str::<Value>(text) {
                Ok(record) => (go_json(&self.value(&record, "")) + "\n").into(),
                Err(_) => self.text(text).into(),
            },
            Value::Str(text) => self.text(text).into(),
            Value::Int(_) | Value::Float(_) | Value::Bool(_) => {
                let is_it = |secret: &Secret| {
                    key.to_lowercase().contains(&secret.key.to_lowercase())
                        && secret.text == value.to_string()
                };
                let found = self.0.iter().find(|(secret, _)| is_it(secret));
                found.map_or_else(|| value.clone(), |(_, mark)| mark.into())
            }
            Value::Null => Value::Null,
        }
    }

    fn text(&self, text: &str) -> String {
        match self.0.iter().find(|(secret, _)| secret.text == text) {
            Some((_, mark)) => mark.clone(),
            None => self.replace(text, SHORTEST_PART),
        }
    }

    /// A message quotes a value in backticks, and may cut it short or escape it.
    fn prose(&self, text: &str) -> String {
        let mut parts: Vec<String> = self
            .replace(text, 1)
            .split('`')
            .map(str::to_owned)
            .collect();
        for quoted in parts.iter_mut().skip(1).step_by(2) {
            let shares_a_part = |secret: &Secret| {
                let starts = secret
                    .text
                    .char_indices()
                    .step_by(SHORTEST_PART)
                    .map(|(start, _)| start);
                let mut pieces =
                    starts.filter_map(|start| secret.text.get(start..start + 2 * SHORTEST_PART));
                pieces.any(|piece| quoted.contains(piece))
            };
            let is_altered = quoted.contains(['…', '\\']);
            if let Some((_, mark)) = self
                .0
                .iter()
                .find(|(secret, _)| is_altered && shares_a_part(secret))
            {
                quoted.clone_from(mark);
            }
        }
        parts.join("`")
    }

    /// In one pass, so that no secret is looked for inside another's mark.
    fn replace(&self, text: &str, shortest: usize) -> String {
        let mut shown = String::new();
        let mut rest = text;
        while let Some(next) = rest.chars().next() {
            let is_here = |secret: &Secret| {
                let Some(after) = rest.strip_prefix(&secret.text) else {
                    return false;
                };
                let is_inside_a_word = shown.ends_with(char::is_alphanumeric)
                    || after.starts_with(char::is_alphanumeric);
                secret.text.len() >= shortest
                    && (secret.text.len() >= UNMISTAKABLE || !is_inside_a_word)
            };
            if let Some((secret, mark)) = self.0.iter().find(|(secret, _)| is_here(secret)) {
                rest = &rest[secret.text.len()..];
                shown.push_str(mark);
            } else {
                rest = &rest[next.len_utf8()..];
                shown.push(next);
            }
        }
        shown
    }
}

/// Whether a value, which is under `key`, has a secret in it.
fn is_in(secret: &Secret, value: &Value, key: &str) -> bool {
    Concealment(vec![(secret.clone(), String::new())]).value(value, key) != *value
}

/// The forms in which a template or a controller may pass a value on.
fn forms(secret: &Secret) -> Vec<Secret> {
    let as_json = Value::from(secret.text.as_str()).to_string();
    let mut texts = vec![
        secret.text.clone(),
        secret.text.trim().to_owned(),
        secret.text.to_uppercase(),
        secret.text.to_lowercase(),
        BASE64_STANDARD.encode(&secret.text),
        as_json[1..as_json.len() - 1].to_owned(),
    ];
    texts.dedup();
    texts.retain(|text| !text.is_empty());
    texts
        .into_iter()
        .map(|text| Secret {
            text,
            ..secret.clone()
        })
        .collect()
}

/// The field of `other` that matches a field of `own`. Items of a list go by their names if they have any.
fn counterpart<'a>(path: &FieldPath, mut own: &Value, mut other: &'a Value) -> &'a Value {
    for step in &path.0 {
        match step {
            Step::Key(key) => {
                own = &own[key.as_str()];
                other = &other[key.as_str()];
            }
            Step::Index(index) => {
                own = &own[*index];
                let namesake = other
                    .items()
                    .iter()
                    .find(|item| own["name"].exists() && item["name"] == own["name"]);
                other = namesake.unwrap_or(&other[*index]);
            }
        }
    }
    other
}
