//! Estimates one case of each ukernel, for each combination of its constants.

use ukforge_build::Event;
use ukforge_engine::schedule::Scheduler;
use ukforge_run::timing::{Comparison, products};
use ukforge_sim::timing::Product;

use super::Suite;
use crate::{
    Error,
    cases::{Job, Planner},
    declaration::Declaration,
    host::HostCompiler,
    runner::{Runner, Stop},
};

/// The jobs of one ukernel on one arch, which are ranked together.
struct Contest<'a> {
    jobs: Vec<Job<'a>>,
    runner: &'a Runner<'a>,
    product: Product,
    /// Its ukernel's place among all that are declared.
    variant: usize,
}

impl Suite {
    /// `case` gives values to parameters, and does not choose among cases. The ukernels are those that
    /// `names` selects, or with none, those whose declaration has a cost case.
    pub fn compare(
        &self,
        product: Option<&Product>,
        observe: impl FnMut(Event<'_>),
        mut warn: impl FnMut(&str),
    ) -> Result<Vec<Comparison>, Error> {
        let plan = self.builder().plan()?;
        let declarations = plan.test_declarations.iter().map(|path| Declaration::load(path));
        let declarations = declarations.collect::<Result<Vec<_>, _>>()?;
        let folder = ukforge_llvm::temp_dir()?;
        let built = self.build(&plan, &folder.path().join("plain"), false, observe)?;
        let selected = self.select(&built.toc)?;
        let declared = declarations
            .iter()
            .flat_map(|own| own.variants.iter().map(move |variant| (own, variant)));
        let has_cost = |name: &str| {
            declared.clone().any(|(own, variant)| own.cost.is_some() && variant.ukernel == name)
        };
        let is_wanted = |own: &Declaration, name| {
            own.cost.is_some() || (!self.names.is_empty() && !has_cost(name))
        };
        let variants: Vec<_> =
            declared.clone().filter(|(own, variant)| is_wanted(own, &variant.ukernel)).collect();
        if let Some((name, _)) = self.case.iter().find(|(name, _)| {
            !variants.iter().any(|(own, _)| own.parameters().any(|it| it == name))
        }) {
            return Err(Error::NothingSelected(format!(
                "no selected declaration has a parameter `{name}`"
            )));
        }

        let mut contests = Vec::new();
        for (planned, table) in
            plan.archs.iter().filter_map(|own| Some((own, built.toc.table(own.arch)?)))
        {
            let Some(product) = product.map_or_else(
                || Product::for_arch(planned.arch),
                |own| own.runs(planned.arch).then(|| own.clone()),
            ) else {
                product.is_none().then(|| {
                    warn(&format!("{} is left out, since its timing has no model", planned.arch))
                });
                continue;
            };
            let runner = &built.runners[planned.toolchain().clang()];
            for (index, &(declaration, variant)) in variants.iter().enumerate() {
                if selected
                    .iter()
                    .any(|own| own.arch == planned.arch && own.name == variant.ukernel)
                {
                    let pinned =
                        &[declaration.cost.as_deref().unwrap_or_default(), &self.case].concat();
                    let planner = Planner {
                        declaration,
                        variant,
                        target: table.target(),
                        compiler: &runner.compiler,
                        pinned,
                    };
                    let jobs = planner.jobs().map_err(|problem| declaration.error(problem))?;
                    contests.extend((!jobs.is_empty()).then(|| Contest {
                        jobs,
                        runner,
                        product: product.clone(),
                        variant: index,
                    }));
                }
            }
        }
        if contests.is_empty() {
            return Err(Error::NothingSelected(format!(
                "there is nothing to compare; name a ukernel or give its declaration a table `[cost]`, and \
                 build for the arch of one of {}",
                products()
            )));
        }

        let host = HostCompiler::new(plan.archs[0].toolchain().clang(), folder.path());
        let scheduler = Scheduler { jobs: Some(self.jobs), ..Scheduler::default() };
        let references = scheduler.map(variants.len(), |index| {
            let is_needed = contests.iter().any(|own| own.variant == index);
            if is_needed {
                host.program(index, variants[index].0, variants[index].1)
            } else {
                Err(String::new())
            }
        });
        let tasks: Vec<_> =
            contests.iter().flat_map(|own| own.jobs.iter().map(move |job| (own, job))).collect();
        let estimates = scheduler.map(tasks.len(), |index| {
            // Of the sweep's values that are not given, the last are taken.
            let (contest, job) = tasks[index];
            let case = &job.cases[job.cases.len() - 1];
            let values: Vec<_> =
                job.name_of(case).iter().map(|(name, value)| format!("{name}={value}")).collect();
            let name = if values.is_empty() { "(its one case)".into() } else { values.join(",") };
            let estimate =
                contest.runner.estimate(job, case, &references[contest.variant], &contest.product);
            let explain = |stop| {
                let cause = match stop {
                    Stop::Fault(fault) => fault.to_string(),
                    Stop::Broken(message) | Stop::Mismatch(message, _) => message,
                };
                Error::NoEstimate(format!(
                    "{} on {}, {name}: {cause}",
                    job.variant.ukernel,
                    job.target.arch()
                ))
            };
            Ok((name.clone(), estimate.map_err(explain)?))
        });
        let mut estimates = estimates.into_iter();
        let rank = |Contest { jobs, product, .. }: &Contest<'_>| {
            let own = estimates.by_ref().take(jobs.len()).collect::<Result<_, Error>>()?;
            Ok(Comparison::new(jobs[0].variant.ukernel.clone(), product, own))
        };
        contests.iter().map(rank).collect()
    }
}
