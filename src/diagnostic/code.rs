//! The stable name of each kind of diagnostic. The module `explain` says what each means.

use std::fmt;
use std::str::FromStr;

use super::words::nearest;

/// What a code usually stands for. Some codes also come with a lower severity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    /// knplan cannot run.
    CannotRun,
    /// The cluster refuses the object.
    Refused,
    /// The object is accepted, and never becomes Ready.
    NeverReady,
    /// Legal, and probably not what was meant.
    Suspicious,
    /// Something that knplan could not know, and assumed.
    Assumed,
}

macro_rules! codes {
    ($([$group:ident] $($variant:ident = $name:literal,)*)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Code {
            $($($variant,)*)*
        }

        impl Code {
            pub const ALL: &[Self] = &[$($(Self::$variant,)*)*];

            pub fn name(self) -> &'static str {
                match self {
                    $($(Self::$variant => $name,)*)*
                }
            }

            pub fn group(self) -> Group {
                match self {
                    $($(Self::$variant => Group::$group,)*)*
                }
            }
        }
    };
}

codes! {
    [CannotRun]
    Unreadable = "unreadable",
    Syntax = "syntax",
    Limit = "limit",
    InvalidSettings = "invalid-settings",
    InvalidOptions = "invalid-options",
    BuildFailed = "build-failed",
    Unwritable = "unwritable",

    [Refused]
    UnknownApi = "unknown-api",
    UnknownField = "unknown-field",
    UnsupportedField = "unsupported-field",
    WrongType = "wrong-type",
    MissingField = "missing-field",
    InvalidValue = "invalid-value",
    InvalidName = "invalid-name",
    Conflict = "conflict",
    Duplicate = "duplicate",
    Reserved = "reserved",
    FeatureGate = "feature-gate",
    Immutable = "immutable",
    TooLarge = "too-large",

    [NeverReady]
    ChildRefused = "child-refused",
    PodRefused = "pod-refused",
    OverQuota = "over-quota",
    InvalidHost = "invalid-host",
    HostConflict = "host-conflict",
    MissingReference = "missing-reference",
    NotOwned = "not-owned",
    RewrittenName = "rewritten-name",
    RolloutCrash = "rollout-crash",
    NotReady = "not-ready",

    [Suspicious]
    UnknownAnnotation = "unknown-annotation",
    MisplacedAnnotation = "misplaced-annotation",
    IgnoredField = "ignored-field",
    IgnoredSetting = "ignored-setting",
    CollectedRevision = "collected-revision",
    SuspiciousQuantity = "suspicious-quantity",
    DuplicateKey = "duplicate-key",
    DroppedDocument = "dropped-document",
    EmptyInput = "empty-input",
    DuplicateObject = "duplicate-object",
    LatestTag = "latest-tag",
    UnhashedReference = "unhashed-reference",
    LoneRevision = "lone-revision",
    FrozenReapply = "frozen-reapply",
    NoApplyRecord = "no-apply-record",
    CorruptRollout = "corrupt-rollout",
    UnknownRelease = "unknown-release",
    AssumedGate = "assumed-gate",
    CannotScale = "cannot-scale",
    PodSecurity = "pod-security",
    IgnoredRule = "ignored-rule",
    StalePods = "stale-pods",
    StillRolling = "still-rolling",
    IncompleteDump = "incomplete-dump",
    NotPlanned = "not-planned",
    StaleChart = "stale-chart",
    UnstableChart = "unstable-chart",
    OutOfSync = "out-of-sync",
    RenamedReference = "renamed-reference",
    ImpossibleRevision = "impossible-revision",
    MovedPin = "moved-pin",
    WrongAddress = "wrong-address",
    UnsharedVolume = "unshared-volume",
    UncertifiedHost = "uncertified-host",
    ReplacedList = "replaced-list",
    UnexpandedVariable = "unexpanded-variable",
    SlowStart = "slow-start",
    ShortTimeout = "short-timeout",
    IgnoredScaling = "ignored-scaling",
    UnresolvableImage = "unresolvable-image",
    PublicMapping = "public-mapping",
    BlockedConnection = "blocked-connection",
    DeniedRequest = "denied-request",
    UnusableIssuer = "unusable-issuer",
    LostHost = "lost-host",

    [Assumed]
    AssumedSettings = "assumed-settings",
    AssumedReference = "assumed-reference",
    AssumedGateway = "assumed-gateway",
    AssumedAutoscaler = "assumed-autoscaler",
    AssumedNumber = "assumed-number",
    AssumedDigest = "assumed-digest",
    AssumedRename = "assumed-rename",
    AssumedSource = "assumed-source",
    BaseAhead = "base-ahead",
    CloudRun = "cloud-run",
    DeploymentDrift = "deployment-drift",
    NoEffect = "no-effect",
    NotApplied = "not-applied",
    NotPruned = "not-pruned",
    PendingDeletion = "pending-deletion",
    Skipped = "skipped",
    SplitEnvironment = "split-environment",
    UnusedAllow = "unused-allow",
    UnevaluatedPolicy = "unevaluated-policy",
}

impl Code {
    /// Whether the problem is the presence of a field, and not its value.
    pub(crate) fn is_about_a_key(self) -> bool {
        use Code::*;
        matches!(
            self,
            UnknownField
                | UnsupportedField
                | IgnoredField
                | FeatureGate
                | AssumedGate
                | UnknownAnnotation
                | MisplacedAnnotation
        )
    }

    /// Whether this code can occur only with a base or live state.
    pub(crate) fn needs_comparison(self) -> bool {
        use Code::*;
        matches!(
            self,
            AssumedDigest
                | CollectedRevision
                | CorruptRollout
                | DeploymentDrift
                | FrozenReapply
                | IncompleteDump
                | NoApplyRecord
                | NotPruned
                | PendingDeletion
                | LostHost
                | MovedPin
                | StalePods
                | StillRolling
                | AssumedNumber
        )
    }

    /// Whether an error with this code means that there is no plan at all.
    pub(crate) fn stops_the_run(self) -> bool {
        matches!(
            self,
            Self::Unreadable
                | Self::Syntax
                | Self::Limit
                | Self::InvalidSettings
                | Self::InvalidOptions
                | Self::BuildFailed
        )
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Code {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        if let Some(&code) = Self::ALL.iter().find(|code| code.name() == name) {
            return Ok(code);
        }
        let help = match nearest(name, Self::ALL.iter().map(|code| code.name())) {
            Some(near) => format!("did you mean `{near}`?"),
            None => "`knplan explain` lists them".into(),
        };
        Err(format!("no such code; {help}"))
    }
}
