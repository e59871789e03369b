//! What this process's environment says: its variables, the user's folders, and `PATH`.

use std::{
    env,
    ffi::OsStr,
    fs, io,
    os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt},
    path::{self, PathBuf},
    process::{Command, Stdio},
};

use nix::unistd::geteuid;
use tempfile::TempDir;

/// A new temporary folder. Its path is canonical, so it also holds in another working folder.
pub fn temp_dir() -> io::Result<TempDir> {
    let parent = temp_root();
    parent.canonicalize().and_then(|real| TempDir::with_prefix_in("ukforge-", real)).map_err(|e| {
        let message = format!(
            "cannot make a temporary folder in {} ({}); set TMPDIR to a folder that can be written",
            parent.display(),
            e.kind()
        );
        io::Error::new(e.kind(), message)
    })
}

/// A lasting folder below the temporary one, unless anyone but this user could enter it.
pub fn private_temp_folder(name: &str) -> Option<PathBuf> {
    let user = geteuid().as_raw();
    let folder = path::absolute(temp_root()).ok()?.join(format!("{name}-{user}"));
    let _ = fs::DirBuilder::new().mode(0o700).create(&folder);
    let found = folder.symlink_metadata().ok()?;
    (found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0).then_some(folder)
}

/// A `TMPDIR` with a `=` is passed over, since clang's `-ffile-prefix-map` could not keep it out of
/// the output.
pub(crate) fn temp_root() -> PathBuf {
    let is_mappable = |folder: &PathBuf| !folder.as_os_str().as_encoded_bytes().contains(&b'=');
    variable("TMPDIR").filter(is_mappable).unwrap_or("/tmp".into())
}

/// An empty variable counts as unset, as it does for other tools.
pub(crate) fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The folder that an XDG variable names, or its default. The specification ignores relative paths.
pub fn user_folder(name: &str, below_home: &str) -> Option<PathBuf> {
    let default = env::home_dir().map(|home| home.join(below_home));
    variable(name).into_iter().chain(default).find(|path| path.is_absolute())
}

/// The program with this path, or with this name on `PATH`.
pub(crate) fn find_program(name: impl AsRef<OsStr>) -> Option<PathBuf> {
    let name = name.as_ref();
    let is_program = |path: &PathBuf| {
        fs::metadata(path)
            .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    let found = if name.as_encoded_bytes().contains(&b'/') {
        Some(PathBuf::from(name)).filter(is_program)
    } else {
        env::split_paths(&env::var_os("PATH")?).map(|dir| dir.join(name)).find(is_program)
    };
    path::absolute(found?).ok()
}

/// What `command` prints to its standard output.
pub(crate) fn output_of(command: &mut Command) -> Option<String> {
    String::from_utf8(command.stdin(Stdio::null()).output().ok()?.stdout).ok()
}
