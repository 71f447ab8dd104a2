//! Much of a child is the same for every Revision. Such a part is encoded once, and all the children share the result.

use std::cell::RefCell;

use k8s_openapi::api::core::v1::ServicePort;

use crate::api::revision::Protocol;
use crate::value::Value;

/// The last input, and the value that was made of it.
#[derive(Default)]
pub(super) struct Last<T>(RefCell<Option<(T, Value)>>);

impl<T: PartialEq> Last<T> {
    /// Calls `make` only if `input` differs from the last one.
    pub(crate) fn reuse_or(&self, input: T, make: impl FnOnce(&T) -> Value) -> Value {
        let mut last = self.0.borrow_mut();
        last.take_if(|(earlier, _)| *earlier != input);
        let (_, value) = last.get_or_insert_with(|| {
            let value = make(&input);
            (input, value)
        });
        value.clone()
    }
}

/// A variable of the queue-proxy: its name, and its value or else the path of a field of the pod.
pub(super) type Variable = (&'static str, Value, Option<&'static str>);

#[derive(Default)]
pub(crate) struct Parts {
    pub(super) timestamp: Last<i64>,
    pub(super) queue_proxy: Last<Protocol>,
    /// By their position in the queue-proxy's `env`.
    pub(super) variables: RefCell<Vec<Last<Variable>>>,
    /// Of the private Service, and of the public one.
    pub(super) ports: [Last<Option<Vec<ServicePort>>>; 2],
}
