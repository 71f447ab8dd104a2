//! `--allow` and `allow`: the warnings and notes that are silenced, everywhere or for some objects.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use globset::{Glob, GlobMatcher};

use super::table::Table;
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::source::Place;

#[derive(Clone)]
pub(crate) struct Allow {
    code: Code,
    /// None if the entry applies to every object. Each environment's copy shares this, so a match in one counts for
    /// all.
    scope: Option<Arc<Scope>>,
}

struct Scope {
    /// `NAMESPACE/NAME`, or a name in any namespace.
    object: GlobMatcher,
    environment: Option<GlobMatcher>,
    place: Place,
    has_matched: AtomicBool,
}

impl Allow {
    /// `{code, object, environment, reason}`.
    pub(super) fn read(table: &mut Table) -> Option<Self> {
        let code = table.one("code", str::parse);
        let object = table.one("object", parse_object);
        let environment = table.one("environment", parse_pattern);
        table.one("reason", String::from_str);
        for (key, is_needed, example) in [
            ("code", true, "latest-tag"),
            ("object", table.has("environment"), "shop/till"),
            ("reason", table.has("object"), "rebuilt every night"),
        ] {
            if is_needed {
                let message = format!("this entry of `allow` has no `{key}`");
                table.require(key, &message, &format!("add one, as in `{key}: {example}`"));
            }
        }
        let scope = |object| Scope {
            object,
            environment,
            place: table.place("object"),
            has_matched: AtomicBool::new(false),
        };
        Some(Self {
            code: code?,
            scope: object.map(scope).map(Arc::new),
        })
    }

    pub(crate) fn allows_everywhere(&self, code: Code) -> bool {
        self.code == code && self.scope.is_none()
    }

    pub(super) fn allows(&self, diagnostic: &Diagnostic, environment: Option<&str>) -> bool {
        let (Some(scope), Some(subject)) = (&self.scope, &diagnostic.subject) else {
            return self.allows_everywhere(diagnostic.code);
        };
        let name = match scope.object.glob().glob().contains('/') {
            true => format!("{}/{}", subject.namespace, subject.name),
            false => subject.name.to_string(),
        };
        let is_in = |pattern: &GlobMatcher| pattern.is_match(environment.unwrap_or_default());
        let is_match = self.code == diagnostic.code
            && scope.object.is_match(name)
            && scope.environment.as_ref().is_none_or(is_in);
        scope.has_matched.fetch_or(is_match, Ordering::Relaxed);
        is_match
    }

    /// Call this after every diagnostic of the repository has gone through `allows`.
    pub(crate) fn unused_note(&self) -> Option<Diagnostic> {
        let scope = self.scope.as_ref()?;
        if scope.has_matched.load(Ordering::Relaxed) || self.code.needs_comparison() {
            return None;
        }
        let message = format!(
            "the entry {} of `allow` matches nothing",
            quote(&self.to_string())
        );
        let note = Diagnostic::note(Code::UnusedAllow, message).at(scope.place.clone());
        Some(note.help("remove it, or correct the name"))
    }
}

impl FromStr for Allow {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let code = text.parse()?;
        Ok(Self { code, scope: None })
    }
}

impl fmt::Display for Allow {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.code)?;
        if let Some(scope) = &self.scope {
            write!(f, " for {}", scope.object.glob())?;
            if let Some(environment) = &scope.environment {
                write!(f, " in {}", environment.glob())?;
            }
        }
        Ok(())
    }
}

fn parse_object(text: &str) -> Result<GlobMatcher, String> {
    if text.split('/').count() > 2 || text.split('/').any(str::is_empty) {
        return Err(
            "write NAMESPACE/NAME, or a name in any namespace; `*` stands for any text".into(),
        );
    }
    parse_pattern(text)
}

fn parse_pattern(text: &str) -> Result<GlobMatcher, String> {
    let glob = Glob::new(text).map_err(|error| error.kind().to_string())?;
    Ok(glob.compile_matcher())
}
