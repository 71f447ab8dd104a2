//! What the GitHub Action needs from GitHub: the event that started it, and its comment on the pull request.

mod comment;
mod event;

pub use comment::Comment;
pub use event::Event;
