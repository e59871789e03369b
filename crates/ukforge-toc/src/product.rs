//! Product names, for people who know their GPU as an MI300X.

use crate::Arch;

const PRODUCTS: &[(&str, &[&str])] = &[
    ("gfx900", &["MI25"]),
    ("gfx906", &["MI50", "MI60"]),
    ("gfx908", &["MI100"]),
    ("gfx90a", &["MI210", "MI250", "MI250X"]),
    ("gfx942", &["MI300A", "MI300X", "MI308X", "MI325X"]),
    ("gfx950", &["MI350X", "MI355X"]),
    ("gfx1030", &["RX6800", "RX6800XT", "RX6900XT", "RX6950XT", "W6800", "V620"]),
    ("gfx1031", &["RX6700XT", "RX6750XT"]),
    ("gfx1032", &["RX6600", "RX6600XT", "RX6650XT", "W6600"]),
    ("gfx1100", &["RX7900GRE", "RX7900XT", "RX7900XTX", "W7800", "W7900"]),
    ("gfx1101", &["RX7700XT", "RX7800XT", "W7700", "V710"]),
    ("gfx1102", &["RX7600", "RX7600XT"]),
    ("gfx1200", &["RX9060", "RX9060XT"]),
    ("gfx1201", &["RX9070", "RX9070GRE", "RX9070XT", "R9700"]),
    ("gfx1250", &["MI455X"]),
];

/// Words that drivers and shops put around the model.
const BRANDS: &[&str] = &["AMD", "Instinct", "Radeon", "AI", "PRO", "OAM", "VF"];

impl Arch {
    /// The products that are built on this arch, as far as ukforge knows them.
    pub fn products(self) -> &'static [&'static str] {
        let row = PRODUCTS.iter().find(|(arch, _)| *arch == self.name());
        row.map_or(&[], |(_, products)| products)
    }

    /// Reads `MI300X` as well as `AMD Radeon RX 7900 XTX`.
    pub(crate) fn from_product(name: &str) -> Option<Self> {
        // One chip in two products is reported as `MI250X/MI250`.
        let model = name
            .split('/')
            .next()?
            .split([' ', '-', '_'])
            .filter(|word| !BRANDS.iter().any(|brand| brand.eq_ignore_ascii_case(word)))
            .flat_map(str::bytes)
            .map(|byte| byte.to_ascii_uppercase());
        let is_model = |product: &&str| model.clone().eq(product.bytes());
        let (arch, _) = PRODUCTS.iter().find(|(_, products)| products.iter().any(is_model))?;
        Self::from_name(arch)
    }
}
