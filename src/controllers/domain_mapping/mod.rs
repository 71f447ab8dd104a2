//! A DomainMapping claims a host name, and makes an Ingress that sends it on to a Service.

mod claim;
mod ingress;
mod target;

pub(super) use claim::finalize;

use super::certificate::{self, Request, certificate};
use super::context::{Context, Halt, Outcome};
use super::ingress::{NOT_CONFIGURED, observe};
use crate::api::conditions::{CERTIFICATE_PROVISIONED, Condition, INGRESS_READY};
use crate::api::networking::{Certificate, IngressSpec, certificate_type};
use crate::api::serving::{Address, DomainMapping, DomainMappingStatus};
use crate::api::{Status, keys, names};
use crate::readiness::network::{HTTP_DOWNGRADE, TLS_NOT_ENABLED};
use crate::settings::{HttpProtocol, Settings};
use crate::value::Text;
use ingress::Tls;

pub(super) fn reconcile(
    context: &mut Context,
    mapping: &DomainMapping,
    status: &mut Status<DomainMappingStatus>,
) -> Outcome {
    let settings = context.settings;
    if !mapping.is_observed() {
        status.conditions.mark(INGRESS_READY, NOT_CONFIGURED);
    }
    set_url(status, &settings.network.external_scheme, mapping);
    claim::reconcile(context, mapping, &mut status.conditions)?;
    let tls = reconcile_tls(context, mapping, status)?;
    target::resolve(context, mapping, &mut status.conditions)?;

    let desired = ingress::ingress(mapping, tls, settings).map_err(|error| context.fail(error))?;
    let key = desired.key();
    super::ingress::save(context, desired)?;
    let saved = context.get::<IngressSpec>(&key).ok_or(Halt)?;
    observe(&saved, &mut status.conditions);
    Ok(())
}

fn reconcile_tls(
    context: &mut Context,
    mapping: &DomainMapping,
    status: &mut Status<DomainMappingStatus>,
) -> Outcome<Tls> {
    let settings = context.settings;
    let secret_name = if let Some(own) = &mapping.spec.tls {
        own.secret_name.clone()
    } else if certificate::wants_external_tls(&mapping.metadata, settings) {
        let desired = host_certificate(mapping, settings);
        let issued = certificate::save(context, &desired, &mut status.conditions)?;
        if !issued.ready().is_true() {
            await_certificate(mapping, &issued, settings, status);
            return Ok(Tls::Pending(certificate::challenges(&issued)));
        }
        issued.spec.secret_name.clone()
    } else {
        let conditions = &mut status.conditions;
        conditions.mark(CERTIFICATE_PROVISIONED, TLS_NOT_ENABLED);
        return Ok(Tls::Off);
    };
    set_url(status, "https", mapping);
    let conditions = &mut status.conditions;
    conditions.mark(CERTIFICATE_PROVISIONED, Condition::TRUE);
    Ok(Tls::Ready { secret_name })
}

fn await_certificate(
    mapping: &DomainMapping,
    issued: &Certificate,
    settings: &Settings,
    status: &mut Status<DomainMappingStatus>,
) {
    if settings.network.http_protocol == HttpProtocol::Enabled {
        set_url(status, "http", mapping);
        let conditions = &mut status.conditions;
        conditions.mark(CERTIFICATE_PROVISIONED, HTTP_DOWNGRADE);
    } else {
        set_url(status, "https", mapping);
        certificate::mark_waiting(issued, &mut status.conditions);
    }
}

fn host_certificate(mapping: &DomainMapping, settings: &Settings) -> Certificate {
    let request = Request {
        name: names::child(mapping.name(), ""),
        owner_label: keys::MAPPING_UID,
        certificate_type: certificate_type::EXTERNAL,
        class: &settings.network.certificate_class,
        hosts: vec![mapping.name().clone()],
        domain: mapping.name(),
    };
    certificate(mapping, request)
}

fn set_url(status: &mut DomainMappingStatus, scheme: &str, mapping: &DomainMapping) {
    let url = Text::from(format!("{scheme}://{}", mapping.name()));
    status.address = Some(Address { url: url.clone() });
    status.url = Some(url);
}
