//! Reads the site's rules for holds, before any hold is classified.

use super::doctor::sites::site_holds;
use crate::diagnose::StopKind;
use crate::diagnose::site_holds::SiteHolds;
use crate::model::Model;

/// The profile is read again only if the jobs are now those of another schedd.
pub(crate) fn with_site(model: Model) -> Model {
    let stopped = model.notable_jobs().find(|job| StopKind::of(job).is_some());
    let Some(job) = stopped.or(model.all_jobs().next()) else { return model };
    let schedd = model.schedd_of(job);
    let read_for = Some(schedd.unwrap_or_default().to_owned());
    if model.snapshot().site.read_for == read_for {
        return model;
    }
    let site = site_holds(None, schedd).unwrap_or_else(|error| SiteHolds::unread(&error));
    model.with_site(SiteHolds { read_for, ..site })
}
