//! The schema of a kind: its fields, their types, and which of them Go keeps when they are empty.

#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Str,
    Bool,
    Int32,
    Int64,
    IntOrStr,
    Quantity,
    List(&'static Shape),
    Map(&'static Shape),
    Struct(&'static [Member]),
    /// The CRD does not describe this part, so an unknown field in it is silently dropped.
    Open(&'static Shape),
    Any,
}

#[derive(Clone, Copy)]
pub(crate) struct Member {
    pub name: &'static str,
    pub shape: Shape,
    pub(super) presence: Presence,
}

#[derive(Clone, Copy)]
pub(super) enum Presence {
    OmitEmpty,
    Optional,
    Always,
    Default(&'static str),
    Unsupported(&'static str),
}

/// A field whose zero value is dropped.
pub(crate) const fn field(name: &'static str, shape: Shape) -> Member {
    Member {
        name,
        shape,
        presence: Presence::OmitEmpty,
    }
}

/// A field whose zero value is kept: a pointer in Go.
pub(crate) const fn optional(name: &'static str, shape: Shape) -> Member {
    Member {
        name,
        shape,
        presence: Presence::Optional,
    }
}

/// A field that Go writes even if it was absent.
pub(crate) const fn always(name: &'static str, shape: Shape) -> Member {
    Member {
        name,
        shape,
        presence: Presence::Always,
    }
}

/// A string for which the CRD has a default.
pub(crate) const fn defaulted(name: &'static str, default: &'static str) -> Member {
    Member {
        name,
        shape: Shape::Str,
        presence: Presence::Default(default),
    }
}

/// A field that is refused, and what to do instead.
pub(crate) const fn unsupported(name: &'static str, help: &'static str) -> Member {
    Member {
        name,
        shape: Shape::Any,
        presence: Presence::Unsupported(help),
    }
}

impl Shape {
    pub(crate) fn members(&self) -> &'static [Member] {
        match self {
            Self::Struct(members) => members,
            Self::Open(inner) | Self::List(inner) => inner.members(),
            _ => &[],
        }
    }

    pub(super) fn describe(&self) -> &'static str {
        match self {
            Self::Str => "a string",
            Self::Bool => "true or false",
            Self::Int32 | Self::Int64 => "a whole number",
            Self::IntOrStr => "a number or a name",
            Self::Quantity => "a quantity",
            Self::List(_) => "a list",
            Self::Map(_) | Self::Struct(_) | Self::Any => "a map",
            Self::Open(inner) => inner.describe(),
        }
    }
}

pub(super) fn supported_names(members: &[Member]) -> impl Iterator<Item = &'static str> {
    let is_supported = |member: &&Member| !matches!(member.presence, Presence::Unsupported(_));
    members
        .iter()
        .filter(is_supported)
        .map(|member| member.name)
}

pub(super) fn has_member(members: &[Member], key: &str) -> bool {
    supported_names(members).any(|name| name == key)
}
