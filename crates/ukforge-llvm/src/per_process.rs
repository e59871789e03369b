//! A global value that a child of `fork` does not share with its parent.

use std::process;

use once_cell::race::OnceBox;

/// Each process gets a new `T`. A lock in the parent's may be held by a thread that the child does
/// not have, so finding the value takes no lock either.
#[derive(Debug)]
pub struct PerProcess<T>(OnceBox<Generation<T>>);

#[derive(Debug)]
struct Generation<T> {
    process: u32,
    value: T,
    descendants: PerProcess<T>,
}

impl<T: Default> PerProcess<T> {
    /// No value is made until it is needed.
    #[expect(clippy::new_without_default, reason = "it is for statics, which need a `const fn`")]
    pub const fn new() -> Self {
        Self(OnceBox::new())
    }

    /// This process's value.
    pub fn get(&self) -> &T {
        let process = process::id();
        let new =
            || Box::new(Generation { process, value: T::default(), descendants: Self::new() });
        let generation = self.0.get_or_init(new);
        if generation.process == process { &generation.value } else { generation.descendants.get() }
    }
}
