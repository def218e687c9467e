//! Closures behind pointers, at the least cost in code. The library declares about a thousand.

use std::sync::Arc;

/// Declares a trait with one method, `call`, for the closures of one signature. A `dyn Fn` has three methods, so each
/// closure behind one is compiled a second time for `call_once`, which nothing would use.
macro_rules! callback {
    ($(#[$doc:meta])* $visibility:vis trait $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?) => {
        $(#[$doc])*
        $visibility trait $name: Send + Sync + 'static {
            fn call(&self, $($argument: $type),*) $(-> $result)?;
        }

        impl<F: Fn($($type),*) $(-> $result)? + Send + Sync + 'static> $name for F {
            fn call(&self, $($argument: $type),*) $(-> $result)? {
                self($($argument),*)
            }
        }
    };
}

pub(super) use callback;

/// `Arc::new`, out of line. The compiler then merges its copies for closures of one layout.
#[inline(never)]
pub(super) fn shared<T>(value: T) -> Arc<T> {
    Arc::new(value)
}
