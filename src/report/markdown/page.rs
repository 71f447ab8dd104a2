//! Markdown that grows until its room is used up, and then counts what it leaves out.

use crate::report::words::count;

/// Kept free for the line that says what was cut.
const ROOM_FOR_NOTICE: usize = 160;

/// An entry of a list.
pub(super) struct Part {
    /// It ends with a line break.
    pub text: String,
    /// How many things it stands for.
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
    /// How many characters are taken, by the text and by what will end it.
    taken: usize,
    footnotes: Vec<String>,
    /// What did not fit, as in "3 table rows".
    cut: Vec<String>,
}

impl Page {
    pub fn new(max_size: usize, footnotes: &[String]) -> Self {
        Self {
            text: String::new(),
            max_size,
            taken: ROOM_FOR_NOTICE + size(&footnotes.join(" ")),
            footnotes: footnotes.to_vec(),
            cut: Vec::new(),
        }
    }

    pub fn room(&self) -> usize {
        self.max_size.saturating_sub(self.taken)
    }

    /// Adds a paragraph if it fits. The first, which is the title, is always added.
    pub fn add_paragraph(&mut self, text: &str) {
        let paragraph = format!("{text}\n\n");
        if self.text.is_empty() || size(&paragraph) <= self.room() {
            self.push(&paragraph);
        }
    }

    /// Adds parts from the start of a list, as long as `reserved` characters stay free.
    pub fn add_list(&mut self, parts: &[Part], noun: &str, reserved: usize) {
        let mut kept = 0;
        // A line break ends the list.
        while kept < parts.len() && size(&parts[kept].text) + reserved < self.room() {
            self.push(&parts[kept].text);
            kept += 1;
        }
        if kept > 0 {
            self.push("\n");
        }
        let left_out = parts[kept..].iter().map(|part| part.number).sum();
        if left_out > 0 {
            self.cut.push(count(left_out, noun));
        }
    }

    pub fn finish(mut self) -> String {
        if !self.cut.is_empty() {
            let cut = self.cut.join(", ");
            let notice = format!("Cut to fit: {cut} not shown. Run `knplan diff` to see all.");
            self.footnotes.insert(0, notice);
        }
        if !self.footnotes.is_empty() {
            self.text += &format!("_{}_", self.footnotes.join(" "));
        }
        // This cuts only if there is no room for anything but the title and the notice, and those hold no user's text.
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
