//! One type for embedded and loaded data, so that both share one look-up.

use core::ops::Deref;

/// Like `Cow<'static, T>`, but it needs no allocator until the `alloc` feature is on.
pub(crate) enum Store<T: ?Sized + 'static> {
    Embedded(&'static T),
    #[cfg(feature = "alloc")]
    Shared(alloc::sync::Arc<T>),
}

impl<T: ?Sized> Clone for Store<T> {
    fn clone(&self) -> Self {
        match self {
            Self::Embedded(data) => Self::Embedded(data),
            #[cfg(feature = "alloc")]
            Self::Shared(data) => Self::Shared(data.clone()),
        }
    }
}

impl<T: ?Sized> Deref for Store<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        match self {
            Self::Embedded(data) => data,
            #[cfg(feature = "alloc")]
            Self::Shared(data) => data,
        }
    }
}
