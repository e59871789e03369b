//! What code is built for.

use std::{
    ffi::{CString, c_char},
    mem::MaybeUninit,
};

use ukforge_toc::WaveSize;

use crate::{
    error::Error,
    ffi::{Text, c_string, create, or_null},
};

/// An arch, its features and a wave size.
pub(crate) struct Target {
    pub(crate) inner: ukforge_toc::Target,
    id: CString,
}

impl From<ukforge_toc::Target> for Target {
    fn from(inner: ukforge_toc::Target) -> Self {
        Self { inner, id: c_string(inner) }
    }
}

/// Parses an arch, a target id or a product, such as "gfx942", "gfx942:xnack-" or "MI300X".
/// `wave_size` is 32, 64, or 0 for the arch's default.
#[unsafe(no_mangle)]
extern "C" fn ukforge_target_new(
    id: Text<'_>,
    wave_size: u32,
    out: Option<&mut MaybeUninit<Option<Box<Target>>>>,
) -> Option<Box<Error>> {
    create(out, || {
        let id = id.required("id")?;
        let invalid = |cause| Error::argument(format!("target `{id}`: {cause}"));
        let target: ukforge_toc::Target = id.parse().map_err(invalid)?;
        match WaveSize::from_lanes(wave_size) {
            Some(size) => Ok(target.with_wave_size(size).map_err(invalid)?.into()),
            None if wave_size == 0 => Ok(target.into()),
            None => Err(Error::argument(format!("`wave_size` is {wave_size}; give 32, 64 or 0"))),
        }
    })
}

/// The canonical target id, such as "gfx942:xnack-".
#[unsafe(no_mangle)]
extern "C" fn ukforge_target_id(target: Option<&Target>) -> *const c_char {
    or_null(target.map(|target| &target.id))
}

/// 32 or 64.
#[unsafe(no_mangle)]
extern "C" fn ukforge_target_wave_size(target: Option<&Target>) -> u32 {
    target.map_or(0, |target| target.inner.wave_size().lanes())
}

/// Frees a target that ukforge_target_new made.
#[unsafe(no_mangle)]
extern "C" fn ukforge_target_free(target: Option<Box<Target>>) {
    drop(target);
}
