//! Splits a file into its documents. kubectl cuts a stream at its `---` lines before any YAML parser sees it.

use std::ops::Range;
use std::sync::Arc;

use super::events::ErrorAt;
use super::list;
use super::origin::Origin;
use super::parse::parse;
use crate::diagnostic::{Code, Diagnostic};
use crate::parallel;
use crate::source::Source;
use crate::value::Value;

/// Above the 3 MiB that the API server accepts for a whole object.
const LONGEST_YAML_LINE: usize = 16 << 20;

pub struct Document {
    pub value: Value,
    pub origin: Origin,
    pub warnings: Vec<Diagnostic>,
}

impl Document {
    fn new(value: Value, origin: Origin) -> Self {
        Self {
            value,
            origin,
            warnings: Vec::new(),
        }
    }

    fn is_empty(&self) -> bool {
        !self.value.exists() && self.warnings.is_empty()
    }
}

/// The non-empty documents of a file. An error in one does not hide those after it.
pub fn read(source: &Arc<Source>) -> Vec<Result<Document, Diagnostic>> {
    if !source.text().trim_start().starts_with('{') {
        return read_yaml(source);
    }
    let not_json = match read_json(source) {
        Ok(documents) => return documents.into_iter().map(Ok).collect(),
        Err(error) => error,
    };
    // What starts like JSON may be YAML in flow style.
    let documents = read_yaml(source);
    let first_key = source.text().trim_start_matches(['{', ' ', '\t', '\n']);
    let was_meant_as_json = first_key.starts_with('"');
    if was_meant_as_json && documents.first().is_none_or(Result::is_err) {
        return vec![Err(not_json)];
    }
    documents
}

fn read_json(source: &Arc<Source>) -> Result<Vec<Document>, Diagnostic> {
    let text = source.text();
    if let Some(list) = list::read_json(text) {
        let origin = Origin::new(source, 0..text.trim_end().len());
        return Ok(vec![Document::new(list, origin)]);
    }
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let mut documents = Vec::new();
    loop {
        let start = text.len() - text[stream.byte_offset()..].trim_start().len();
        let value = match stream.next() {
            None => return Ok(documents),
            Some(Err(error)) => return Err(invalid_json(source, &error)),
            Some(Ok(value)) => value,
        };
        let origin = Origin::new(source, start..stream.byte_offset());
        documents.push(Document::new(value, origin));
    }
}

fn invalid_json(source: &Arc<Source>, error: &serde_json::Error) -> Diagnostic {
    let with_position = error.to_string();
    let problem = with_position.split(" at line ").next().unwrap_or_default();
    let help = if error.is_eof() {
        "the file was cut short; write it again"
    } else {
        "check the commas, quotes and brackets here"
    };
    let offset = source.line_start(error.line()) + error.column().saturating_sub(1);
    Diagnostic::error(Code::Syntax, format!("invalid JSON: {problem}"))
        .at(source.place(offset))
        .help(help)
}

fn read_yaml(source: &Arc<Source>) -> Vec<Result<Document, Diagnostic>> {
    let ranges = match split(source.text()) {
        Ok(ranges) => ranges,
        Err(error) => return vec![Err(error.diagnostic.at(source.place(error.offset)))],
    };
    let mut documents = parallel::map(&ranges, |range| read_document(source, range.clone()));
    documents.retain(|document| !document.as_ref().is_ok_and(Document::is_empty));
    documents
}

/// The text of each document, without the separators.
fn split(text: &str) -> Result<Vec<Range<usize>>, ErrorAt> {
    let mut ranges = Vec::new();
    let mut document_start = 0;
    let mut line_start = 0;
    for line_end in memchr::memchr_iter(b'\n', text.as_bytes()) {
        let line = &text[line_start..line_end];
        if line.len() > LONGEST_YAML_LINE {
            let message = format!("this line is longer than {} MiB", LONGEST_YAML_LINE >> 20);
            let help = "no cluster stores a value of this size";
            return Err(ErrorAt::new(line_start, Code::Limit, message, help));
        }
        if let Some(rest) = line.strip_prefix("---") {
            if !is_blank(rest) {
                let message = "kubectl allows only a comment after `---`";
                let help = "move the rest of the line to a line of its own";
                return Err(ErrorAt::syntax(line_start + "---".len(), message, help));
            }
            ranges.push(document_start..line_start);
            document_start = line_end + 1;
        }
        line_start = line_end + 1;
    }
    ranges.push(document_start..text.len());
    Ok(ranges)
}

/// Whether a line has nothing but perhaps a comment.
fn is_blank(line: &str) -> bool {
    matches!(line.trim().chars().next(), None | Some('#'))
}

fn read_document(source: &Arc<Source>, range: Range<usize>) -> Result<Document, Diagnostic> {
    // Files that were saved with a byte order mark and then concatenated have one in each document.
    let text = source.text()[range.clone()].trim_start_matches('\u{FEFF}');
    let origin = Origin::new(source, range.end - text.len()..range.end);
    if let Some(list) = list::read_yaml(text) {
        return Ok(Document::new(list, origin));
    }
    let parsed = match parse(text) {
        Ok(parsed) => parsed,
        Err(ErrorAt { offset, diagnostic }) => {
            return Err(diagnostic.at(origin.place(offset..offset)));
        }
    };
    let mut warnings = Vec::new();
    for (span, warning) in parsed.warnings {
        warnings.push(warning.at(origin.place(span)));
    }
    let has_content = |line: &str| !is_blank(line) && line.trim() != "...";
    if let Some(end) = parsed.explicit_end
        && text[end..].lines().any(has_content)
    {
        let message = "kubectl ignores everything between this `...` and the next `---`";
        let warning = Diagnostic::warning(Code::DroppedDocument, message)
            .at(origin.place(end - "...".len()..end))
            .help("separate documents with `---`");
        warnings.push(warning);
    }
    Ok(Document {
        value: parsed.value,
        origin,
        warnings,
    })
}
