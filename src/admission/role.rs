//! The role of a container in a Revision.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// The one that gets the requests.
    Serving,
    Sidecar,
    Init,
}
