//! hipRTC's result codes.

use std::ffi::{CStr, c_int};

/// A `hiprtcResult`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Status(c_int);

pub(crate) type Result<T = ()> = std::result::Result<T, Status>;

impl Status {
    pub(crate) const SUCCESS: Self = Self(0);
    pub(crate) const CREATION_FAILURE: Self = Self(2);
    pub(crate) const INVALID_INPUT: Self = Self(3);
    pub(crate) const INVALID_PROGRAM: Self = Self(4);
    pub(crate) const INVALID_OPTION: Self = Self(5);
    pub(crate) const COMPILATION: Self = Self(6);
    pub(crate) const NAME_EXPRESSION_NOT_VALID: Self = Self(10);
    pub(crate) const INTERNAL_ERROR: Self = Self(11);
    pub(crate) const LINKING: Self = Self(100);

    pub(crate) fn name(self) -> Option<&'static CStr> {
        Some(match self.0 {
            0 => c"HIPRTC_SUCCESS",
            1 => c"HIPRTC_ERROR_OUT_OF_MEMORY",
            2 => c"HIPRTC_ERROR_PROGRAM_CREATION_FAILURE",
            3 => c"HIPRTC_ERROR_INVALID_INPUT",
            4 => c"HIPRTC_ERROR_INVALID_PROGRAM",
            5 => c"HIPRTC_ERROR_INVALID_OPTION",
            6 => c"HIPRTC_ERROR_COMPILATION",
            7 => c"HIPRTC_ERROR_BUILTIN_OPERATION_FAILURE",
            8 => c"HIPRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION",
            9 => c"HIPRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION",
            10 => c"HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID",
            11 => c"HIPRTC_ERROR_INTERNAL_ERROR",
            100 => c"HIPRTC_ERROR_LINKING",
            _ => return None,
        })
    }

    pub(crate) fn into_result(self) -> Result {
        if self == Self::SUCCESS { Ok(()) } else { Err(self) }
    }
}
