//! Results as text for people, Markdown for pull requests, and JSON for programs. Nothing here prints.

pub mod diagnostics;
pub mod json;
mod layout;
pub mod markdown;
pub mod objects;
mod reach;
pub mod rollout;
pub mod status;
pub mod status_json;
pub mod style;
pub mod text;
pub mod unified;
mod values;

/// How much of a review is shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Detail {
    /// Only the consequences
    Summary,
    /// Also the fields that change, without those that only follow from others
    #[default]
    Fields,
    /// Every object and every field
    Full,
}

/// "1 Service", "2 Services".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
