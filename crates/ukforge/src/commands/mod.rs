//! A module for each command: its arguments, and what it prints.

pub(crate) mod build;
pub(crate) mod cache;
pub(crate) mod compare;
pub(crate) mod compile;
pub(crate) mod completions;
pub(crate) mod doctor;
pub(crate) mod extract;
pub(crate) mod init;
pub(crate) mod inspect;
pub(crate) mod iree;
pub(crate) mod list;
pub(crate) mod merge;
pub(crate) mod plan;
pub(crate) mod profile;
pub(crate) mod query;
pub(crate) mod run;
pub(crate) mod test;
pub(crate) mod wrap;
