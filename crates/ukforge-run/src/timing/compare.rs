//! Ranks variants by their estimates.

use serde::Serialize;
use ukforge_sim::timing::Product;

use super::Estimate;

/// Variants of one thing, on one product.
#[derive(Debug, Serialize)]
pub struct Comparison {
    pub estimate: bool,
    pub subject: String,
    pub product: &'static str,
    /// Variants whose cycles differ by less than this share are a tie.
    pub tie: f64,
    /// The fastest first.
    pub variants: Vec<Variant>,
}

#[derive(Debug, Serialize)]
pub struct Variant {
    pub name: String,
    /// From 1. Those that tie with the fastest of a rank share it.
    pub rank: usize,
    pub cycles: u64,
    pub seconds: f64,
    pub bound: String,
}

impl Comparison {
    pub fn new(subject: String, product: &Product, mut estimates: Vec<(String, Estimate)>) -> Self {
        estimates.sort_by_key(|(_, own)| own.cycles);
        let (tie, mut leader) = (product.error(), (0, 0));
        let variant = |((name, Estimate { cycles, seconds, bound, .. }), place): (_, usize)| {
            if place == 1 || cycles as f64 > leader.1 as f64 * (1.0 + tie) {
                leader = (place, cycles);
            }
            Variant { name, rank: leader.0, cycles, seconds, bound }
        };
        let variants = estimates.into_iter().zip(1..).map(variant).collect();
        Self { estimate: true, subject, product: product.name(), tie, variants }
    }
}
