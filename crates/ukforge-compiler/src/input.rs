//! What is compiled.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::Error;

/// A caller's kernel: C23, textual LLVM IR or bitcode.
#[derive(Clone, Debug)]
pub struct Input {
    pub(crate) path: PathBuf,
    pub(crate) content: Content,
}

#[derive(Clone, Debug)]
pub(crate) enum Content {
    /// Clang reads the file itself, so that it finds the headers beside it.
    CFile,
    C(Vec<u8>),
    Ir(Vec<u8>),
}

impl Input {
    /// A `.c`, `.ll` or `.bc` file.
    pub fn file(path: impl Into<PathBuf>) -> Result<Self, Error> {
        let path = path.into();
        let bytes = fs::read(&path).map_err(|cause| Error::Io { path: path.clone(), cause })?;
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        match extension.to_str() {
            Some("c") => Ok(Self { path, content: Content::CFile }),
            Some("ll" | "bc") => Ok(Self::ir(path, bytes)),
            _ => Err(Error::Usage {
                input: path.display().to_string(),
                problem: "cannot tell its language; give it the extension .c, .ll or .bc".into(),
            }),
        }
    }

    /// C23 source. `name` is for messages. Headers are looked for from the working folder.
    pub fn c(name: impl Into<PathBuf>, text: impl Into<Vec<u8>>) -> Self {
        Self { path: name.into(), content: Content::C(text.into()) }
    }

    /// LLVM bitcode or textual IR. `name` is for messages.
    pub fn ir(name: impl Into<PathBuf>, bytes: impl Into<Vec<u8>>) -> Self {
        let mut bytes = bytes.into();
        // Clang skips a byte order mark, and LLVM's parser does not.
        if bytes.starts_with(b"\xef\xbb\xbf") {
            bytes.drain(..3);
        }
        Self { path: name.into(), content: Content::Ir(bytes) }
    }

    pub(crate) fn name(&self) -> String {
        self.path.display().to_string()
    }

    /// The name without its folder, which must not reach the output.
    pub(crate) fn file_name(&self) -> String {
        Path::new(self.path.file_name().unwrap_or_default()).display().to_string()
    }
}
