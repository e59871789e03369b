//! Plays a request to the real hipRTC, and copies its answers.

use std::{
    ffi::{CString, c_char, c_int, c_uint, c_void},
    path::Path,
    ptr, slice,
};

use libloading::Library;

use super::{
    copy_text,
    link::{OPT_LEVEL, WORD_COUNT, WORDS},
};
use crate::{
    link::{LinkInput, LinkOptions},
    options::is_relocatable,
    program::{Compiled, Request},
    status::{Result, Status},
};

type Handle = *mut c_void;
type Text = *const c_char;
type Values = *const *const c_void;
type GetSize = unsafe extern "C" fn(Handle, &mut usize) -> Status;
type Get = unsafe extern "C" fn(Handle, *mut u8) -> Status;

macro_rules! functions {
    ($($field:ident = $symbol:literal: fn($($parameter:ty),*);)*) => {
        /// The functions of `hiprtc.h`, in a library that stays loaded.
        pub(crate) struct RealLibrary {
            $($field: unsafe extern "C" fn($($parameter),*) -> Status,)*
            _library: Library,
        }

        impl RealLibrary {
            fn bind(library: Library) -> std::result::Result<Self, libloading::Error> {
                // SAFETY: each has its type from `hiprtc.h`, and is kept together with the library.
                unsafe { Ok(Self { $($field: *library.get($symbol)?,)* _library: library }) }
            }
        }
    };
}

functions! {
    create = b"hiprtcCreateProgram": fn(&mut Handle, Text, Text, c_int, *const Text, *const Text);
    destroy = b"hiprtcDestroyProgram": fn(&mut Handle);
    add_expression = b"hiprtcAddNameExpression": fn(Handle, Text);
    compile = b"hiprtcCompileProgram": fn(Handle, c_int, *const Text);
    get_symbol = b"hiprtcGetLoweredName": fn(Handle, Text, &mut Text);
    get_code_size = b"hiprtcGetCodeSize": fn(Handle, &mut usize);
    get_code = b"hiprtcGetCode": fn(Handle, *mut u8);
    get_bitcode_size = b"hiprtcGetBitcodeSize": fn(Handle, &mut usize);
    get_bitcode = b"hiprtcGetBitcode": fn(Handle, *mut u8);
    get_log_size = b"hiprtcGetProgramLogSize": fn(Handle, &mut usize);
    get_log = b"hiprtcGetProgramLog": fn(Handle, *mut u8);
    create_link = b"hiprtcLinkCreate": fn(c_uint, *const c_int, Values, &mut Handle);
    add_to_link = b"hiprtcLinkAddData": fn(Handle, c_int, *const u8, usize, Text, c_uint, *const c_int, Values);
    complete_link = b"hiprtcLinkComplete": fn(Handle, &mut *const u8, &mut usize);
    destroy_link = b"hiprtcLinkDestroy": fn(Handle);
}

impl RealLibrary {
    pub(crate) fn load(path: &Path) -> std::result::Result<Self, String> {
        // SAFETY: the program would have loaded it itself, and the symbol is only looked up.
        let library = unsafe {
            let library = Library::new(path).map_err(|error| error.to_string())?;
            if library.get::<*const c_void>(b"ukforge_hiprtc_version").is_ok() {
                return Err(format!("{} is another copy of this library", path.display()));
            }
            library
        };
        Self::bind(library).map_err(|error| error.to_string())
    }

    pub(crate) fn compile(&self, request: &Request) -> Compiled {
        let Request { source, name, headers, expressions, options } = request;
        let (bytes, log, symbols) = Default::default();
        let mut compiled = Compiled { status: Status::SUCCESS, bytes, log, symbols };
        let name = name.as_ref().map_or(ptr::null(), |name| name.as_ptr());
        let (names, texts): (Vec<_>, Vec<_>) =
            headers.iter().map(|(name, text)| (name.as_ptr(), text.as_ptr())).unzip();
        let (words, mut program) = (pointers(options), ptr::null_mut());
        // SAFETY: each text and list outlives the calls and has the length that is passed with it.
        // The program is used between its creation and its end, and the symbols are copied by then.
        unsafe {
            let count = names.len() as c_int;
            compiled.status = (self.create)(
                &mut program,
                source.as_ptr(),
                name,
                count,
                texts.as_ptr(),
                names.as_ptr(),
            );
            if compiled.status != Status::SUCCESS {
                return compiled;
            }
            for expression in expressions {
                (self.add_expression)(program, expression.as_ptr());
            }
            compiled.status = (self.compile)(program, words.len() as c_int, words.as_ptr());
            compiled.log = copy_part(program, self.get_log_size, self.get_log);
            compiled.bytes = match is_relocatable(options) {
                true => copy_part(program, self.get_bitcode_size, self.get_bitcode),
                false => copy_part(program, self.get_code_size, self.get_code),
            };
            for expression in expressions {
                let mut symbol = ptr::null();
                (self.get_symbol)(program, expression.as_ptr(), &mut symbol);
                compiled
                    .symbols
                    .extend(copy_text(symbol).map(|symbol| (expression.clone(), symbol)));
            }
            (self.destroy)(&mut program);
        }
        compiled
    }

    pub(crate) fn link(&self, options: &LinkOptions, inputs: &[LinkInput]) -> Result<Vec<u8>> {
        let words = pointers(&options.words);
        let number = |kind, value: usize| (kind, ptr::without_provenance(value));
        let mut settings = vec![(WORDS, words.as_ptr().cast()), number(WORD_COUNT, words.len())];
        settings.extend(options.opt_level.map(|level| number(OPT_LEVEL, level as usize)));
        let (kinds, values): (Vec<c_int>, Vec<*const c_void>) = settings.into_iter().unzip();
        let (mut link, mut start, mut size) = (ptr::null_mut(), ptr::null(), 0);
        // SAFETY: each list outlives the link and has the length that is passed with it. The result
        // has the size that the library gives, and is copied before the link ends.
        unsafe {
            (self.create_link)(kinds.len() as c_uint, kinds.as_ptr(), values.as_ptr(), &mut link)
                .into_result()?;
            let add = |(index, LinkInput { kind, bytes }): (usize, &LinkInput)| {
                let name = CString::new(format!("input{index}")).unwrap_or_default();
                let (name, none) = (name.as_ptr(), ptr::null());
                (self.add_to_link)(
                    link,
                    *kind,
                    bytes.as_ptr(),
                    bytes.len(),
                    name,
                    0,
                    none,
                    none.cast(),
                )
                .into_result()
            };
            let code = (inputs.iter().enumerate().try_for_each(add).or(Err(Status::LINKING)))
                .and_then(|()| (self.complete_link)(link, &mut start, &mut size).into_result())
                .map(|()| {
                    if start.is_null() {
                        Vec::new()
                    } else {
                        slice::from_raw_parts(start, size).to_vec()
                    }
                });
            (self.destroy_link)(link);
            code
        }
    }
}

fn pointers(texts: &[CString]) -> Vec<Text> {
    texts.iter().map(|text| text.as_ptr()).collect()
}

/// # Safety
///
/// `program` is alive, and the functions are a pair from its library.
unsafe fn copy_part(program: Handle, get_size: GetSize, get: Get) -> Vec<u8> {
    let mut size = 0;
    // SAFETY: there is room for the size that the library gives, and for a NUL after it.
    unsafe {
        get_size(program, &mut size);
        let mut bytes = vec![0; size + 1];
        get(program, bytes.as_mut_ptr());
        bytes.truncate(size);
        bytes
    }
}
