//! A container.

use super::STRINGS;
use super::common::{NEVER, SECCOMP_PROFILE};
use crate::kube::schema::Shape::{
    self, Bool, Int32, Int64, IntOrStr, List, Map, Open, Quantity, Str, Struct,
};
use crate::kube::schema::{always, defaulted, field, optional, unsupported};

pub(super) const CONTAINER: Shape = Struct(&[
    always("name", Str),
    field("image", Str),
    field("env", List(&VARIABLE)),
    field("ports", List(&PORT)),
    always("resources", RESOURCES),
    optional("readinessProbe", PROBE),
    optional("livenessProbe", PROBE),
    optional("startupProbe", PROBE),
    field("command", STRINGS),
    field("args", STRINGS),
    field("workingDir", Str),
    field("envFrom", List(&VARIABLES_FROM)),
    field("volumeMounts", List(&MOUNT)),
    field("imagePullPolicy", Str),
    optional("securityContext", SECURITY_CONTEXT),
    field("terminationMessagePath", Str),
    field("terminationMessagePolicy", Str),
    unsupported(
        "lifecycle",
        "remove it; Knative sets its own hook, which drains requests. Handle SIGTERM to clean up",
    ),
    unsupported(
        "restartPolicy",
        "remove it; list a sidecar under `containers`",
    ),
    unsupported("resizePolicy", NEVER),
    unsupported("restartPolicyRules", NEVER),
    unsupported("stdin", NEVER),
    unsupported("stdinOnce", NEVER),
    unsupported("tty", NEVER),
    unsupported("volumeDevices", NEVER),
]);

const PORT: Shape = Struct(&[
    always("containerPort", Int32),
    field("name", Str),
    defaulted("protocol", "TCP"),
    unsupported("hostIP", NEVER),
    unsupported("hostPort", NEVER),
]);

const RESOURCES: Shape = Struct(&[
    field("limits", Map(&Quantity)),
    field("requests", Map(&Quantity)),
    unsupported("claims", NEVER),
]);

pub(super) const POD_FIELD: Shape = Struct(&[field("apiVersion", Str), always("fieldPath", Str)]);
pub(super) const CONTAINER_RESOURCE: Shape = Struct(&[
    field("containerName", Str),
    always("resource", Str),
    always("divisor", Quantity),
]);

const KEY_REFERENCE: Shape = Struct(&[
    defaulted("name", ""),
    always("key", Str),
    optional("optional", Bool),
]);

const VARIABLE: Shape = Struct(&[
    always("name", Str),
    field("value", Str),
    optional(
        "valueFrom",
        Struct(&[
            optional("configMapKeyRef", KEY_REFERENCE),
            optional("secretKeyRef", KEY_REFERENCE),
            optional("fieldRef", Open(&POD_FIELD)),
            optional("resourceFieldRef", Open(&CONTAINER_RESOURCE)),
            unsupported("fileKeyRef", NEVER),
        ]),
    ),
]);

const OBJECT_REFERENCE: Shape = Struct(&[defaulted("name", ""), optional("optional", Bool)]);

const VARIABLES_FROM: Shape = Struct(&[
    field("prefix", Str),
    optional("configMapRef", OBJECT_REFERENCE),
    optional("secretRef", OBJECT_REFERENCE),
]);

const MOUNT: Shape = Struct(&[
    always("name", Str),
    always("mountPath", Str),
    field("readOnly", Bool),
    field("subPath", Str),
    optional("mountPropagation", Str),
    unsupported("subPathExpr", "use `subPath`, which takes no variables"),
    unsupported("recursiveReadOnly", NEVER),
]);

const HTTP_GET: Shape = Struct(&[
    field("path", Str),
    always("port", IntOrStr),
    field("host", Str),
    field("scheme", Str),
    field(
        "httpHeaders",
        List(&Struct(&[always("name", Str), always("value", Str)])),
    ),
]);

const PROBE: Shape = Struct(&[
    optional("httpGet", HTTP_GET),
    optional(
        "tcpSocket",
        Struct(&[always("port", IntOrStr), field("host", Str)]),
    ),
    optional("exec", Struct(&[field("command", STRINGS)])),
    optional(
        "grpc",
        Struct(&[always("port", Int32), defaulted("service", "")]),
    ),
    field("initialDelaySeconds", Int32),
    field("timeoutSeconds", Int32),
    field("periodSeconds", Int32),
    field("successThreshold", Int32),
    field("failureThreshold", Int32),
    unsupported("terminationGracePeriodSeconds", NEVER),
]);

const SECURITY_CONTEXT: Shape = Struct(&[
    optional("allowPrivilegeEscalation", Bool),
    optional(
        "capabilities",
        Struct(&[field("add", STRINGS), field("drop", STRINGS)]),
    ),
    optional("privileged", Bool),
    optional("readOnlyRootFilesystem", Bool),
    optional("runAsUser", Int64),
    optional("runAsGroup", Int64),
    optional("runAsNonRoot", Bool),
    optional("seccompProfile", SECCOMP_PROFILE),
    unsupported("appArmorProfile", NEVER),
    unsupported("procMount", NEVER),
    unsupported("seLinuxOptions", NEVER),
    unsupported("windowsOptions", NEVER),
]);
