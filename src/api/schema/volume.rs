//! A volume.

use super::common::LABEL_SELECTOR;
use super::container::{CONTAINER_RESOURCE, POD_FIELD};
use super::{METADATA, STRING_MAP, STRINGS};
use crate::kube::schema::Shape::{
    self, Bool, Int32, Int64, List, Map, Open, Quantity, Str, Struct,
};
use crate::kube::schema::{Member, always, defaulted, field, optional, unsupported};

const THROUGH_A_CLAIM: &str = "mount it through a `persistentVolumeClaim`";

pub(super) const VOLUME: Shape = Struct(&[
    always("name", Str),
    optional(
        "configMap",
        Struct(&[defaulted("name", ""), ITEMS, DEFAULT_MODE, OPTIONAL]),
    ),
    optional(
        "secret",
        Struct(&[field("secretName", Str), ITEMS, DEFAULT_MODE, OPTIONAL]),
    ),
    optional(
        "projected",
        Struct(&[optional("sources", List(&PROJECTION)), DEFAULT_MODE]),
    ),
    optional(
        "emptyDir",
        Open(&Struct(&[
            field("medium", Str),
            optional("sizeLimit", Quantity),
        ])),
    ),
    optional(
        "persistentVolumeClaim",
        Open(&Struct(&[
            always("claimName", Str),
            field("readOnly", Bool),
        ])),
    ),
    optional(
        "hostPath",
        Open(&Struct(&[always("path", Str), optional("type", Str)])),
    ),
    optional(
        "image",
        Open(&Struct(&[
            field("reference", Str),
            field("pullPolicy", Str),
        ])),
    ),
    optional("csi", Open(&CSI)),
    optional(
        "ephemeral",
        Open(&Struct(&[optional("volumeClaimTemplate", CLAIM_TEMPLATE)])),
    ),
    unsupported("downwardAPI", "list it under `projected.sources`"),
    unsupported("nfs", THROUGH_A_CLAIM),
    unsupported("iscsi", THROUGH_A_CLAIM),
    unsupported("cephfs", THROUGH_A_CLAIM),
    unsupported("azureFile", THROUGH_A_CLAIM),
]);

const OPTIONAL: Member = optional("optional", Bool);
const DEFAULT_MODE: Member = optional("defaultMode", Int32);
const ITEMS: Member = field(
    "items",
    List(&Struct(&[
        always("key", Str),
        always("path", Str),
        optional("mode", Int32),
    ])),
);

const PROJECTED_OBJECT: Shape = Struct(&[defaulted("name", ""), ITEMS, OPTIONAL]);

const DOWNWARD_FILE: Shape = Struct(&[
    always("path", Str),
    optional("fieldRef", POD_FIELD),
    optional("resourceFieldRef", CONTAINER_RESOURCE),
    optional("mode", Int32),
]);

const PROJECTION: Shape = Struct(&[
    optional("configMap", PROJECTED_OBJECT),
    optional("secret", PROJECTED_OBJECT),
    optional(
        "downwardAPI",
        Struct(&[field("items", List(&DOWNWARD_FILE))]),
    ),
    optional(
        "serviceAccountToken",
        Struct(&[
            field("audience", Str),
            optional("expirationSeconds", Int64),
            always("path", Str),
        ]),
    ),
]);

const CSI: Shape = Struct(&[
    always("driver", Str),
    optional("readOnly", Bool),
    optional("fsType", Str),
    field("volumeAttributes", STRING_MAP),
    optional("nodePublishSecretRef", Struct(&[field("name", Str)])),
]);

const DATA_SOURCE: Shape = Struct(&[
    always("apiGroup", Shape::Any),
    always("kind", Str),
    always("name", Str),
    optional("namespace", Str),
]);

const CLAIM_TEMPLATE: Shape = Struct(&[
    always("metadata", METADATA),
    always(
        "spec",
        Struct(&[
            field("accessModes", STRINGS),
            optional("selector", LABEL_SELECTOR),
            always(
                "resources",
                Struct(&[
                    field("limits", Map(&Quantity)),
                    field("requests", Map(&Quantity)),
                ]),
            ),
            field("volumeName", Str),
            optional("storageClassName", Str),
            optional("volumeMode", Str),
            optional("dataSource", DATA_SOURCE),
            optional("dataSourceRef", DATA_SOURCE),
            optional("volumeAttributesClassName", Str),
        ]),
    ),
]);
