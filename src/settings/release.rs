//! Knative's releases, in order.
//!
//! Code that depends on the release declares a [`Releases`] range, and tests it with [`Release::is_in`]. A new release
//! is added to [`KNOWN`], and nowhere else.

use std::fmt;

use crate::diagnostic::{Diagnostic, Severity};

/// The newest patch of each series (minor release) that knplan knows, oldest first. Those up to [`ASSUMED`] have
/// recordings from a real cluster.
const KNOWN: [&str; 9] = [
    "1.16.3", "1.17.2", "1.18.2", "1.19.9", "1.20.3", "1.21.3", "1.22.1", "1.23.0", "1.24.0",
];

const ASSUMED: Version = Version::of("1.23.0");
const OLDEST: Version = Version::of(KNOWN[0]);
const NEWEST: Version = Version::of(KNOWN[KNOWN.len() - 1]);
pub(crate) const QUEUE_PROXY_REPOSITORY: &str =
    "gcr.io/knative-releases/knative.dev/serving/cmd/queue";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Version {
    major: u32,
    minor: u32,
    patch: u32,
}

impl Version {
    /// For the constants in knplan's own tables: `1.21` or `1.21.2`.
    const fn of(text: &str) -> Self {
        let mut numbers = [0; 3];
        let mut place = 0;
        let mut rest = text.as_bytes();
        while let [byte, after @ ..] = rest {
            match byte {
                b'.' => place += 1,
                b'0'..=b'9' => numbers[place] = numbers[place] * 10 + (*byte - b'0') as u32,
                _ => panic!("a version has only digits and dots"),
            }
            rest = after;
        }
        let [major, minor, patch] = numbers;
        Self {
            major,
            minor,
            patch,
        }
    }

    fn is_of_series(self, other: Self) -> bool {
        (self.major, self.minor) == (other.major, other.minor)
    }

    /// The entry of [`KNOWN`] with the same minor release, if there is one.
    fn recorded(self) -> Option<Self> {
        let mut recorded = KNOWN.into_iter().map(Self::of);
        recorded.find(|known| known.is_of_series(self))
    }

    fn series(self) -> String {
        format!("{}.{}", self.major, self.minor)
    }
}

/// Prints `1.21.0` as `1.21`.
impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.patch {
            0 => f.write_str(&self.series()),
            patch => write!(f, "{}.{patch}", self.series()),
        }
    }
}

/// The releases that have some field, setting or behaviour.
#[derive(Clone, Copy)]
pub struct Releases {
    first: Option<Version>,
    /// The first that no longer has it.
    end: Option<Version>,
    /// Patch releases that it was backported to. Later patches of the same minor release have it too.
    backports: &'static [&'static str],
}

impl Releases {
    pub const ALL: Self = Self {
        first: None,
        end: None,
        backports: &[],
    };

    pub(crate) const fn since(version: &str) -> Self {
        Self {
            first: Some(Version::of(version)),
            ..Self::ALL
        }
    }

    pub const fn before(version: &str) -> Self {
        Self {
            end: Some(Version::of(version)),
            ..Self::ALL
        }
    }

    pub(crate) const fn with_backports(self, backports: &'static [&'static str]) -> Self {
        Self { backports, ..self }
    }

    /// The release that added it, if `release` is too old to have it.
    pub(crate) fn first_after(self, release: &Release) -> Option<String> {
        let first = self.first?;
        (release.planned < first && !release.is_in(self)).then(|| first.to_string())
    }

    /// The release that added it, or else the release that removed it.
    pub(crate) fn added_or_removed_in(self) -> String {
        self.first.or(self.end).unwrap_or(OLDEST).to_string()
    }

    fn contain(self, version: Version) -> bool {
        let is_backported = self.backports.iter().any(|backport| {
            let backport = Version::of(backport);
            version.is_of_series(backport) && version >= backport
        });
        let has_come = is_backported || self.first.is_none_or(|first| version >= first);
        has_come && self.end.is_none_or(|end| version < end)
    }
}

/// A release that a user or a cluster has named. It need not be one that knplan knows.
#[derive(Clone, Copy, Debug)]
pub struct Release {
    /// The release that the plan is for: `1.21`, or `1.21.1` for a patch older than the one in [`KNOWN`].
    pub name: &'static str,
    /// As it was named, without a prefix.
    pub written: &'static str,
    /// If no patch number was given, this has the one in [`KNOWN`].
    version: Version,
    /// The nearest to `version` that knplan knows.
    planned: Version,
}

impl PartialEq for Release {
    fn eq(&self, other: &Self) -> bool {
        self.version == other.version
    }
}

impl Eq for Release {}

impl Release {
    /// The one that is assumed where none is named.
    pub(crate) fn assumed() -> &'static Self {
        Self::new(&ASSUMED.series(), ASSUMED)
    }

    /// Takes `1.22`, `1.22.1`, `v1.22`, `knative-v1.22.1` or `1.22.1-vendor.3`.
    pub fn find(text: &str) -> Result<&'static Self, String> {
        let bare = text.trim_start_matches("knative-").trim_start_matches('v');
        let written = bare.split(['-', '+']).next().unwrap_or_default();
        let numbers: Result<Vec<u32>, _> = written.split('.').map(str::parse).collect();
        let version = |major, minor, patch| Version {
            major,
            minor,
            patch,
        };
        match numbers.as_deref() {
            Ok(&[major, minor, patch]) => Ok(Self::new(written, version(major, minor, patch))),
            Ok(&[major, minor]) => {
                let first = version(major, minor, 0);
                Ok(Self::new(written, first.recorded().unwrap_or(first)))
            }
            _ => Err(format!(
                "write a release of Knative Serving, such as {} or {}",
                ASSUMED.series(),
                KNOWN[0]
            )),
        }
    }

    /// Leaks the release. A run creates only a few, and options and settings refer to them until it ends.
    fn new(written: &str, version: Version) -> &'static Self {
        let nearest = match version.recorded() {
            Some(recorded) => recorded,
            None if version < OLDEST => OLDEST,
            None => NEWEST,
        };
        let is_early_patch = version.is_of_series(nearest) && version < nearest;
        let (planned, name) = if is_early_patch {
            (version, written.to_owned())
        } else {
            (nearest, nearest.series())
        };
        Box::leak(Box::new(Self {
            name: name.leak(),
            written: written.to_owned().leak(),
            version,
            planned,
        }))
    }

    /// "1.16 to 1.24".
    pub(crate) fn known_range() -> String {
        format!("{} to {}", OLDEST.series(), NEWEST.series())
    }

    pub(crate) fn is_in(&self, releases: Releases) -> bool {
        releases.contain(self.planned)
    }

    /// Whether its series is one that knplan knows. A later patch of such a series counts as known.
    pub(crate) fn is_known(&self) -> bool {
        self.version.recorded().is_some()
    }

    /// Like [`Self::is_in`], for the release that was named and not the one that it is planned as.
    pub(crate) fn is_named_in(&self, releases: Releases) -> bool {
        releases.contain(self.version)
    }

    pub(crate) fn is_older_than_known(&self) -> bool {
        !self.is_known() && self.version < OLDEST
    }

    pub(crate) fn is_newer_than_known(&self) -> bool {
        !self.is_known() && self.version > NEWEST
    }

    /// Turns an error into a warning, since it is only known to apply to the nearest release that knplan knows.
    pub(crate) fn downgrade_to_warning(&self, error: &mut Diagnostic) {
        error.severity = Severity::Warning;
        error.message += &format!(" in Knative {}; {} may differ", self.name, self.written);
    }

    pub(crate) fn is_newer_than(&self, other: &Self) -> bool {
        self.version > other.version
    }

    /// `1.21`, for any of its patches.
    pub(crate) fn series(&self) -> String {
        self.version.series()
    }

    pub(crate) fn is_of_series(&self, other: &Self) -> bool {
        self.version.is_of_series(other.version)
    }

    /// How many minor releases it comes after `other`. 1.0 followed 0.26.
    pub(crate) fn series_after(&self, other: &Self) -> i64 {
        let count = |it: Version| i64::from(it.major) * 27 + i64::from(it.minor);
        count(self.version) - count(other.version)
    }

    /// Whether it was named without a patch, as in `1.21`.
    pub(crate) fn is_series(&self) -> bool {
        self.written.matches('.').count() == 1
    }

    /// Each patch has an image of its own, so every upgrade restarts the pods.
    pub(crate) fn queue_proxy_image(&self) -> String {
        let series = self.version.series();
        format!("{QUEUE_PROXY_REPOSITORY}:v{series}.{}", self.version.patch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_planned_as_the_nearest_that_is_known() {
        for (text, name, is_known) in [
            ("1.21", "1.21", true),
            ("knative-v1.21.3", "1.21", true),
            ("v1.21.1", "1.21.1", true),
            ("1.21.40", "1.21", true),
            ("1.17.2-vendor.3", "1.17", true),
            ("1.9", "1.16", false),
            ("0.26.0", "1.16", false),
            ("1.99", "1.24", false),
            ("2.0", "1.24", false),
        ] {
            let release = Release::find(text).unwrap();
            assert_eq!(
                (release.name, release.is_known()),
                (name, is_known),
                "{text}"
            );
        }
        for text in ["", "1", "latest", "1.x", "1.21.3.4", "1.99999999999"] {
            assert!(Release::find(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_backport_reaches_only_the_later_patches_of_its_series() {
        let releases = Releases::since("1.20").with_backports(&["1.18.2", "1.19.7"]);
        for (text, has_it) in [
            ("1.17", false),
            ("1.18.1", false),
            ("1.18", true),
            ("1.19.0", false),
            ("1.19.7", true),
            ("1.20.0", true),
        ] {
            assert_eq!(
                Release::find(text).unwrap().is_in(releases),
                has_it,
                "{text}"
            );
        }
    }
}
