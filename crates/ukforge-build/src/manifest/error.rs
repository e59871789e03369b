//! Errors that point at a line of the manifest.

use std::{fmt, ops::Range, path::Path};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

/// A mistake in `arch.toml`. It displays with the line that it is on.
#[derive(Clone, Debug)]
pub struct ManifestError {
    rendered: String,
    line: Option<usize>,
}

impl ManifestError {
    /// The line that is wrong, counted from 1, unless the file is wrong as a whole.
    pub fn line(&self) -> Option<usize> {
        self.line
    }

    pub(crate) fn general(path: &Path, message: &str) -> Self {
        Self { rendered: format!("{}: {message}", path.display()), line: None }
    }
}

impl fmt::Display for ManifestError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.rendered)
    }
}

impl std::error::Error for ManifestError {}

/// A mistake, before it is known which file it is in.
pub struct Problem {
    span: Range<usize>,
    message: String,
}

impl Problem {
    pub fn new(span: Range<usize>, message: impl Into<String>) -> Self {
        Self { span, message: message.into() }
    }

    pub fn in_file(self, path: &Path, text: &str) -> ManifestError {
        if self.span == (0..0) || text.get(self.span.clone()).is_none() {
            return ManifestError::general(path, &self.message);
        }
        let line = text[..self.span.start].matches('\n').count() + 1;
        let snippet = Snippet::source(text).path(path.to_string_lossy());
        let snippet = snippet.annotation(AnnotationKind::Primary.span(self.span));
        // The caller adds its own "error:".
        let report = Level::ERROR.no_name().primary_title(self.message).element(snippet);
        ManifestError { rendered: Renderer::plain().render(&[report]), line: Some(line) }
    }
}

impl From<toml::de::Error> for Problem {
    fn from(error: toml::de::Error) -> Self {
        Self::new(error.span().unwrap_or(0..0), error.message())
    }
}
