//! How much of a review is shown.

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
