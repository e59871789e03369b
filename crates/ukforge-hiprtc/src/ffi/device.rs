//! Asks the HIP runtime which GPU the calling thread uses.

use std::ffi::{CStr, c_int};

use libloading::os::unix::{Library, RTLD_LAZY};
use nix::libc::{RTLD_NODELETE, RTLD_NOLOAD};

use crate::serve;

const SONAMES: [&str; 3] = ["libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6"];

/// `hipDeviceProp_tR0600`, whose layout is fixed from HIP 6 on.
#[repr(C, align(8))]
struct Properties {
    before: [u8; 1160],
    arch: [u8; 256],
    after: [u8; 56],
}

/// Its target id, such as `gfx942:sramecc+:xnack-`.
pub(crate) fn current_device() -> Result<String, String> {
    let fail = |cause: &str| format!("no `--offload-arch=` is given, and {cause}");
    let runtime = runtime().ok_or_else(|| fail("the HIP runtime cannot be loaded"))?;
    let mut properties = Properties { before: [0; _], arch: [0; _], after: [0; _] };
    // SAFETY: these are the functions' types in `hip_runtime_api.h`, and each writes one value.
    let succeeded = unsafe {
        let get_device = runtime.get::<unsafe extern "C" fn(&mut c_int) -> c_int>(b"hipGetDevice");
        let get_properties = runtime.get::<unsafe extern "C" fn(&mut Properties, c_int) -> c_int>(
            b"hipGetDevicePropertiesR0600",
        );
        let functions = get_device.ok().zip(get_properties.ok());
        let (get_device, get_properties) = functions.ok_or_else(|| fail("HIP is older than 6"))?;
        let mut device = 0;
        get_device(&mut device) == 0 && get_properties(&mut properties, device) == 0
    };
    let arch = CStr::from_bytes_until_nul(&properties.arch).ok().filter(|_| succeeded);
    Ok(arch.ok_or_else(|| fail("the HIP runtime finds no GPU"))?.to_string_lossy().into_owned())
}

/// One that is loaded comes first, since only that one knows the program's choice of device.
fn runtime() -> Option<Library> {
    let beside_hiprtc = serve::installed()
        .into_iter()
        .flat_map(|installed| SONAMES.map(|name| installed.library.with_file_name(name)));
    let loaded = SONAMES.into_iter().map(|name| (name.into(), RTLD_NOLOAD));
    let others = SONAMES.into_iter().map(Into::into).chain(beside_hiprtc).map(|name| (name, 0));
    loaded.chain(others).find_map(|(name, flags)| {
        // SAFETY: hipRTC loads the runtime too. It starts threads, so it is never unloaded.
        unsafe {
            Library::open(Some::<std::path::PathBuf>(name), RTLD_LAZY | RTLD_NODELETE | flags)
        }
        .ok()
    })
}
