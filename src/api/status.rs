//! What the statuses of all kinds have in common.

use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};

use super::codec::{Decode, DecodeError, Encode};
use super::conditions::Conditions;
use crate::value::{Value, omit_empty};

/// A status. The fields that only its kind has are reached through `Deref`, as in `status.url`.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Status<Fields> {
    /// None until a controller has looked at the object.
    pub observed_generation: Option<i64>,
    pub conditions: Conditions,
    fields: Fields,
}

/// For a status of which only the conditions are read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct NoFields {}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Common {
    observed_generation: Option<i64>,
    conditions: Conditions,
}

impl<Fields: Decode> Decode for Status<Fields> {
    fn decode(value: &Value) -> Result<Self, DecodeError> {
        let common = Common::decode(value)?;
        Ok(Self {
            observed_generation: common.observed_generation,
            conditions: common.conditions,
            fields: Fields::decode(value)?,
        })
    }
}

impl<Fields: Encode> Encode for Status<Fields> {
    fn encode(&self) -> Value {
        self.encode_with(self.conditions.encode())
    }
}

impl<Fields: Encode> Status<Fields> {
    /// For a caller that has the conditions encoded already.
    pub(crate) fn encode_with(&self, conditions: Value) -> Value {
        let status = self.fields.encode().map().with_all(&mut [
            ("conditions", omit_empty(conditions)),
            ("observedGeneration", self.observed_generation.into()),
        ]);
        status.into()
    }
}

impl<Fields> Deref for Status<Fields> {
    type Target = Fields;

    fn deref(&self) -> &Fields {
        &self.fields
    }
}

impl<Fields> DerefMut for Status<Fields> {
    fn deref_mut(&mut self) -> &mut Fields {
        &mut self.fields
    }
}
