//! The ukernels that a compiler has to offer.

use ukforge_toc::{
    Arch, ArchToc, Refusal, Target, Toc, Ukernel, lookup_in, lookup_symbol_in, nearest,
};

use crate::{Error, error::cpp_name};

#[derive(Debug)]
pub(crate) struct Tocs {
    /// Earlier ones override later ones.
    pub(crate) layers: Vec<Toc>,
    pub(crate) llvm_major: u32,
}

impl Tocs {
    pub(crate) fn lookup(&self, target: Target, name: &str) -> Result<&Ukernel, Refusal> {
        lookup_in(&self.layers, target.read_by_llvm(self.llvm_major), name)
    }

    /// The ukernel that defines `symbol`, which may be a query.
    pub(crate) fn resolve(&self, target: Target, symbol: &str) -> Result<&Ukernel, Refusal> {
        lookup_symbol_in(&self.layers, target.read_by_llvm(self.llvm_major), symbol)
    }

    /// Whether any arch has it.
    pub(crate) fn is_known(&self, symbol: &str) -> bool {
        self.symbols().any(|known| known == symbol)
    }

    pub(crate) fn code_object_version(&self, arch: Arch) -> Option<u32> {
        self.layers
            .iter()
            .flat_map(|toc| toc.tables_for(arch))
            .find_map(ArchToc::code_object_version)
    }

    pub(crate) fn refused(
        &self,
        input: &str,
        target: Target,
        symbol: &str,
        refusal: Refusal,
    ) -> Error {
        let (refusal, nearest) = match (self.is_known(symbol), refusal) {
            // A ukernel and its queries come from one file, so an override hides those it lacks.
            (true, Refusal::UnknownUkernel) => {
                let problem = format!(
                    "the ukernel that is used on {target} has no `{symbol}`; add that query to it"
                );
                return Error::Usage { input: input.into(), problem };
            }
            (true, _) => (refusal, None),
            // That the arch has no table is beside the point for something that is no ukernel.
            (false, _) => {
                let name = cpp_name(symbol).filter(|name| self.is_known(name));
                let name = name.or_else(|| nearest(symbol, self.symbols()));
                (Refusal::UnknownUkernel, name.map(String::from))
            }
        };
        Error::Refused { input: input.into(), target, symbol: symbol.into(), refusal, nearest }
    }

    fn symbols(&self) -> impl Iterator<Item = &str> {
        self.layers.iter().flat_map(Toc::symbols)
    }
}
