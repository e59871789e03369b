//! One input, made ready for a worker and for a cache key.

use std::path::{self, Path, PathBuf};

use ukforge_engine::{Hash, header_input};
use ukforge_llvm::job;

use crate::{Error, Input, input::Language, paths, settings::Settings};

pub(crate) struct PreparedInput<'a> {
    pub(crate) input: &'a Input,
    /// Where clang runs.
    pub(crate) directory: PathBuf,
    /// The user's flags, as they read from there.
    pub(crate) flags: Vec<String>,
    /// The source, as seen from there.
    path: PathBuf,
    /// How the user would get there, unless it is the working folder.
    prefix: Option<&'a Path>,
    pub(crate) content: Vec<u8>,
    hash: Hash,
    /// Its place in the link, if symbols have to keep their names when the source is edited.
    pub(crate) position: Option<usize>,
}

impl<'a> PreparedInput<'a> {
    pub(crate) fn new(
        input: &'a Input,
        settings: &Settings,
        working: &Path,
    ) -> Result<Self, Error> {
        input.check().map_err(|problem| Error::Usage { input: input.name(), problem })?;
        let content = input.content()?;
        let working = working.to_owned();
        let prefix = input
            .path
            .parent()
            .filter(|parent| input.bytes.is_none() && !parent.as_os_str().is_empty());
        let folder =
            prefix.map_or_else(|| Some(working.clone()), |prefix| prefix.canonicalize().ok());
        let moved = folder.and_then(|folder| {
            Some((paths::rebase(&settings.clang_flags, &working, &folder)?, folder))
        });
        let file_name = PathBuf::from(input.path.file_name().unwrap_or("source".as_ref()));
        let (directory, flags, path, prefix) = match moved {
            Some((flags, folder)) => (folder, flags, file_name, prefix),
            None if input.bytes.is_some() => {
                (working, settings.clang_flags.clone(), file_name, None)
            }
            None => {
                // The path starts at the process's working folder, which `working` need not be.
                let absolute = path::absolute(&input.path).ok();
                let path = absolute.filter(|path| *path != working.join(&input.path));
                (working, settings.clang_flags.clone(), path.unwrap_or(input.path.clone()), None)
            }
        };
        Ok(Self {
            input,
            directory,
            flags,
            path,
            prefix,
            hash: Hash::of(&content),
            content,
            position: None,
        })
    }

    /// What the key needs to know of this input, besides the flags.
    pub(crate) fn key_inputs(&self) -> Vec<(String, String)> {
        let (Input { language, bytes, headers, name_expressions, .. }, name) =
            (self.input, self.input.file_name());
        let place = if bytes.is_some() { "memory".into() } else { self.path.display().to_string() };
        let own = [
            (format!("`{name}`"), self.hash.to_string()),
            (format!("the language of `{name}`"), format!("{language:?}")),
            (format!("the place of `{name}`"), place),
            (format!("the list of name expressions for `{name}`"), name_expressions.join("\n")),
        ];
        own.into_iter().chain(headers.iter().map(header_input)).collect()
    }

    /// `arguments` are those that ukforge adds. Without `searches_working_folder`, a source from
    /// memory has nothing beside it.
    pub(crate) fn source(
        &self,
        mut arguments: Vec<String>,
        searches_working_folder: bool,
    ) -> job::Source {
        if self.input.language == Language::Hip {
            // Clang would derive this from paths. It only has to differ between the inputs of a link.
            let parts = self.key_inputs().into_iter().flat_map(|(label, value)| [label, value]);
            let id = match self.position {
                Some(position) => Hash::of_parts([position.to_string()]),
                None => Hash::of_parts(parts.chain(self.flags.clone())),
            };
            arguments.push(format!("-cuid={id}"));
        }
        let in_memory = self.input.bytes.is_some() || !self.input.name_expressions.is_empty();
        let mut path = self.path.clone();
        if in_memory {
            let beside = self.path.parent().filter(|parent| !parent.as_os_str().is_empty());
            if searches_working_folder || self.input.bytes.is_none() {
                arguments.push(format!("-iquote{}", beside.unwrap_or(".".as_ref()).display()));
            }
            path = self.input.file_name().into();
        }
        arguments.extend(self.flags.iter().cloned());
        let text =
            in_memory.then(|| [&self.content[..], self.name_variables().as_bytes()].concat());
        job::Source {
            directory: self.directory.clone(),
            path,
            text,
            headers: self.input.headers.clone(),
            arguments,
        }
    }

    /// Whether clang, reading the file for itself, saw what the key was made from.
    pub(crate) fn is_unchanged(&self) -> bool {
        self.input.bytes.is_some() || Hash::of_file(&self.input.path) == Some(self.hash)
    }

    pub(crate) fn translate_log(&self, log: &str) -> String {
        self.prefix.map_or_else(|| log.to_owned(), |prefix| paths::translate_log(log, prefix))
    }

    /// Source that stores each name expression's value, for the worker to read back.
    fn name_variables(&self) -> String {
        let define = |(index, expression): (usize, &String)| {
            let definition = format!("auto {} = ({expression});", job::name_variable(index));
            let definition = match self.input.language {
                Language::Hip => format!("extern \"C\" {{ __attribute__((device)) {definition} }}"),
                _ => definition,
            };
            // Two line breaks, in case the source ends in a backslash. Warnings are for users' code.
            format!("\n\n# 1 \"name expression\" 3\n{definition}\n")
        };
        self.input.name_expressions.iter().enumerate().map(define).collect()
    }
}
