//! Keeps a source's folder out of its output and its cache key. Clang runs in that folder, on
//! relative paths, and its messages are translated back.

use std::path::{Component, Path, PathBuf};

const PATH_FLAGS: [&str; 7] =
    ["-I", "-iquote", "-isystem", "-idirafter", "--embed-dir=", "-include", "-imacros"];
/// These take no path, unless after a `=`.
const PLAIN_FLAGS: [&str; 8] = ["-O", "-W", "-f", "-g", "-m", "-w", "-std=", "-pedantic"];
/// With `-fcolor-diagnostics`, these come before a path.
const RESET: &str = "\x1b[0m";
const BOLD: &str = "\x1b[1m";

/// Rewrites `flags`, which are meant for `working`, so that they mean the same in `folder`. Gives
/// nothing if one of them may hold a path that it cannot see. Both folders are canonical.
pub(crate) fn rebase(flags: &[String], working: &Path, folder: &Path) -> Option<Vec<String>> {
    let (mut rebased, mut rest) = (Vec::new(), flags.iter());
    while let Some(flag) = rest.next() {
        let known = PATH_FLAGS
            .iter()
            .chain(&["-D", "-U"])
            .find_map(|name| Some((*name, flag.strip_prefix(name)?)));
        let Some((name, joined)) = known else {
            let may_be_path = flag.contains([',', '/'])
                || flag.split_once('=').is_some_and(|(_, value)| working.join(value).exists());
            if working != folder
                && (may_be_path || !PLAIN_FLAGS.iter().any(|plain| flag.starts_with(plain)))
            {
                return None;
            }
            rebased.push(flag.clone());
            continue;
        };
        let value = if joined.is_empty() { rest.next()? } else { joined };
        if !PATH_FLAGS.contains(&name) {
            rebased.push(format!("{name}{value}"));
            continue;
        }
        let path = working.join(value);
        // A forced include that is not there is looked for in the include folders.
        let is_header = matches!(name, "-include" | "-imacros");
        if value.starts_with('-') || (is_header && !path.is_file()) {
            return None;
        }
        // A header that is a link includes what is beside the link, not what is beside its target.
        let real = if is_header {
            path.parent()?.canonicalize().ok()?.join(path.file_name()?)
        } else {
            path.canonicalize().unwrap_or(path)
        };
        let path = relative(&real, working, folder);
        rebased.push(format!("{name}{}", path.to_str()?));
    }
    Some(rebased)
}

/// `path` as seen from `folder`, if the two seem to belong to one project and so to move together.
fn relative(path: &Path, working: &Path, folder: &Path) -> PathBuf {
    let shared = path.components().zip(folder.components()).take_while(|(a, b)| a == b).count();
    // The root and one folder below it, such as /usr or /home, hold more than a project.
    let is_near = shared > 2
        || (working.parent().is_some() && path.starts_with(working) && folder.starts_with(working));
    if !is_near {
        return path.to_owned();
    }
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    [Component::CurDir].into_iter().chain(up).chain(path.components().skip(shared)).collect()
}

/// Makes the paths in clang's messages start where the user's did, at `prefix`.
pub(crate) fn translate_log(log: &str, prefix: &Path) -> String {
    let translate = |line: &str| {
        let plain = line.trim_start_matches(RESET).trim_start_matches(BOLD);
        let start = line.len() - plain.trim_start_matches("In file included from ").len();
        let (file, rest) = line[start..].split_once(':')?;
        let path = prefix.join(file.strip_prefix("./").unwrap_or(file));
        (rest.starts_with(|c: char| c.is_ascii_digit()) && path.is_file())
            .then(|| format!("{}{}:{rest}", &line[..start], path.display()))
    };
    log.split_inclusive('\n').map(|line| translate(line).unwrap_or_else(|| line.into())).collect()
}
