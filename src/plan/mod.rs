//! The one computation: apply, admit, reconcile. A pure function of manifests, live state, settings and a clock.

mod apply;
mod base;
mod cascading_errors;
mod declared;
mod garbage_collection;
mod inference;
mod live;
mod managed_by;
mod moved_pins;
mod namespaces;
mod non_knative;
mod numbering;
mod parents;
mod pruning;
mod reconcile;
mod related;
mod release;
mod request;
mod result;
mod retired_api;
mod run;
mod settings;
mod stages;
mod verdict;

pub use base::plan_from_base;
pub use live::Live;
pub(crate) use moved_pins::check_moved_pins;
pub(crate) use request::Baseline;
pub use request::{Options, Request};
pub use result::Plan;
pub(crate) use result::Stage;
pub use run::plan;
