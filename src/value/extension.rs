//! Values that a host defines.

use std::any::Any;
use std::fmt;

/// A value of type `ext`: a partition, a producer, or anything a host defines. `Display` gives its display text.
/// If that, or `to_json`, panics or returns an error, the step or the batch that asked for it fails.
///
/// ```
/// use std::{fmt, sync::Arc};
///
/// use dynadat::{Extension, Value};
///
/// #[derive(Debug)]
/// struct Tenant(u32);
///
/// impl fmt::Display for Tenant {
///     fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
///         write!(f, "tenant-{}", self.0)
///     }
/// }
///
/// impl Extension for Tenant {}
///
/// let mut kernel = dynadat::compile("extern tenant: ext\npath := \"/{tenant}/\"")?;
/// kernel.set_input("tenant", Value::Ext(Arc::new(Tenant(7))))?;
/// assert_eq!(kernel.pull("path")?, "/tenant-7/".into());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Extension: Any + fmt::Display + fmt::Debug + Send + Sync {
    /// Its JSON form. By default that is its display text, as a string.
    #[cfg(feature = "json")]
    fn to_json(&self) -> serde_json::Value {
        extension_text(self).into()
    }

    /// The bytes that budgets count for it, if that is more than 64. Its display text and its JSON text should be no
    /// more than six times as long.
    fn counted_bytes(&self) -> usize {
        0
    }
}

/// Appends a host's display text. An error would leave it cut short, so it unwinds as a panic does, which fails the step.
/// Where nothing can unwind, the text stays as it is.
pub(super) fn write_extension(extension: &(impl Extension + ?Sized), out: &mut String) {
    if fmt::Write::write_fmt(out, format_args!("{extension}")).is_err() && cfg!(panic = "unwind") {
        std::panic::resume_unwind(Box::new("the `Display` of an extension value returned an error"));
    }
}

pub(super) fn extension_text(extension: &(impl Extension + ?Sized)) -> String {
    let mut text = String::new();
    write_extension(extension, &mut text);
    text
}

impl dyn Extension {
    /// The value as its own type, if that is `T`.
    pub fn downcast_ref<T: Extension>(&self) -> Option<&T> {
        (self as &dyn Any).downcast_ref()
    }
}
