//! A limit that is a number in a policy expression, which no request changes.

use crate::diagnose::classify::policy::{self, Threshold};
use crate::diagnose::classify::{Author, Statement, Topic};
use crate::diagnose::holds::case::{Case, Edit};
use crate::diagnose::step::NewValue;
use crate::job::HoldCode;

pub(super) struct FixedLimit<'a> {
    pub author: Author,
    pub threshold: Threshold<'a>,
    /// `PeriodicHold` or the like.
    name: &'a str,
    expression: &'a str,
    /// Whether every job of the group has this very expression.
    is_shared: bool,
}

impl<'a> FixedLimit<'a> {
    /// From the reason, or from the job's ad if `periodic_hold_reason` took the expression's place.
    pub fn of(case: &Case<'a>, topic: Topic) -> Option<Self> {
        let (author, name, expression, is_shared) = match case.reason.statement {
            Statement::Policy(policy) => (policy.author, policy.name, policy.expression, case.group.has_one_text),
            _ if case.reason.code == Some(HoldCode::JOB_POLICY) => {
                let expression = case.settings().next()?.periodic_hold.as_deref()?;
                let is_shared = case.settings().all(|it| it.periodic_hold.as_deref() == Some(expression));
                (Author::SubmitFile, "PeriodicHold", expression, is_shared)
            }
            _ => return None,
        };
        let threshold = policy::tests(expression).into_iter().find(|test| test.topic == Some(topic))?.threshold?;
        Some(Self { author, threshold, name, expression, is_shared })
    }

    /// In MB or seconds.
    pub fn value(&self) -> Option<f64> {
        Some(self.threshold.value * self.threshold.unit?)
    }

    /// The submit file's name for the expression.
    pub fn line(&self) -> &'static str {
        match self.name {
            "PeriodicRemove" => "periodic_remove",
            "OnExitHold" => "on_exit_hold",
            "PeriodicVacate" => "periodic_vacate",
            _ => "periodic_hold",
        }
    }

    /// Raises the number to `new` MB or seconds, or doubles it if its unit is not plain. `more` has other changes.
    pub fn raise(&self, case: &mut Case<'_>, new: Option<u64>, mut more: Edit) {
        let number = new.zip(self.threshold.unit).map_or(self.threshold.value * 2.0, |(new, unit)| new as f64 / unit);
        if !self.is_shared {
            case.manual(format!("{} Each job has its own number, so change it in {}.", more.why, case.submit_file()));
            return case.resubmit();
        }
        let changed = self.threshold.replaced_in(self.expression, number);
        let attribute = if self.name == "OnExitHold" { "OnExitHold" } else { "PeriodicHold" };
        more.attributes.insert(0, (attribute, NewValue::Expression(changed.clone())));
        more.lines.insert(0, (self.line(), changed));
        case.edit(more);
    }
}
