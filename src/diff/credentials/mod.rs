//! An outcome without the values that look like credentials, for a format that gets posted.
//!
//! A Secret's data never reaches an outcome. These are the passwords and tokens that stand in a Knative object itself.
//! They are taken out before anything is laid out, since a value that is cut short or wrapped cannot be found again.

mod excerpt;
mod names;
mod text;

use super::consequence::Consequence;
use super::outcome::Outcome;
use super::path::{DiffPath, Segment};
use super::section::Section;
use crate::diagnostic::Diagnostic;
use crate::value::{Map, Value};
use names::{is_credential, is_credential_argument};

const MARK: &str = "(hidden value)";
/// For a credential that another takes the place of, so that the change still shows.
const OLD_MARK: &str = "(hidden old value)";

/// The maps whose keys a user chooses. Any other key is Kubernetes' own, and its value is at most a Secret's name.
const FREE_MAPS: [&str; 3] = ["annotations", "labels", "volumeAttributes"];

/// So many characters in common make a quotation a part of a credential.
const TELLING_LENGTH: usize = 6;

impl Outcome {
    /// `shows_objects` says whether new objects are going to be shown whole.
    pub(crate) fn without_credentials(&self, shows_objects: bool) -> Self {
        let mut outcome = self.clone();
        for review in &mut outcome.reviews {
            for setting in &mut review.settings {
                let slot = Slot::new("", is_credential(&setting.key));
                hide_both(&mut setting.before, &mut setting.after, slot);
            }
            for section in &mut review.sections {
                hide_in_section(section, shows_objects);
            }
        }
        for diagnostic in &mut outcome.diagnostics {
            hide_in_diagnostic(diagnostic);
        }
        outcome
    }
}

fn hide_in_section(section: &mut Section, shows_objects: bool) {
    for consequence in &mut section.consequences {
        if let Consequence::NewRevision(revision) = consequence {
            for cause in &mut revision.causes {
                hide_both(&mut cause.before, &mut cause.after, Slot::at(&cause.path));
                hide_in_path(&mut cause.path);
            }
        }
    }
    for change in &mut section.changes {
        for field in &mut change.fields {
            hide_both(&mut field.before, &mut field.after, Slot::at(&field.path));
            hide_in_path(&mut field.path);
        }
        if shows_objects && let (None, Some(added)) = (&change.before, &mut change.after) {
            added.body = hidden(&added.body, Slot::new("", false), &mut |_| MARK);
        }
    }
}

/// A slip such as `name: PASSWORD=…` puts one in the name of an item.
fn hide_in_path(path: &mut DiffPath) {
    for segment in &mut path.0 {
        if let Segment::Item {
            name: Some(name), ..
        } = segment
        {
            *name = hidden_text(name, &mut |_| MARK).into();
        }
    }
}

/// Where a value stands.
#[derive(Clone, Copy)]
struct Slot<'a> {
    key: &'a str,
    /// Whether its name says that all of it is a credential.
    is_credential: bool,
}

impl<'a> Slot<'a> {
    fn new(key: &'a str, is_credential: bool) -> Self {
        Self { key, is_credential }
    }

    fn at(path: &'a DiffPath) -> Self {
        let mut slot = Self::new("", false);
        let mut item = "";
        for segment in &path.0 {
            match segment {
                Segment::Key(key) => slot = slot.below(key, std::mem::take(&mut item)),
                Segment::Item { name, .. } => item = name.as_deref().unwrap_or_default(),
            }
        }
        slot
    }

    /// The slot of a field of the map in this one. `name` is that map's own `name`.
    fn below(self, key: &'a str, name: &str) -> Self {
        let is_named = match key {
            _ if FREE_MAPS.contains(&self.key) => is_credential(key),
            "value" => is_credential(name),
            _ => false,
        };
        Self::new(key, self.is_credential || is_named)
    }
}

fn hide_both(before: &mut Value, after: &mut Value, slot: Slot) {
    let mut current = Vec::new();
    *after = hidden(after, slot, &mut |credential| {
        current.push(credential.to_owned());
        MARK
    });
    *before = hidden(before, slot, &mut |credential| {
        let is_replaced = !current.is_empty() && current.iter().all(|it| it != credential);
        if is_replaced { OLD_MARK } else { MARK }
    });
}

/// Gives what is shown in place of a credential.
type Marker<'a> = &'a mut dyn FnMut(&str) -> &'static str;

fn hidden(value: &Value, slot: Slot, mark: Marker) -> Value {
    match value {
        Value::Map(map) => {
            let mut entries = Vec::new();
            for (key, inner) in map.iter() {
                let below = slot.below(key, map["name"].str());
                entries.push((key.clone(), hidden(inner, below, mark)));
            }
            Map::from_iter(entries).into()
        }
        Value::List(items) => {
            let mut shown = Vec::new();
            let mut previous = "";
            for item in items {
                let is_argument = is_credential_argument(previous, item.str());
                let slot = Slot::new(slot.key, slot.is_credential || is_argument);
                shown.push(hidden(item, slot, mark));
                previous = item.str();
            }
            shown.into()
        }
        Value::Str(whole) if slot.is_credential && !text::is_harmless(whole) => mark(whole).into(),
        Value::Str(whole) => hidden_text(whole, mark).into(),
        _ => value.clone(),
    }
}

fn hidden_text(whole: &str, mark: Marker) -> String {
    let mut shown = String::new();
    let mut copied = 0;
    for range in text::find(whole) {
        shown += &whole[copied..range.start];
        copied = range.end;
        shown += mark(&whole[range]);
    }
    shown + &whole[copied..]
}

fn hide_in_diagnostic(diagnostic: &mut Diagnostic) {
    let place = diagnostic.place.clone();
    let known = place.as_ref().map(excerpt::find).unwrap_or_default();
    diagnostic.message = hidden_prose(&diagnostic.message, &known);
    diagnostic.help = diagnostic.help.as_ref().map(|it| hidden_prose(it, &known));
    if !known.is_empty() {
        diagnostic.place = diagnostic.place.take().map(|place| place.unquoted());
    }
}

/// A message quotes a user's text, whole or in part, and perhaps escaped.
fn hidden_prose(prose: &str, known: &[&str]) -> String {
    let mut prose = hidden_text(prose, &mut |_| MARK);
    for quote in ["`", "\""] {
        let mut parts: Vec<&str> = prose.split(quote).collect();
        for quoted in parts.iter_mut().skip(1).step_by(2) {
            if known.iter().any(|credential| tells_of(quoted, credential)) {
                *quoted = MARK;
            }
        }
        prose = parts.join(quote);
    }
    for credential in known.iter().filter(|it| it.len() >= TELLING_LENGTH) {
        prose = prose.replace(credential, MARK);
    }
    prose
}

fn tells_of(quoted: &str, credential: &str) -> bool {
    let mut pieces = quoted.as_bytes().windows(TELLING_LENGTH);
    let is_in_credential = |piece| memchr::memmem::find(credential.as_bytes(), piece).is_some();
    quoted.contains(credential) || pieces.any(is_in_credential)
}
