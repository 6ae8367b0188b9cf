//! A job's requests, against common sense, the site's caps and the pool's slots.

use super::mistakes::{Mistake, Mistakes};
use super::spelling::{REQUESTS, is_attribute};
use crate::diagnose::RuleId::{RequestImplausible, RequestTooHigh};
use crate::diagnose::matching::{self, described, fitting_request};
use crate::diagnose::site_holds::Caps;
use crate::diagnose::wording::{number, request_size, size};
use crate::event::classad::long_form;
use crate::event::value::Ad;
use crate::job::usage::Resource;
use crate::schedd::{Supply, pool_mismatches, slot_attribute};
use crate::submit::{self, Place, Proc, Text};

/// How many different requests the pool is asked about.
const MAX_KINDS: usize = 8;

/// By `Resource`, in the unit of the job's attribute: MB for memory, and KB for disk.
pub(super) type Amounts = [Option<u64>; 4];

/// A job, for the pool to judge.
struct Kind {
    amounts: Amounts,
    places: [Place; 4],
    requirements: Place,
    /// As `condor_q -long` would have it.
    ad: String,
}

pub(super) struct Requests {
    caps: Caps,
    kinds: Vec<Kind>,
    /// The least and the most that any job asks for.
    pub range: Option<(Amounts, Amounts)>,
}

/// As it is written in a submit file.
fn written(resource: Resource, amount: u64) -> String {
    match resource {
        Resource::Memory => request_size(amount as f64),
        Resource::Disk => request_size(amount as f64 / 1024.0),
        Resource::Cpus | Resource::Gpus => amount.to_string(),
    }
}

/// Such as `1 GB to 4 GB of memory`.
pub(super) fn describe(resource: Resource, least: u64, most: u64) -> String {
    let top = matching::amount(resource, most);
    match resource {
        _ if least >= most => top,
        Resource::Memory => format!("{} to {top}", size(least as f64)),
        Resource::Disk => format!("{} to {top}", size(least as f64 / 1024.0)),
        Resource::Cpus | Resource::Gpus => format!("{} to {top}", number(least)),
    }
}

impl Requests {
    pub fn new(caps: Caps) -> Self {
        Self { caps, kinds: Vec::new(), range: None }
    }

    pub fn check(&mut self, job: &Proc<'_>, mistakes: &mut Mistakes) {
        let values = REQUESTS.map(|name| job.value(name).and_then(Text::known).unwrap_or_default());
        let amounts = Resource::ALL.map(|resource| match (resource, &values[resource as usize]) {
            (Resource::Memory, value) => submit::size(value, 1 << 20),
            (Resource::Disk, value) => submit::size(value, 1 << 10),
            (_, value) => value.parse().ok(),
        });
        let (least, most) = self.range.unwrap_or((amounts, amounts));
        let is_new_extreme = |at: usize| amounts[at] < least[at] || amounts[at] > most[at];
        let is_new_statement =
            job.key.step == 0 && self.kinds.last().is_none_or(|it| it.requirements != *job.place_of("requirements"));
        if self.range.is_some() && !(0..4).any(is_new_extreme) && !is_new_statement {
            return;
        }
        let least = std::array::from_fn(|at| least[at].into_iter().chain(amounts[at]).min());
        self.range = Some((least, std::array::from_fn(|at| most[at].max(amounts[at]))));
        for resource in Resource::ALL {
            let (value, place) = (&values[resource as usize], job.place_of(REQUESTS[resource as usize]));
            let over_cap = || self.over_cap(resource, amounts[resource as usize]?, value, place);
            if let Some(mistake) = wrong_unit(resource, value, place).or_else(over_cap) {
                mistakes.add_miswritten(mistake);
            }
        }
        let universe = job.value("universe").map_or(Some("vanilla".into()), Text::known).unwrap_or_default();
        if ["vanilla", "container", "docker", "java"].contains(&&*universe.to_ascii_lowercase()) {
            // Requests mostly grow down a list, so the later ones are kept.
            self.kinds.truncate(MAX_KINDS - 1);
            let (places, requirements) =
                (REQUESTS.map(|it| job.place_of(it).clone()), job.place_of("requirements").clone());
            self.kinds.push(Kind { amounts, places, requirements, ad: ad_of(job, amounts) });
        }
    }

    fn over_cap(&self, resource: Resource, amount: u64, value: &str, place: &Place) -> Option<Mistake> {
        let cap = self.caps.of_request(resource).filter(|&cap| amount > cap)?;
        let summary = format!("the site allows a job only {}", matching::amount(resource, cap));
        let mistake = Mistake::new(RequestTooHigh, place, summary).replacing(value, &written(resource, cap));
        Some(mistake.fix("Lower the request, if the job can run with that. If not, ask the site's admins."))
    }

    pub fn check_slots(&self, mistakes: &mut Mistakes) {
        let ads: Vec<Ad<'_>> = self.kinds.iter().map(|kind| long_form(&kind.ad).collect()).collect();
        let Some(verdicts) = pool_mismatches(None, &Vec::from_iter(&ads)) else {
            if !ads.is_empty() {
                mistakes.cannot_check("the pool's slots, since condor_status listed none".into());
            }
            return;
        };
        for (kind, mismatch) in self.kinds.iter().zip(verdicts).filter_map(|(kind, it)| Some((kind, it?))) {
            let diagnosis = described("a job", &mismatch);
            mistakes.add(match mismatch.clauses.first().and_then(|clause| clause.largest) {
                Some((resource, largest)) if kind.amounts[resource as usize].is_some() => {
                    let mistake = Mistake::of(diagnosis, &kind.places[resource as usize]);
                    match fitting_request(resource, largest, self.caps).filter(|_| mismatch.supply == Supply::Pool) {
                        Some(fits) => mistake
                            .set_to(format!("{} = {}", REQUESTS[resource as usize], written(resource, fits)))
                            .fix("Lower the request, if the job can run with that."),
                        None => mistake.fix("Ask the pool's admins whether such a slot can come."),
                    }
                }
                // The schedd gives a job more attributes, and a site may change its requirements.
                _ => Mistake::of(diagnosis, &kind.requirements)
                    .fix("Check the names and values in the requirement. `condor_status -long` shows those of the slots.")
                    .error_if(false)
                    .uncertain(),
            });
        }
    }
}

/// A number with no unit, which is far from any real request.
fn wrong_unit(resource: Resource, value: &str, place: &Place) -> Option<Mistake> {
    let figure: f64 = value.parse().ok().filter(|&figure| figure > 0.0)?;
    let (unit, meant) = match resource {
        Resource::Memory if figure < 32.0 => ("MB", "GB"),
        Resource::Memory if figure >= 4e6 => ("MB", "KB"),
        Resource::Disk if figure <= 200.0 => ("KB", "GB"),
        Resource::Disk if figure <= 10_240.0 => ("KB", "MB"),
        _ => return None,
    };
    let summary = format!("with no unit, this asks for {value} {unit} of {}", resource.name());
    let mistake = Mistake::new(RequestImplausible, place, summary).replacing(value, &format!("{value}{meant}"));
    Some(mistake.fix(format!("Write `{value}{meant}`, if you meant that.")))
}

/// The part of the job's ad that decides whether a slot suits it.
fn ad_of(job: &Proc<'_>, amounts: Amounts) -> String {
    let known = |name: &str| job.value(name).and_then(Text::known).filter(|value| !value.contains('\n'));
    let attributes = job.lines().filter(|line| is_attribute(line.name));
    let mut lines: Vec<String> =
        attributes.filter_map(|it| Some(format!("{} = {}", &it.name[3..], known(it.name)?))).collect();
    let mut clauses = Vec::from_iter(known("requirements").map(|own| format!("({own})")));
    for (name, amount) in Resource::ALL
        .map(slot_attribute)
        .iter()
        .zip(amounts)
        .filter_map(|(name, it)| Some((name, it.filter(|&it| it > 0)?)))
    {
        lines.push(format!("Request{name} = {amount}"));
        clauses.push(format!("(TARGET.{name} >= Request{name})"));
    }
    let memory = known("gpus_minimum_memory").and_then(|it| submit::size(&it, 1 << 20));
    let of_gpu = [
        known("require_gpus").map(|own| format!("({own})")),
        known("gpus_minimum_capability").map(|least| format!("Capability >= {least}")),
        memory.map(|least| format!("GlobalMemoryMb >= {least}")),
    ];
    let of_gpu: Vec<String> = of_gpu.into_iter().flatten().collect();
    if !of_gpu.is_empty() && amounts[Resource::Gpus as usize] > Some(0) {
        lines.push(format!("RequireGPUs = {}", of_gpu.join(" && ")));
        clauses.pop();
        clauses.push("(countMatches(MY.RequireGPUs, TARGET.AvailableGPUs) >= RequestGPUs)".into());
    }
    lines.push(format!("Requirements = {}", clauses.join(" && ")));
    lines.join("\n")
}
