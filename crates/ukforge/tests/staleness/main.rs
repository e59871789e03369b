//! The cache is never stale, and never misses for nothing. The oracle is an uncached compile.

mod hits;
mod races;
mod random;
mod reproducible;
mod rows;
mod table;
mod world;
