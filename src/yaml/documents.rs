//! A source to its documents. kubectl cuts a stream at its `---` lines before any YAML parser sees it.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::events::Fault;
use super::parse::parse;
use super::provenance::Provenance;
use super::spans::{Located, Node};
use crate::diagnostic::{Code, Diagnostic};
use crate::parallel;
use crate::source::{Place, Source};
use crate::value::{FieldPath, Value};

/// Above the 3 MiB that the API server accepts for a whole object.
const LONGEST_YAML_LINE: usize = 16 << 20;

pub struct Document {
    pub value: Value,
    pub origin: Origin,
    pub warnings: Vec<Diagnostic>,
}

/// Where a value was read from. It finds the place of any field inside.
#[derive(Clone)]
pub struct Origin {
    document: Arc<DocumentText>,
    within: FieldPath,
    provenance: Option<Arc<Provenance>>,
}

struct DocumentText {
    source: Arc<Source>,
    range: Range<usize>,
    spans: OnceLock<Arc<Node>>,
}

impl Origin {
    fn new(source: &Arc<Source>, range: Range<usize>) -> Self {
        let document = Arc::new(DocumentText {
            source: Arc::clone(source),
            range,
            spans: OnceLock::new(),
        });
        Self {
            document,
            within: FieldPath::default(),
            provenance: None,
        }
    }

    /// For an object that a program built, so that its places are those of the files that it was built from.
    pub fn built_from(self, provenance: Provenance) -> Self {
        Self {
            provenance: Some(Arc::new(provenance)),
            ..self
        }
    }

    /// With more overrides, which are stronger than those that it has. Only a built object can have any.
    pub fn overridden_by(self, overrides: &[(Value, Origin)]) -> Self {
        let Some(provenance) = &self.provenance else {
            return self;
        };
        let provenance = Provenance {
            overrides: [overrides, &provenance.overrides].concat(),
            ..Provenance::clone(provenance)
        };
        self.built_from(provenance)
    }

    /// The origin of a value inside this one.
    pub fn inner(&self, path: &FieldPath) -> Self {
        Self {
            within: self.within.clone().join(&path.0),
            ..self.clone()
        }
    }

    pub fn file(&self) -> &str {
        self.provenance
            .as_ref()
            .map_or(&self.document.source, |provenance| &provenance.file)
            .name()
    }

    /// The key of a field. If the field is not written, the key of the nearest one around it.
    pub fn key(&self, path: &FieldPath) -> Place {
        self.traced(self.place(self.locate(path).key), path, Self::key)
    }

    /// The value of a field if it is a scalar, and else its key.
    pub fn value(&self, path: &FieldPath) -> Place {
        let located = self.locate(path);
        self.traced(
            self.place(located.scalar.unwrap_or(located.key)),
            path,
            Self::value,
        )
    }

    fn traced(
        &self,
        place: Place,
        path: &FieldPath,
        find: fn(&Self, &FieldPath) -> Place,
    ) -> Place {
        match &self.provenance {
            Some(provenance) => provenance.trace(place, &self.within.clone().join(&path.0), find),
            None => place,
        }
    }

    fn locate(&self, path: &FieldPath) -> Located {
        let DocumentText {
            source,
            range,
            spans,
        } = &*self.document;
        spans
            .get_or_init(|| Node::of(&source.text()[range.clone()]))
            .locate(self.within.0.iter().chain(&path.0))
    }

    fn place(&self, span: Range<usize>) -> Place {
        let start = self.document.range.start;
        self.document
            .source
            .span(start + span.start..start + span.end)
    }
}

/// The documents of a source that are not empty. One that cannot be read does not hide those after it.
pub fn read(source: &Arc<Source>) -> Vec<Result<Document, Diagnostic>> {
    if !source.text().trim_start().starts_with('{') {
        return read_yaml(source);
    }
    // What starts like JSON may be YAML in flow style.
    read_json(source)
        .map(|documents| documents.into_iter().map(Ok).collect())
        .unwrap_or_else(|not_json| {
            let documents = read_yaml(source);
            let was_meant_as_json = source
                .text()
                .trim_start_matches(['{', ' ', '\t', '\n'])
                .starts_with('"');
            if was_meant_as_json && documents.first().is_none_or(Result::is_err) {
                vec![Err(not_json)]
            } else {
                documents
            }
        })
}

/// One value from YAML that is held in a string, such as a selector in a ConfigMap.
pub fn read_value(text: &str) -> Result<Value, Diagnostic> {
    parse(&format!("{text}\n"))
        .map(|parsed| parsed.value)
        .map_err(|fault| fault.problem)
}

fn read_json(source: &Arc<Source>) -> Result<Vec<Document>, Diagnostic> {
    let text = source.text();
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let mut documents = Vec::new();
    loop {
        let start = text.len() - text[stream.byte_offset()..].trim_start().len();
        let Some(next) = stream.next() else {
            return Ok(documents);
        };
        let value = next.map_err(|error| {
            let what = error.to_string();
            let help = if error.is_eof() {
                "the file was cut short; write it again"
            } else {
                "check the commas, quotes and brackets here"
            };
            Diagnostic::error(
                Code::Syntax,
                format!(
                    "invalid JSON: {}",
                    what.split(" at line ").next().unwrap_or_default()
                ),
            )
            .at(source.place(source.line_start(error.line()) + error.column().saturating_sub(1)))
            .help(help)
        })?;
        documents.push(Document {
            value,
            origin: Origin::new(source, start..stream.byte_offset()),
            warnings: Vec::new(),
        });
    }
}

fn read_yaml(source: &Arc<Source>) -> Vec<Result<Document, Diagnostic>> {
    match split(source.text()) {
        Ok(ranges) => parallel::map(&ranges, |range| read_document(source, range.clone()))
            .into_iter()
            .filter(|read| {
                !read
                    .as_ref()
                    .is_ok_and(|document| !document.value.exists() && document.warnings.is_empty())
            })
            .collect(),
        Err(fault) => vec![Err(fault.problem.at(source.place(fault.offset)))],
    }
}

fn split(text: &str) -> Result<Vec<Range<usize>>, Fault> {
    let (mut ranges, mut document, mut start) = (Vec::new(), 0, 0);
    for end in memchr::memchr_iter(b'\n', text.as_bytes()) {
        if end - start > LONGEST_YAML_LINE {
            let message = format!("this line is longer than {} MiB", LONGEST_YAML_LINE >> 20);
            return Err(Fault::new(
                start,
                Code::Limit,
                message,
                "no cluster stores a value of this size",
            ));
        }
        if let Some(rest) = text[start..end].strip_prefix("---") {
            if !rest.trim().is_empty() && !rest.trim().starts_with('#') {
                let help = "move the rest of the line to a line of its own";
                return Err(Fault::new(
                    start + 3,
                    Code::Syntax,
                    "kubectl allows only a comment after `---`",
                    help,
                ));
            }
            ranges.push(document..start);
            document = end + 1;
        }
        start = end + 1;
    }
    ranges.push(document..text.len());
    Ok(ranges)
}

fn read_document(source: &Arc<Source>, range: Range<usize>) -> Result<Document, Diagnostic> {
    // Files that were saved with a byte order mark and then concatenated have one in each document.
    let text = source.text()[range.clone()].trim_start_matches('\u{FEFF}');
    let origin = Origin::new(source, range.end - text.len()..range.end);
    let parsed =
        parse(text).map_err(|fault| fault.problem.at(origin.place(fault.offset..fault.offset)))?;
    let mut warnings: Vec<_> = parsed
        .warnings
        .into_iter()
        .map(|(span, warning)| warning.at(origin.place(span)))
        .collect();
    if let Some(end) = parsed.explicit_end
        && text[end..].lines().any(|line| {
            !matches!(line.trim().chars().next(), None | Some('#')) && line.trim() != "..."
        })
    {
        let warning = Diagnostic::warning(
            Code::DroppedDocument,
            "kubectl ignores everything between this `...` and the next `---`",
        );
        warnings.push(
            warning
                .at(origin.place(end - 3..end))
                .help("separate documents with `---`"),
        );
    }
    Ok(Document {
        value: parsed.value,
        origin,
        warnings,
    })
}
