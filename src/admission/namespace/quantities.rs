//! Reads the quantities of a LimitRange or a ResourceQuota, and adds quantities up.

use std::collections::BTreeMap;

use crate::diagnostic::{Code, Diagnostics, quote};
use crate::kube::quantity::{Format, Quantity};
use crate::kube::validation::rules::map;
use crate::value::Field;

/// Thousandths of a unit. No sum of a namespace's quantities overflows it.
pub(super) type Millis = i128;

pub(super) type Quantities = BTreeMap<String, Quantity>;

pub(super) const ONE: Millis = 1000;
const MEBIBYTE: Millis = ONE << 20;

pub(super) fn millis(quantity: &Quantity) -> Millis {
    quantity.millis().into()
}

/// A sum as people write it: `1050m`, `3` or `960Mi`.
pub(super) fn show(amount: Millis) -> Quantity {
    let format = if amount % MEBIBYTE == 0 {
        Format::Binary
    } else {
        Format::Decimal
    };
    Quantity::from_millis(amount.try_into().unwrap_or(i64::MAX), format)
}

/// A map from resources to quantities.
pub(super) fn read(list: Field, diagnostics: &mut Diagnostics) -> Quantities {
    map(
        list,
        "give each resource a quantity, as in `memory: 256Mi`",
        diagnostics,
    );
    let mut quantities = BTreeMap::new();
    for (resource, written) in list.entries() {
        match Quantity::of(&written) {
            // A Helm chart leaves the quantity empty when the value behind it is unset.
            None if !written.exists() => {}
            Some(quantity) if !quantity.is_negative() => {
                quantities.insert(resource.to_owned(), quantity.rounded_to_millis());
            }
            _ => {
                let message = format!("{} is not a quantity of zero or more", quote(resource));
                let help = "write it like `2`, `500m` or `256Mi`";
                diagnostics.error(Code::InvalidValue, written, message, help);
            }
        }
    }
    quantities
}
