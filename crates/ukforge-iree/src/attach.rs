//! Chooses the ukernels that IREE can call, and puts them into an MLIR file.

use std::collections::BTreeMap;

use ukforge_llvm::{JobError, Toolchain, Workers, job};
use ukforge_toc::{Function, Target, Toc, Ukernel};
use ukforge_tools::lookup::{self, Refused};

use crate::{Error, abi, mlir};

/// Which ukernels to attach.
#[derive(Clone, Copy, Debug)]
pub struct Attach<'a> {
    pub toc: &'a Toc,
    /// Whether `toc` is ukforge's own. The tests check those ukernels, so they draw no warnings.
    pub is_built_in: bool,
    /// What IREE will compile for.
    pub target: Target,
    /// Their names. With none, all that IREE can call are attached.
    pub only: &'a [String],
}

/// A file with ukernels attached.
#[derive(Debug)]
pub struct Attached {
    pub mlir: Vec<u8>,
    pub ukernel_count: usize,
}

impl<'a> Attach<'a> {
    /// Attaches them to `text`, which messages call `input`.
    pub fn run(
        self,
        input: &str,
        text: &[u8],
        mut warn: impl FnMut(&str),
    ) -> Result<Attached, Error> {
        abi::check_arch(self.target.arch())?;
        let ukernels = match self.only {
            [] => self.callable(&mut warn)?,
            names => names.iter().map(|name| self.named(name)).collect::<Result<_, _>>()?,
        };
        let (workers, mut objects) = (Workers::new(Toolchain::find()?), Vec::new());
        for (path, ukernel) in self.by_path(ukernels)? {
            let (name, target) = (ukernel.name(), ukernel.target());
            let failed = |cause| Error::Job { name: name.into(), target, cause: Box::new(cause) };
            objects.push(mlir::Object { path, data: renamed(&workers, ukernel).map_err(failed)? });
            if !self.is_built_in {
                for problem in abi::what_stops_iree(&workers, ukernel).map_err(failed)? {
                    warn(&format!("`{name}` for {}: {problem}", self.target));
                }
            }
        }
        let mlir = mlir::attach(text, &objects).map_err(|mlir::Problem { line, message }| {
            Error::Mlir { input: input.into(), line, message }
        })?;
        Ok(Attached { mlir, ukernel_count: objects.len() })
    }

    /// All that IREE can ask for. Users hear about those of their own that are left out.
    fn callable(self, mut warn: impl FnMut(&str)) -> Result<Vec<&'a Ukernel>, Error> {
        let arch = self.target.arch();
        let advice = if self.is_built_in { "; add --on-demand to build them" } else { "" };
        let tables = lookup::tables(self.toc, Some(arch));
        let tables = tables.map_err(|refusal| Error::NotBuilt { refusal, advice })?;
        let (mut ukernels, mut left_out) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for name in tables.iter().flat_map(|table| table.ukernels()).map(Ukernel::name) {
            match abi::signature(name) {
                Ok(_) => ukernels.push(self.named(name)?),
                Err(_) if self.is_built_in => {}
                Err(reason) => left_out.entry(reason).or_default().push(name),
            }
        }
        for (reason, names) in left_out {
            warn(&match names[..] {
                [name] => format!("`{name}` is left out: {reason}"),
                _ => format!("`{}` and {} more are left out: {reason}", names[0], names.len() - 1),
            });
        }
        if ukernels.is_empty() { Err(Error::NoneCallable(arch)) } else { Ok(ukernels) }
    }

    /// `name` may be the ukernel's own, or IREE's for it.
    fn named(self, name: &str) -> Result<&'a Ukernel, Error> {
        let Self { toc, target, .. } = self;
        let refuse = |reason| Error::Refused { name: name.into(), target, reason };
        let found = toc.lookup(target, name).or_else(|refusal| {
            let own_name = name.strip_prefix(abi::PREFIX).ok_or(refusal)?;
            toc.lookup(target, own_name)
        });
        let ukernel = found.map_err(|refusal| refuse(Refused::new(toc, name, refusal).message))?;
        abi::check_ukernel(ukernel).map_err(refuse)?;
        Ok(ukernel)
    }

    /// The ukernels under the paths that IREE looks for.
    fn by_path(self, ukernels: Vec<&Ukernel>) -> Result<BTreeMap<String, &Ukernel>, Error> {
        let mut by_path = BTreeMap::new();
        for ukernel in ukernels {
            let name = ukernel.name();
            let other = by_path.insert(abi::path(name, self.target.arch()), ukernel);
            if let Some(other) = other.filter(|other| other.name() != name) {
                return Err(Error::SameName(name.into(), other.name().into()));
            }
        }
        Ok(by_path)
    }
}

/// The bitcode of `ukernel`, with IREE's prefix before its name and those of its queries.
fn renamed(workers: &Workers, ukernel: &Ukernel) -> Result<Vec<u8>, JobError> {
    let (name, bitcode) = (ukernel.name(), ukernel.bitcode().to_vec());
    if name.starts_with(abi::PREFIX) {
        return Ok(bitcode);
    }
    let queries = ukernel.queries().iter().map(Function::name);
    let functions = queries.chain([name]).map(String::from).collect();
    let job = job::Rename { name: name.into(), bitcode, functions, prefix: abi::PREFIX.into() };
    Ok(workers.run(job)?.output)
}
