//! A *meter* makes a step check its own operands against a fixed allowance before it works.
//!
//! It shares nothing with other steps, so it cannot show which of them an engine has run. A metered body is called on
//! every engine: it has no expansion, and takes part in no shortcut.

use std::sync::Arc;

use super::body::{Run, Traits};
use super::columns::{ColumnForm, Declined, FAILED, WireColumn};
use super::placement::Placement;
use super::tariff::{Bill, Pricing};
use super::{Arguments, Body};
use crate::diagnostic::{Budget, Cost, tally};
use crate::runtime::{Header, Status};

/// What one run of a step may cost.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Allowance {
    pub most: Cost,
    /// Those that it is a share of.
    pub budgets: [Budget; 2],
    /// Whether what it costs is added to a total, so that a loose bill would be paid for.
    pub is_tallied: bool,
}

impl Allowance {
    /// A closer look would cost more than it could save.
    const NEGLIGIBLE: Cost = Cost::new(16384.0, 16384.0);

    /// The bill for a run on these values, or the budget that it is too much for.
    pub fn admit(self, pricing: &Pricing, arguments: Arguments) -> Result<Bill, Budget> {
        let enough = if self.is_tallied { Self::NEGLIGIBLE } else { self.most };
        self.check(pricing.bill_for(arguments, enough, self.most))
    }

    fn check(self, bill: Bill) -> Result<Bill, Budget> {
        if bill.cost().bytes > self.most.bytes {
            return Err(self.budgets[1]);
        }
        if bill.work > self.most.work { Err(self.budgets[0]) } else { Ok(bill) }
    }
}

struct Meter {
    inner: Body,
    pricing: Pricing,
    allowance: Allowance,
}

/// Runs a body whose wrapper was bound to `site`, and gives the size of its largest result if `weighs`.
///
/// # Safety
/// As for [`Run`], and `inner` is the body that it wraps.
#[inline]
unsafe fn run_inner(frame: *mut Header, site: &Placement, inner: &Body, weighs: bool) -> (Status, f64) {
    // SAFETY: the caller's promise. The results are read once the body has let them go.
    unsafe {
        let status = (inner.run)(frame, &site.with_callable(&*inner.callable));
        let count = if weighs && status == Status::OK { site.result_count as usize } else { 0 };
        let results = std::slice::from_raw_parts(site.first_result(frame), count);
        (status, results.iter().map(|slot| slot.get().size()).max().unwrap_or(0) as f64)
    }
}

impl Meter {
    /// # Safety
    /// As for [`Run`].
    unsafe fn run(&self, frame: *mut Header, site: &Placement) -> Status {
        // SAFETY: the caller's promise. The operands are let go before the body runs.
        unsafe {
            if !site.takes_none && site.has_none(frame) {
                return site.skip(frame);
            }
            let fail = |budget: Budget| {
                (*frame).cause.set(&budget);
                site.failure
            };
            let mut bill = match self.allowance.admit(&self.pricing, Arguments::new(frame, &site.operands)) {
                Ok(bill) => bill,
                Err(budget) => return fail(budget),
            };
            let (status, size) = run_inner(frame, site, &self.inner, self.pricing.is_undeclared());
            bill.size = bill.size.max(size);
            tally(bill.cost());
            self.allowance.check(bill).map_or_else(fail, |_| status)
        }
    }

    /// Whether no row of these columns is too costly. No rule falls as its sizes grow, so the greatest of each decide.
    fn admits_all(&self, wires: &[WireColumn], rows: usize) -> bool {
        let greatest = |wire: usize| wires[wire].words[..rows].iter().max().map_or(0.0, |&word| word as f64);
        self.allowance.check(self.pricing.bill(&greatest)).is_ok()
    }

    /// The inner body's column form, if it has a way to leave the rows to run by themselves where one may fail.
    fn column_form(self: &Arc<Self>) -> Option<ColumnForm> {
        let meter = self.clone();
        match self.inner.column_form.clone()? {
            ColumnForm::Words(_) => None,
            ColumnForm::Text(form) => Some(ColumnForm::Text(Arc::new(move |wires, out, ends| {
                if meter.admits_all(wires, ends.len()) { form(wires, out, ends) } else { Err(Declined) }
            }))),
            ColumnForm::Stateful(form) => Some(ColumnForm::Stateful(Arc::new(move |scratch, wires, words, gaps| {
                if meter.admits_all(wires, words.len()) { form(scratch, wires, words, gaps) } else { gaps.fill(FAILED) }
            }))),
        }
    }
}

impl Body {
    /// The same for the interpreter, but it panics if a result is larger than `pricing` says, or if that says nothing.
    pub(crate) fn audited(self, pricing: Pricing) -> Self {
        // SAFETY: as `Run` requires. The operands are let go before the body runs.
        let run: Run = |frame, site| unsafe {
            let Meter { inner, pricing, allowance } = site.callable::<Meter>();
            let bill = pricing.bill_for(Arguments::new(frame, &site.operands), Cost::default(), allowance.most);
            // A closer look that gives up says nothing of the size.
            let declared = if bill.fits(allowance.most) { bill.size } else { f64::MAX };
            let (status, size) = run_inner(frame, site, inner, true);
            assert!(size <= declared, "it gave {size} bytes, and declares {declared}");
            status
        };
        let allowance = Allowance { most: Cost::new(1e9, 1e9), budgets: Budget::OF_ROW, is_tallied: false };
        let callable = Arc::new(Meter { inner: self.clone(), pricing, allowance });
        self.wrapped(callable, run)
    }

    /// The same, but it fails where its bill is more than `allowance`.
    pub(crate) fn metered(self, pricing: Pricing, allowance: Allowance) -> Self {
        let Traits { takes_none, optional_wires, may_be_none, each_row, stateful, typed, extent, .. } = self.traits;
        let kept = Traits { takes_none, optional_wires, may_be_none, each_row, stateful, typed, ..Traits::default() };
        let (fits, longest_text) = (self.fits, self.longest_text);
        let meter = Arc::new(Meter { inner: self, pricing, allowance });
        // SAFETY: as `Run` requires.
        let run: Run = |frame, site| unsafe { site.callable::<Meter>().run(frame, site) };
        let column_form = meter.column_form();
        let mut body = Self::of(meter, run, fits, Traits { fails: true, extent, ..kept });
        (body.column_form, body.longest_text) = (column_form, longest_text);
        body
    }
}
