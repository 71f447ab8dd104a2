//! What each diagnostic code means: the one source of `knplan explain`, `docs/codes.md` and SARIF's rules.
//!
//! A new code gets a constant, in the file of its topic or of its rule in `lint`, and a line below. Then run
//! `cargo run -- explain --all > docs/codes.md`.

mod admission;
mod gitops;
mod input;
mod live;
mod namespaces;
mod readiness;
mod repository;
mod settings;

use crate::diagnostic::{Code, Explanation};
use crate::lint;

pub fn explanation(code: Code) -> &'static Explanation {
    match code {
        Code::Unreadable => &input::UNREADABLE,
        Code::Syntax => &input::SYNTAX,
        Code::Limit => &input::LIMIT,
        Code::InvalidOptions => &input::INVALID_OPTIONS,
        Code::UnusedAllow => &input::UNUSED_ALLOW,
        Code::Unwritable => &input::UNWRITABLE,
        Code::DuplicateKey => &input::DUPLICATE_KEY,
        Code::DroppedDocument => &input::DROPPED_DOCUMENT,
        Code::EmptyInput => &input::EMPTY_INPUT,
        Code::DuplicateObject => &input::DUPLICATE_OBJECT,

        Code::UnknownApi => &admission::UNKNOWN_API,
        Code::UnknownField => &admission::UNKNOWN_FIELD,
        Code::UnsupportedField => &admission::UNSUPPORTED_FIELD,
        Code::WrongType => &admission::WRONG_TYPE,
        Code::MissingField => &admission::MISSING_FIELD,
        Code::InvalidValue => &admission::INVALID_VALUE,
        Code::InvalidName => &admission::INVALID_NAME,
        Code::Conflict => &admission::CONFLICT,
        Code::Duplicate => &admission::DUPLICATE,
        Code::Reserved => &admission::RESERVED,
        Code::FeatureGate => &admission::FEATURE_GATE,
        Code::Immutable => &admission::IMMUTABLE,
        Code::TooLarge => &admission::TOO_LARGE,
        Code::IgnoredField => &admission::IGNORED_FIELD,
        Code::CloudRun => &admission::CLOUD_RUN,

        Code::ChildRefused => &readiness::CHILD_REFUSED,
        Code::InvalidHost => &readiness::INVALID_HOST,
        Code::HostConflict => &readiness::HOST_CONFLICT,
        Code::MissingReference => &lint::missing_reference::EXPLANATION,
        Code::NotOwned => &readiness::NOT_OWNED,
        Code::RolloutCrash => &readiness::ROLLOUT_CRASH,
        Code::CorruptRollout => &readiness::CORRUPT_ROLLOUT,
        Code::NotReady => &readiness::NOT_READY,
        Code::AssumedReference => &readiness::ASSUMED_REFERENCE,

        Code::PodRefused => &namespaces::POD_REFUSED,
        Code::OverQuota => &namespaces::OVER_QUOTA,
        Code::CannotScale => &namespaces::CANNOT_SCALE,
        Code::PodSecurity => &namespaces::POD_SECURITY,
        Code::IgnoredRule => &namespaces::IGNORED_RULE,

        Code::InvalidSettings => &settings::INVALID_SETTINGS,
        Code::IgnoredSetting => &settings::IGNORED_SETTING,
        Code::CollectedRevision => &settings::COLLECTED_REVISION,
        Code::UnknownRelease => &settings::UNKNOWN_RELEASE,
        Code::AssumedGate => &settings::ASSUMED_GATE,
        Code::AssumedSettings => &settings::ASSUMED_SETTINGS,
        Code::AssumedGateway => &settings::ASSUMED_GATEWAY,

        Code::FrozenReapply => &live::FROZEN_REAPPLY,
        Code::NoApplyRecord => &live::NO_APPLY_RECORD,
        Code::StalePods => &live::STALE_PODS,
        Code::StillRolling => &live::STILL_ROLLING,
        Code::DeploymentDrift => &live::DEPLOYMENT_DRIFT,
        Code::IncompleteDump => &live::INCOMPLETE_DUMP,
        Code::AssumedDigest => &live::ASSUMED_DIGEST,
        Code::MovedPin => &live::MOVED_PIN,
        Code::AssumedNumber => &live::ASSUMED_NUMBER,

        Code::BuildFailed => &repository::BUILD_FAILED,
        Code::NotPlanned => &repository::NOT_PLANNED,
        Code::Skipped => &repository::SKIPPED,
        Code::NoEffect => &repository::NO_EFFECT,
        Code::SplitEnvironment => &repository::SPLIT_ENVIRONMENT,
        Code::AssumedRename => &repository::ASSUMED_RENAME,
        Code::BaseAhead => &repository::BASE_AHEAD,

        Code::AssumedSource => &gitops::ASSUMED_SOURCE,
        Code::PendingDeletion => &gitops::PENDING_DELETION,
        Code::NotPruned => &gitops::NOT_PRUNED,
        Code::NotApplied => &gitops::NOT_APPLIED,
        Code::UnstableChart => &gitops::UNSTABLE_CHART,
        Code::StaleChart => &gitops::STALE_CHART,

        Code::UnknownAnnotation => &lint::unknown_annotation::EXPLANATION,
        Code::MisplacedAnnotation => &lint::misplaced_annotation::EXPLANATION,
        Code::SuspiciousQuantity => &lint::suspicious_quantity::EXPLANATION,
        Code::LatestTag => &lint::latest_tag::EXPLANATION,
        Code::UnhashedReference => &lint::unhashed_reference::EXPLANATION,
        Code::LoneRevision => &lint::lone_revision::EXPLANATION,
        Code::OutOfSync => &lint::out_of_sync::EXPLANATION,
        Code::RenamedReference => &lint::renamed_reference::EXPLANATION,
        Code::ImpossibleRevision => &lint::impossible_revision::EXPLANATION,
        Code::WrongAddress => &lint::wrong_address::EXPLANATION,
        Code::UnsharedVolume => &lint::unshared_volume::EXPLANATION,
        Code::UncertifiedHost => &lint::uncertified_host::EXPLANATION,
        Code::ReplacedList => &lint::replaced_list::EXPLANATION,
        Code::AssumedAutoscaler => &lint::assumed_autoscaler::EXPLANATION,
        Code::RewrittenName => &lint::rewritten_name::EXPLANATION,
        Code::UnexpandedVariable => &lint::unexpanded_variable::EXPLANATION,
        Code::SlowStart => &lint::slow_start::EXPLANATION,
        Code::ShortTimeout => &lint::short_timeout::EXPLANATION,
        Code::IgnoredScaling => &lint::ignored_scaling::EXPLANATION,
        Code::UnresolvableImage => &lint::unresolvable_image::EXPLANATION,
        Code::PublicMapping => &lint::public_mapping::EXPLANATION,
        Code::BlockedConnection => &lint::blocked_connection::EXPLANATION,
        Code::DeniedRequest => &lint::denied_request::EXPLANATION,
        Code::UnusableIssuer => &lint::unusable_issuer::EXPLANATION,
        Code::LostHost => &lint::lost_host::EXPLANATION,
        Code::UnevaluatedPolicy => &lint::unevaluated_policy::EXPLANATION,
    }
}
