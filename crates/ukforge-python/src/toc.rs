//! Tables of contents.

use std::path::PathBuf;

use pyo3::prelude::*;
use ukforge_iree::Attach;
use ukforge_sim::timing::Product;
use ukforge_toc::{Arch, LlvmVersion, Target, WaveSize};
use ukforge_tools::lookup::{self, Lookup, Refused, UkernelInfo};

use crate::{
    call::interruptibly,
    error::{Failure, Outcome, json},
};

#[pyclass(frozen, module = "ukforge._native")]
pub(crate) struct Toc {
    pub(crate) toc: ukforge_toc::Toc,
    is_built_in: bool,
}

pub(crate) fn target(arch: &str, wave_size: Option<u32>) -> Outcome<Target> {
    let target: Target = arch.parse().map_err(Failure::value)?;
    let Some(lanes) = wave_size else { return Ok(target) };
    let size = WaveSize::from_lanes(lanes).ok_or(Failure::value("a wave has 32 or 64 lanes"))?;
    target.with_wave_size(size).map_err(Failure::value)
}

pub(crate) fn archs(names: &[String]) -> Outcome<Vec<Arch>> {
    names.iter().map(|name| Ok(target(name, None)?.arch())).collect()
}

/// A GPU's properties, under the names that Triton's driver has for them.
#[derive(IntoPyObject)]
pub(crate) struct Properties {
    arch: &'static str,
    #[pyo3(item("warpSize"))]
    wave_size: u32,
    max_shared_mem: u32,
    max_num_regs: u32,
    max_threads_per_sm: u32,
    multiprocessor_count: u64,
}

#[pyfunction]
pub(crate) fn describe_target(arch: &str) -> Outcome<Properties> {
    const SIMDS: u32 = 4;
    let target = target(arch, None)?;
    let (hardware, wave_size) = (target.arch().hardware(), target.wave_size().lanes());
    let product = Product::named(arch).or_else(|| Product::for_arch(target.arch()));
    Ok(Properties {
        arch: target.arch().name(),
        wave_size,
        max_shared_mem: hardware.lds_bytes,
        max_num_regs: SIMDS * hardware.vgprs_per_simd * wave_size,
        max_threads_per_sm: SIMDS * hardware.max_waves_per_simd * wave_size,
        // Any number will do for a persistent kernel to be right.
        multiprocessor_count: product.map_or(64, |own| own.compute_units()),
    })
}

#[pymethods]
impl Toc {
    #[staticmethod]
    fn built_in() -> Self {
        Self { toc: ukforge_embedded::TOC.clone(), is_built_in: true }
    }

    #[staticmethod]
    fn open(python: Python<'_>, folder: PathBuf) -> PyResult<Self> {
        interruptibly(python, move || {
            Ok(Self { toc: ukforge_folder::open(folder)?, is_built_in: false })
        })
    }

    fn archs(&self) -> Vec<&'static str> {
        self.toc.archs().iter().map(Arch::name).collect()
    }

    /// The JSON and the bitcode of each ukernel.
    fn list(&self, arch: Option<&str>) -> Outcome<Vec<(String, &[u8])>> {
        let arch = arch.map(|name| target(name, None)).transpose()?.map(Target::arch);
        let refuse = |refusal| Failure::Refused(Refused::new(&self.toc, "", refusal));
        let tables = lookup::tables(&self.toc, arch).map_err(refuse)?;
        tables.into_iter().flat_map(|table| table.ukernels()).map(describe).collect()
    }

    fn lookup<'a>(
        &'a self,
        arch: &str,
        name: &'a str,
        wave_size: Option<u32>,
        llvm: Option<u32>,
    ) -> Outcome<(String, &'a [u8])> {
        // A major version stands for its first release.
        let llvm = llvm.map(|major| LlvmVersion { major, minor: 1, patch: 0 });
        let lookup = Lookup { toc: &self.toc, target: target(arch, wave_size)?, name, llvm };
        describe(lookup.find().map_err(Failure::Refused)?)
    }

    /// The new text, and the warnings.
    fn attach(
        &self,
        python: Python<'_>,
        mlir: String,
        arch: &str,
        only: Vec<String>,
    ) -> PyResult<(Vec<u8>, Vec<String>)> {
        let (toc, is_built_in, target) = (self.toc.clone(), self.is_built_in, target(arch, None)?);
        interruptibly(python, move || {
            let (attach, mut warnings) =
                (Attach { toc: &toc, is_built_in, target, only: &only }, Vec::new());
            let attached =
                attach.run("the MLIR", mlir.as_bytes(), |it| warnings.push(it.into()))?;
            Ok((attached.mlir, warnings))
        })
    }
}

fn describe(ukernel: &ukforge_toc::Ukernel) -> Outcome<(String, &[u8])> {
    Ok((json(&UkernelInfo::from(ukernel))?, ukernel.bitcode()))
}
