//! All that a plan depends on, besides the objects.

use std::net::IpAddr;
use std::str::FromStr;

use rustc_hash::FxHashMap;

use super::reuse::Parts;
use crate::api::networking::LoadBalancerAddress;
use crate::api::rollout::Clock;
use crate::kube::Key;
use crate::kube::names::Form;
use crate::settings::Settings;
use crate::value::{Text, Value};

/// In nanoseconds.
const SECOND: i64 = 1_000_000_000;

pub(crate) struct World<'a> {
    pub settings: &'a Settings,
    pub clock: Clock,
    pub queue_proxy_image: Text,
    /// The digest that each image's tag stands for, where that is known.
    pub digests: FxHashMap<Text, Text>,
    pub load_balancer: Option<LoadBalancer>,
    /// Without live state, an object that is referred to and is not in the input is assumed to exist.
    pub assume_absent_exist: bool,
    /// For Configurations that are known to have a history: the number of their first Revision in this plan.
    pub first_generations: FxHashMap<Key, i64>,
    /// Starts empty, and changes no result.
    pub parts: Parts,
}

impl World<'_> {
    /// When this plan's changes happen, in nanoseconds since 1970. If the clock is the newest time in a dump, this is a
    /// second later. Otherwise the changes would be as old as existing objects, and garbage collection orders Revisions
    /// by time.
    pub(super) fn time_of_changes(&self) -> i64 {
        let is_time_of_dump = !self.clock.runs && !self.assume_absent_exist;
        let delay = if is_time_of_dump { SECOND } else { 0 };
        self.clock.now.saturating_add(delay)
    }

    /// The same, as Kubernetes writes it.
    pub(super) fn timestamp(&self) -> Value {
        let seconds = self.time_of_changes() / SECOND;
        self.parts.timestamp.reuse_or(seconds, |&seconds| {
            let now = k8s_openapi::jiff::Timestamp::from_second(seconds).unwrap_or_default();
            now.to_string().into()
        })
    }
}

/// The address that the user says the ingress reports.
#[derive(Clone, Debug, PartialEq)]
pub struct LoadBalancer(pub(super) LoadBalancerAddress);

impl FromStr for LoadBalancer {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_host = |host: &str| Form::Subdomain.fits(host.strip_suffix('.').unwrap_or(host));
        let mut address = LoadBalancerAddress::default();
        match text.split_once('=').unwrap_or((text, "")) {
            ("ip", ip) if ip.parse::<IpAddr>().is_ok() => address.ip = ip.into(),
            ("domain-internal", host) if is_host(host) => address.domain_internal = host.into(),
            ("domain", host) if is_host(host) => address.domain = host.into(),
            ("mesh", "") => address.mesh_only = true,
            _ => return Err("write ip=ADDRESS, domain-internal=HOST, domain=HOST or mesh"),
        }
        Ok(Self(address))
    }
}
