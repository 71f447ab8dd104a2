//! A Markdown document with a size limit. It counts the parts that do not fit.

use std::collections::BTreeMap;

use crate::report::words::count;

/// Kept free for the line that says what was cut.
const ROOM_FOR_NOTICE: usize = 160;

/// An entry of a list.
pub(super) struct Part {
    /// It ends with a line break.
    pub text: String,
    /// How many items to count if it is cut.
    pub number: usize,
}

impl From<String> for Part {
    fn from(text: String) -> Self {
        Self { text, number: 1 }
    }
}

pub(super) struct Page {
    text: String,
    max_size: usize,
    /// The characters used so far, including those reserved for the footer.
    taken: usize,
    footnotes: Vec<String>,
    /// How many of each kind of part did not fit.
    cut: BTreeMap<&'static str, usize>,
}

impl Page {
    pub(crate) fn new(max_size: usize, footnotes: Vec<String>) -> Self {
        Self {
            text: String::new(),
            max_size,
            taken: ROOM_FOR_NOTICE + size(&footnotes.join(" ")),
            footnotes,
            cut: BTreeMap::new(),
        }
    }

    pub(crate) fn room(&self) -> usize {
        self.max_size.saturating_sub(self.taken)
    }

    /// Adds a paragraph if it fits. The first, which is the title, is always added.
    pub(crate) fn add_paragraph(&mut self, text: &str) {
        let paragraph = format!("{text}\n\n");
        if self.text.is_empty() || size(&paragraph) <= self.room() {
            self.push(&paragraph);
        }
    }

    /// Adds parts from the start of a list, as long as `reserved` characters stay free.
    pub(crate) fn add_list(&mut self, parts: &[Part], noun: &'static str, reserved: usize) {
        let mut kept = 0;
        // `<` leaves room for the line break that ends the list.
        while kept < parts.len() && size(&parts[kept].text) + reserved < self.room() {
            self.push(&parts[kept].text);
            kept += 1;
        }
        if kept > 0 {
            self.push("\n");
        }
        let left_out: usize = parts[kept..].iter().map(|part| part.number).sum();
        if left_out > 0 {
            *self.cut.entry(noun).or_default() += left_out;
        }
    }

    /// Adds the rest of a list in a collapsed section. If the start of the list was cut, the rest is only counted.
    pub(crate) fn add_folded(&mut self, parts: &[Part], noun: &'static str, reserved: usize) {
        let number = count(parts.len(), &format!("more {noun}"));
        let (start, end) = (
            format!("<details><summary>{number}</summary>\n\n"),
            "</details>\n\n",
        );
        let frame = size(&start) + size(end);
        match parts.first().filter(|_| !self.cut.contains_key(noun)) {
            Some(first) if size(&first.text) + frame + reserved < self.room() => {
                self.push(&start);
                self.add_list(parts, noun, reserved + size(end));
                self.push(end);
            }
            _ => self.add_list(parts, noun, self.room()),
        }
    }

    pub(crate) fn finish(mut self) -> String {
        if !self.cut.is_empty() {
            let counts = self.cut.iter().map(|(noun, number)| count(*number, noun));
            let cut = Vec::from_iter(counts).join(", ");
            let notice = format!("Cut to fit: {cut} not shown. Run `knplan diff` to see all.");
            self.footnotes.insert(0, notice);
        }
        if !self.footnotes.is_empty() {
            self.text += &format!("_{}_", self.footnotes.join(" "));
        }
        // Only the title and the notice can exceed the limit. Cut before any user text, so that no backtick is left
        // open.
        if size(self.text.trim_end()) >= self.max_size {
            self.text
                .truncate(self.text.find('`').unwrap_or(self.text.len()));
        }
        match self.max_size {
            0 | 1 => String::new(),
            most => clipped(self.text.trim_end(), most - 1) + "\n",
        }
    }

    fn push(&mut self, text: &str) {
        self.text += text;
        self.taken += size(text);
    }
}

pub(super) fn size(text: &str) -> usize {
    text.chars().count()
}

/// At most `most` characters, of which the last is an ellipsis if some were cut.
pub(super) fn clipped(text: &str, most: usize) -> String {
    if size(text) <= most {
        return text.to_owned();
    }
    text.chars().take(most - 1).chain(['…']).collect()
}
