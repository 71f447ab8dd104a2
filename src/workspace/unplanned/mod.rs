//! What knplan cannot plan: the record of one such thing, and the rules that find files and objects of that kind.

mod item;
pub(crate) mod other_controllers;
pub(crate) mod undeployable;
pub(crate) mod unused;

pub(crate) use item::{Change, Report, Unplanned, some_of};
pub(crate) use undeployable::BUILD_REMEDY;
