//! The parts that all keys have.

use ukforge_cache::Key;
use ukforge_llvm::job::{Header, NamedModule};
use ukforge_toc::Target;

use crate::Hash;

/// A key with no toolchain and no content yet. `own_arguments` are those that ukforge adds.
pub fn key_for(target: Target, name: &str, options: Vec<String>, own_arguments: &[String]) -> Key {
    // The wave size is among the arguments, but IR input has none.
    let own = Hash::of_parts(own_arguments.iter().chain([&target.wave_size().to_string()]));
    let inputs = vec![("the language or the wave size".into(), own.to_string())];
    Key { toolchain: String::new(), device: target.to_string(), name: name.into(), options, inputs }
}

/// A header in memory, as an input of a key.
pub fn header_input(header: &Header) -> (String, String) {
    (format!("the header `{}`", header.name.display()), Hash::of(&header.text).to_string())
}

/// The hash of some device libraries, and of the constants that go with them.
pub fn libraries_hash(libraries: &[NamedModule]) -> Hash {
    Hash::of_parts(libraries.iter().map(|library| Hash::of(&library.bytes).0))
}
