//! What a plan changes: field by field, Revision against predecessor, and what follows for traffic, URLs and pods.
//!
//! All that matters in a change is decided here. The formats in `report` only print it.

mod against;
mod behaviour;
mod causes;
mod change;
mod comparable;
mod consequence;
mod coverage;
mod environments;
mod fields;
mod footprint;
mod ignore;
mod likeness;
mod outcome;
mod patch;
mod path;
mod pods;
mod reach;
mod redaction;
mod relevance;
mod review;
mod risk;
mod section;
mod settings;
mod sources;
mod still_rolling;
mod successors;
mod timeline;
mod traffic;
mod upgrade;
mod warnings;

pub(crate) use against::Existing;
pub(crate) use change::{Action, Change};
pub(crate) use comparable::as_manifest;
pub(crate) use consequence::{
    Cause, Consequence, MinPods, NewRevision, Occasion, Target, Traffic, Url,
};
pub use coverage::Coverage;
pub(crate) use coverage::{FileState, FileUsage, FullCoverage};
pub(crate) use environments::{Difference, Environment, EnvironmentDiff};
pub(crate) use fields::{FieldChange, Relevance};
pub(crate) use footprint::Footprint;
pub use ignore::Ignore;
pub(crate) use likeness::{Sighting, alike_sections, alike_settings, joint_settings, signature};
pub use outcome::Outcome;
pub(crate) use outcome::Verdict;
pub(crate) use path::{DiffPath, Segment};
pub(crate) use reach::Reach;
pub use review::Review;
pub(crate) use risk::{Risk, RiskKind};
pub(crate) use section::{Gist, Section};
pub(crate) use settings::SettingChange;
pub use timeline::{Timeline, timelines};
