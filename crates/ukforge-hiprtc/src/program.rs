//! What an `hiprtcProgram` stands for.

use std::{
    ffi::{CStr, CString, OsStr},
    os::unix::ffi::OsStrExt,
};

use ukforge_compiler::{CacheStatus, Input};
use ukforge_toc::Target;

use crate::{
    options::{is_relocatable, translate},
    serve::{self, Refusal, answer},
    status::{Result, Status},
};

/// All that the caller has said of a compilation.
#[derive(Clone, Default)]
pub(crate) struct Request {
    pub(crate) source: CString,
    pub(crate) name: Option<CString>,
    /// The name of each, and its text.
    pub(crate) headers: Vec<(CString, CString)>,
    pub(crate) expressions: Vec<CString>,
    pub(crate) options: Vec<CString>,
}

/// What a compilation gave.
pub(crate) struct Compiled {
    pub(crate) status: Status,
    /// The code object, or with `-fgpu-rdc` the bitcode.
    pub(crate) bytes: Vec<u8>,
    pub(crate) log: Vec<u8>,
    /// Each name expression that has a symbol, and that symbol.
    pub(crate) symbols: Vec<(CString, CString)>,
}

#[derive(Default)]
pub(crate) struct Program {
    request: Request,
    pub(crate) code: Vec<u8>,
    bitcode: Vec<u8>,
    pub(crate) log: Vec<u8>,
    /// Those of earlier compilations stay, since the caller may still point at them.
    symbols: Vec<(CString, CString)>,
}

impl Program {
    pub(crate) fn new(request: Request) -> Result<Self> {
        let is_empty = |(name, text): &(CString, CString)| name.is_empty() || text.is_empty();
        if request.source.is_empty() || request.headers.iter().any(is_empty) {
            return Err(Status::INVALID_INPUT);
        }
        Ok(Self { request, ..Self::default() })
    }

    pub(crate) fn add_expression(&mut self, expression: &CStr) -> Result {
        if expression.is_empty() {
            return Err(Status::INVALID_INPUT);
        }
        self.request.expressions.push(expression.into());
        Ok(())
    }

    pub(crate) fn compile(&mut self, options: Vec<CString>) -> Result {
        self.request.options = options;
        let request = &self.request;
        let name = request.file_name().to_string_lossy();
        let compiled = answer(&name, || request.serve(), |real| real.compile(request));
        let Compiled { status, bytes, log, symbols } = compiled.unwrap_or_else(|log| {
            let (bytes, symbols) = Default::default();
            Compiled { status: Status::COMPILATION, bytes, log: log.into(), symbols }
        });
        self.log.extend(log);
        status.into_result()?;
        self.symbols.extend(symbols);
        *(if is_relocatable(&request.options) { &mut self.bitcode } else { &mut self.code }) =
            bytes;
        Ok(())
    }

    pub(crate) fn bitcode(&self) -> Result<&[u8]> {
        let has_some = is_relocatable(&self.request.options) && !self.bitcode.is_empty();
        has_some.then_some(&self.bitcode[..]).ok_or(Status::INVALID_PROGRAM)
    }

    pub(crate) fn symbol(&self, expression: &CStr) -> Result<&CStr> {
        let found = self.symbols.iter().rfind(|(own, _)| entity(own) == entity(expression));
        Ok(&found.ok_or(Status::NAME_EXPRESSION_NOT_VALID)?.1)
    }
}

impl Request {
    fn file_name(&self) -> &OsStr {
        let name = self.name.as_deref().filter(|name| !name.is_empty());
        OsStr::from_bytes(name.unwrap_or(c"CompileSource").to_bytes())
    }

    fn serve(&self) -> std::result::Result<(Target, CacheStatus, Compiled), Refusal> {
        let (target, options) = translate(&self.options)?;
        let mut input = Input::hip(self.file_name(), self.source.as_bytes());
        for (name, text) in &self.headers {
            input = input.header(OsStr::from_bytes(name.as_bytes()), text.as_bytes());
        }
        for expression in &self.expressions {
            input =
                input.name_expression(format!("&{}", String::from_utf8_lossy(entity(expression))));
        }
        let output = serve::compile(&[input], options)?;
        if is_relocatable(&self.options) {
            serve::origins().insert(blake3::hash(&output.bytes), self.clone());
        }
        let symbols = output.lowered_names.into_iter().flat_map(|(_, symbol)| CString::new(symbol));
        // A source with no kernel is nothing unusual to hipRTC.
        let log = output
            .log
            .split_inclusive('\n')
            .filter(|line| !line.contains("has no kernel to launch"));
        let compiled = Compiled {
            status: Status::SUCCESS,
            bytes: output.bytes,
            log: log.collect::<String>().into(),
            symbols: self.expressions.iter().cloned().zip(symbols).collect(),
        };
        Ok((target, output.cache, compiled))
    }
}

/// To hipRTC, `&x` and `x` both name `x`.
fn entity(expression: &CStr) -> &[u8] {
    let text = expression.to_bytes();
    text.strip_prefix(b"&").unwrap_or(text)
}
