//! Launches AITER's assembly GEMMs as its own host code does, on buffers of zeros.

use std::{collections::HashMap, fs, path::Path};

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use ukforge_sim::{
    Argument, Buffer, FaultKind, Program, Simulator,
    timing::{Product, Sample},
};

const FAMILIES: [&str; 4] = ["bf16gemm", "i8gemm", "fp8gemm_blockscale", "f4gemm"];
/// Each argument has a slot of this size.
const SLOT_BYTES: usize = 16;

/// A row of the file of times.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct Measured {
    pub(super) arch: String,
    pub(super) kernel: String,
    pub(super) compute_units: u64,
    m: usize,
    n: usize,
    k: usize,
    pub(super) split_k: usize,
    pub(super) microseconds: f64,
}

pub(super) struct Kernel {
    pub(super) family: &'static str,
    program: Program,
    tile: [usize; 2],
}

enum Field {
    /// Of this many bytes.
    Buffer(usize),
    Null,
    Number(usize),
    One,
}

impl Measured {
    pub(super) fn product(&self) -> Result<Product> {
        let arch = ukforge_toc::Arch::from_name(&self.arch);
        let is_it = |own: &Product| {
            own.compute_units() == self.compute_units
                && arch.is_some_and(|arch| arch.products().contains(&own.name()))
        };
        Product::all()
            .find(is_it)
            .with_context(|| format!("no {} has {} units", self.arch, self.compute_units))
    }

    pub(super) fn cubed(&self, side: usize) -> Self {
        Self { m: side, n: side, k: side, ..self.clone() }
    }

    /// Its operations and the bytes of its three matrices, for a roofline.
    pub(super) fn work(&self, family: &str) -> [f64; 2] {
        let [m, n, k] = [self.m, self.n, self.k].map(|side| side as f64);
        let element_bytes = match family {
            "bf16gemm" => 2.0,
            "f4gemm" => 0.5,
            _ => 1.0,
        };
        [2.0 * m * n * k, (m + n) * k * element_bytes + 2.0 * m * n]
    }
}

impl Kernel {
    /// Finds it in the checkout's own lists.
    pub(super) fn load(simulator: &Simulator, checkout: &Path, row: &Measured) -> Result<Self> {
        for family in FAMILIES {
            let folder = checkout.join("hsa").join(&row.arch).join(family);
            let files =
                fs::read_dir(&folder).into_iter().flatten().flatten().map(|file| file.path());
            for list in files.filter(|path| path.extension().is_some_and(|own| own == "csv")) {
                for entry in csv::Reader::from_path(list)?.deserialize::<HashMap<String, String>>()
                {
                    let entry: HashMap<_, _> = entry?
                        .into_iter()
                        .map(|(key, value)| (key.to_lowercase().replace('_', ""), value))
                        .collect();
                    let field = |name: &str| {
                        entry.get(name).with_context(|| format!("a list has no {name}"))
                    };
                    if *field("knlname")? == row.kernel {
                        let program = simulator.load(&fs::read(folder.join(field("coname")?))?)?;
                        return Ok(Self {
                            family,
                            program,
                            tile: [field("tilem")?.parse()?, field("tilen")?.parse()?],
                        });
                    }
                }
            }
        }
        bail!("{} lists no {} for {}", checkout.display(), row.kernel, row.arch)
    }

    pub(super) fn sample(&self, row: &Measured, product: &Product) -> Result<Sample> {
        let (fields, groups) = self.launch(row);
        let buffer = |field: &Field| {
            Buffer::zeroed(if let Field::Buffer(bytes) = field { *bytes } else { 0 })
        };
        let buffers: Vec<Buffer> = fields.iter().map(buffer).collect();
        let word = |field: &Field| match *field {
            Field::Number(number) => number as u128,
            Field::One => 1.0_f32.to_bits().into(),
            Field::Buffer(_) | Field::Null => 0,
        };
        let bytes: Vec<u8> = fields.iter().flat_map(|field| word(field).to_le_bytes()).collect();
        let pointers =
            (0..).step_by(SLOT_BYTES).zip(&buffers).filter(|(_, buffer)| !buffer.is_empty());
        let launch = self
            .program
            .launch(&row.kernel)
            .groups(groups.map(|side| side as u32))
            .threads([256, 1, 1]);
        // Some read ahead of their matrices, and some have waves that end early.
        let launch = launch.skip_check(FaultKind::OutOfBounds).skip_check(FaultKind::Barrier);
        Ok(launch.arg(Argument::structure(&bytes, pointers)).sample(product)?)
    }

    fn launch(&self, &Measured { m, n, k, split_k, .. }: &Measured) -> (Vec<Field>, [usize; 3]) {
        use Field::{Buffer as Of, Null, Number, One};
        let (across, down) = (n.div_ceil(self.tile[1]), m.div_ceil(self.tile[0]));
        let (out, splits) = (Of(2 * m.next_multiple_of(32) * n), split_k.max(1));
        let numbers = |all: &[usize]| all.iter().copied().map(Number).collect::<Vec<_>>();
        let join = |parts: Vec<Vec<Field>>| parts.into_iter().flatten().collect();
        match self.family {
            "bf16gemm" => {
                let start = vec![out, Null, Of(2 * m * k), Of(2 * n * k), One, Null];
                let sizes = numbers(&[2 * n, 0, 2 * n, 0, 2 * k, 0, 2 * k, 0, m, n, k, splits, 1]);
                (join(vec![start, sizes, vec![Null, Null, Of(4096)]]), [across, down, splits])
            }
            "i8gemm" => {
                let start = vec![out, Of(m * k), Of(n * k), Of(4 * m), Of(4 * n), Of(4 * n)];
                (
                    join(vec![start, numbers(&[m, n, k, k, k, 2 * n, splits])]),
                    [across * splits, down, 1],
                )
            }
            "fp8gemm_blockscale" => {
                let (scale_n, scale_k) = (n.div_ceil(128), k.div_ceil(128));
                let start = vec![
                    out,
                    Of(m * k),
                    Of(n * k),
                    Of(4 * m * scale_k),
                    Of(4 * scale_n * scale_k),
                    Of(4 * n),
                ];
                let sizes = numbers(&[m, n, k, k, k, 2 * n, splits, m, scale_n, scale_k]);
                (join(vec![start, sizes]), [across * splits, down, 1])
            }
            // Here the file has the logarithm of the number of splits.
            _ => {
                let scale_k = (k / 32).next_multiple_of(8);
                let scales = [m, n].map(|rows| Of(rows.next_multiple_of(256) * scale_k)).into();
                let start = vec![out, Null, Of(m * k / 2), Of(n * k / 2), One, Null];
                let (sizes, end) = (
                    numbers(&[0, 0, n, 0, k, 0, k, 0, m, n, k]),
                    numbers(&[scale_k, 0, scale_k, 0, split_k]),
                );
                (join(vec![start, sizes, scales, end]), [across, down, 1 << split_k])
            }
        }
    }
}
